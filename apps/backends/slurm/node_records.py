"""A copy of Slurm's node records. Their JSON takes seconds for a large cluster, so only changes are read."""

from apps.backends.slurm import commands
from apps.clusters.slurm.records import Record, node_names, text

MOST_READ_BY_NAME = 1000
# All that we read of a node, with like nodes on one line.
_COLUMNS = (
    *("NodeList", "StateComplete", "Gres", "Partition", "Reservation", "Reason"),
    *("Features", "features_act", "CPUs", "Memory"),
)
_END = "\x1f"
"""Ends each column, as a reason may hold any printable text."""
_SUMMARY = ("sinfo", "--all", "--noheader", f"--Format={','.join(f'{name}:0{_END}' for name in _COLUMNS)}")


class NodeRecords:
    def __init__(self) -> None:
        self._known: tuple[dict[str, Record], dict[str, str]] = ({}, {})
        """Each node's record, and what `sinfo` said of it when that was read."""

    def read(self) -> list[Record]:
        (records, known), before = self._known, _summaries()
        changed = [name for name, summary in before.items() if summary != known.get(name)]
        if not records or before.keys() != known.keys() or len(changed) > MOST_READ_BY_NAME:
            records = _by_name(commands.list_nodes())
        elif changed:
            records = records | _by_name(commands.list_nodes(*changed))
        else:
            return list(records.values())
        # A node that changed while it was read, and then changed back, would be wrong for good.
        after = _summaries()
        self._known = records, {name: it if it == after.get(name) else "" for name, it in before.items()}
        return list(records.values())


def _summaries() -> dict[str, str]:
    summaries: dict[str, str] = {}
    for line in commands.run(*_SUMMARY).split(f"{_END}\n"):
        hostlist, _, summary = line.partition(_END)
        for name in node_names({"nodes": hostlist}):  # It has a line for each of its partitions.
            summaries[name] = summaries.get(name, "") + summary
    return summaries


def _by_name(nodes: list[Record]) -> dict[str, Record]:
    return {text(node, "name"): node for node in nodes}
