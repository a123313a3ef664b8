"""A Slurm cluster's nodes and jobs, from `scontrol --json show nodes` and `squeue --json`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from apps.clusters.view import ClusterView, Condition, NodeView
from apps.engine.others import OtherJob
from apps.formats.errors import FormatError
from apps.formats.fleet.builder import MAX_NODES
from apps.formats.fleet.gpu_types import gpu_type_named
from apps.formats.fleet.inventory import Inventory, RackEntry
from apps.formats.hostlist import HostlistError, expand
from apps.words import listing

Record = Mapping[str, Any]

NODES_COMMAND = "scontrol --json show nodes"
JOBS_COMMAND = "squeue --json"
GPUS_IF_UNKNOWN = 4
MAX_SEATS = 1_000_000
_NO_BLOCK = RackEntry("", ())

DOWN_STATES = frozenset({"DOWN", "FAIL", "ERROR"})
_NOT_READY_STATES = frozenset({"NOT_RESPONDING", "UNKNOWN", "FUTURE", "INVALID_REG", "REBOOT_ISSUED"})
_POWER_SAVING_STATES = frozenset({"POWERED_DOWN", "POWERING_UP", "POWERING_DOWN"})
_HOLDS_NODES = frozenset({"RUNNING", "SUSPENDED", "CONFIGURING", "COMPLETING"})
# Pending jobs that no free node would start.
_NOT_ELIGIBLE = ("JobHeld", "Dependency", "BeginTime")

_GRES_GPUS = re.compile(r"(?:^|,)(?:gres[/:])?gpu(?::([^:,(=]+))??(?:[:=]([0-9]{1,9}))?(?=$|[,(])")
_MIG_PROFILE = re.compile(r"[0-9]g\.[0-9]+gb")
_TRES_GPUS = re.compile(r"(?:^|,)gres/gpu=([0-9]{1,9})")


def view_of(
    topology: Inventory, nodes: Record | None, jobs: Record | None, *, pool: str = "", own_drains: str = ""
) -> ClusterView:
    """Return the cluster's view. Every job is someone else's, as is a drain not starting `own_drains`."""
    blocks = {node.name: rack for rack in topology.racks for node in rack.nodes}
    job_records = [] if jobs is None else records(jobs, "jobs", JOBS_COMMAND)
    if nodes is None:
        node_records: list[Record] = [
            {"name": node.name, "gres": f"gpu:{node.gpus or GPUS_IF_UNKNOWN}"}
            for rack in topology.racks
            for node in rack.nodes
        ]
        pool = ""
    else:
        node_records = records(nodes, "nodes", NODES_COMMAND)
    installed = {text(node, "name"): _gpus(text(node, "gres")) for node in node_records}

    others: list[OtherJob] = []
    in_the_way: dict[str, list[str]] = {}
    room = MAX_SEATS
    for job in job_records:
        seats = list(_seats(job, installed))
        if (room := room - len(seats)) < 0:
            raise FormatError(f"the jobs' node lists add up to more than {MAX_SEATS:,} nodes")
        for name, gpus in seats:
            if not gpus:
                in_the_way.setdefault(name, []).append(_label(job))
        if other := _other_job(job, seats):
            others.append(other)

    views = [
        NodeView(
            name,
            block.name or None,
            installed[name],
            _condition(states(node, "state")),
            _blocked_by(node, pool, own_drains, in_the_way.get(name, [])),
            gpu_type=_gpu_type(text(node, "gres")) or block.gpu_type or "",
            spine=block.spine or "",
            alias=block.alias or "",
        )
        for node in node_records
        if (block := blocks.get(name := text(node, "name"), _NO_BLOCK)).name or installed[name]
    ]
    return ClusterView(tuple(views), tuple(others))


def records(document: object, key: str, command: str) -> list[Record]:
    """Return the list of nodes, jobs or reservations in one of Slurm's JSON documents."""
    if not isinstance(document, Mapping) or not isinstance(document.get(key), list):
        raise FormatError(f'this is not the output of `{command}`: it has no "{key}" list')
    # Slurm answers with an empty list and an error when it cannot reach its controller.
    if errors := document.get("errors"):
        raise FormatError(f"`{command}` reported an error: {' '.join(str(errors).split())[:200]}")
    identity = "job_id" if key == "jobs" else "name"
    for position, record in enumerate(document[key], start=1):
        if not isinstance(record, dict) or not record.get(identity):
            raise FormatError(f'entry {position} of "{key}" from `{command}` has no "{identity}"')
    return list(document[key])


def text(record: Record, key: str) -> str:
    value = record.get(key)
    if value is not None and not isinstance(value, str):
        raise FormatError(f'"{key}" should be text in Slurm\'s output')
    return value or ""


def number(record: Record, key: str) -> int:
    """Read a number that is bare, or written as {set, infinite, number}. One that is not set is 0."""
    value = record.get(key)
    if isinstance(value, dict):
        value = value.get("number") if value.get("set", True) else None
    if value is not None and not (isinstance(value, int) and 0 <= value < 2**63):
        raise FormatError(f'"{key}" should be a whole number in Slurm\'s output')
    return value or 0


def states(record: Record, key: str) -> frozenset[str]:
    """Return a base state with its flags. Older releases give one word, and a node's flags apart."""
    return frozenset(word.upper() for word in _words(record, key) + _words(record, "state_flags"))


def node_names(job: Record) -> list[str]:
    try:
        return list(expand(text(job, "nodes"), MAX_NODES))
    except HostlistError as error:
        raise FormatError(f"job {number(job, 'job_id')}: {error}") from None


def _words(record: Record, key: str) -> list[str]:
    value = record.get(key) or []
    words = [value] if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise FormatError(f'"{key}" should be a list of words in Slurm\'s output')
    return words


def _gpus(gres: str) -> int:
    """Count the GPUs in the likes of `gpu:gb200:4(S:0-1),nic:4`. No count means one."""
    return sum(int(count or 1) for _, count in _GRES_GPUS.findall(gres))


def _gpu_type(gres: str) -> str:
    """Return the first type named, but for MIG profiles such as `1g.5gb`."""
    names = (name for name, _ in _GRES_GPUS.findall(gres) if name and not _MIG_PROFILE.search(name))
    return gpu_type_named(next(names, ""))


def _condition(state: frozenset[str]) -> Condition:
    if state & DOWN_STATES:
        return Condition.DOWN
    # Slurm starts a sleeping node for whichever job is given it.
    if state & _NOT_READY_STATES and not state & _POWER_SAVING_STATES:
        return Condition.NOT_READY
    return Condition.READY


def _blocked_by(node: Record, pool: str, own_drains: str, jobs_without_gpus: list[str]) -> str:
    state, reason = states(node, "state"), text(node, "reason")
    if "DRAIN" in state and not (own_drains and reason.startswith(own_drains)):
        return f"drained in Slurm: {reason}" if reason else "drained in Slurm"
    if "MAINTENANCE" in state:
        return "under maintenance in Slurm"
    if "RESERVED" in state:
        return f"in Slurm reservation {text(node, 'reservation')}".rstrip()
    if "REBOOT_REQUESTED" in state:
        return "waiting for Slurm to reboot it"
    if pool and pool not in _words(node, "partitions"):
        return f"not in partition {pool}"
    if jobs_without_gpus:
        return f"in use without GPUs by Slurm job {listing(jobs_without_gpus)}"
    return ""


def _label(job: Record) -> str:
    return f"{number(job, 'job_id')} {text(job, 'name')}".rstrip()


def _seats(job: Record, installed: Mapping[str, int]) -> Iterator[tuple[str, int]]:
    """Yield each node that the job holds, with the GPUs that it keeps from others there."""
    if not states(job, "job_state") & _HOLDS_NODES:
        return
    names, details = node_names(job), _words(job, "gres_detail")
    wanted = 0 if len(details) == len(names) else _gpus_wanted(job)
    for position, name in enumerate(names):
        if len(details) == len(names):
            yield name, _gpus(details[position])
        else:
            yield name, min(-(-wanted // len(names)), installed.get(name, GPUS_IF_UNKNOWN))


def _gpus_wanted(job: Record) -> int:
    """Count a job's GPUs from its totals or its request, as only some clusters account for GPUs."""
    for key in "tres_alloc_str", "tres_req_str":
        if total := _TRES_GPUS.search(text(job, key)):
            return int(total[1])
    return (
        _gpus(text(job, "tres_per_job"))
        or _gpus(text(job, "tres_per_node")) * max(1, number(job, "node_count"))
        or _gpus(text(job, "tres_per_task")) * max(1, number(job, "tasks"))
    )


def _other_job(job: Record, seats: list[tuple[str, int]]) -> OtherJob | None:
    with_gpus = tuple(seat for seat in seats if seat[1])
    if with_gpus:
        size, gpus, since = len(with_gpus), sum(gpus for _, gpus in with_gpus), "start_time"
    elif "PENDING" in states(job, "job_state") and not text(job, "state_reason").startswith(_NOT_ELIGIBLE):
        size, gpus, since = max(1, number(job, "node_count")), _gpus_wanted(job), "submit_time"
    else:
        return None
    if not gpus:
        return None
    owner = text(job, "user_name") or str(number(job, "user_id"))
    segment = number(job, "segment_size") or None
    return OtherJob(_label(job), owner, size, gpus, segment, with_gpus, number(job, since))
