"""What `sinfo` says is in use on each node. It is fresher than our copy of the JSON, and has BLOCKED."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from apps.backends.slurm import commands
from apps.clusters.slurm.records import Record, node_names, states, text
from apps.clusters.slurm.view import BUSY_STATES

_COMMAND = ("sinfo", "--all", "--noheader", "--Format=NodeList:0|,StateComplete:0|,GresUsed:0")


class Usage(NamedTuple):
    is_busy: bool = False
    gres_used: str = ""
    is_blocked: bool = False


def read_usage() -> dict[str, Usage]:
    usage: dict[str, Usage] = {}
    for line in commands.run(*_COMMAND).splitlines():
        hostlist, _, rest = line.partition("|")
        state, _, gres_used = rest.partition("|")
        flags = set(state.upper().split("+"))
        use = Usage(bool(flags & BUSY_STATES), gres_used.strip(), "BLOCKED" in flags)
        usage |= dict.fromkeys(node_names({"nodes": hostlist}), use)
    return usage


def with_usage(nodes: Iterable[Record], usage: Mapping[str, Usage]) -> list[Record]:
    """Bring records that were read before the jobs in line with usage that was read after them.

    A node stays busy only if it was so both times, so that a job which began or ended meanwhile does not
    look like one that is hidden from us.
    """
    updated: list[Record] = []
    for node in nodes:
        use, state = usage.get(text(node, "name"), Usage()), states(node, "state") - {"BLOCKED"}
        is_busy = use.is_busy and bool(state & BUSY_STATES)
        flags = [*(state if is_busy else state - BUSY_STATES), *(["BLOCKED"] if use.is_blocked else [])]
        updated.append(
            {**node, "state": flags, "state_flags": [], "gres_used": use.gres_used if is_busy else ""}
        )
    return updated
