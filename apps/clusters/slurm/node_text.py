"""Reads `scontrol show nodes` as text, which shows flags such as BLOCKED that older releases' JSON lacks."""

import re
from typing import Any

# A node is a paragraph, or with `--oneliner` a line. slurm.conf's lines start alike, but have no CPUAlloc.
_NODE = re.compile(r"^NodeName=(?=.* CPUAlloc=|.*\n[ \t]++\w+=).*(?:\n[ \t]++\w+=.*)*+", re.MULTILINE)
_FIELDS = {
    "NodeName": "name",
    "Gres": "gres",
    "GresUsed": "gres_used",
    "State": "state",
    "Partitions": "partitions",
    "ReservationName": "reservation",
}
_FIELD = re.compile(rf"(?<!\S)({'|'.join(_FIELDS)})=(\S*)")
_REASON = re.compile(r"(?<!\S)Reason=([^\[\n]*)")


def take_nodes(text: str) -> tuple[str, list[dict[str, Any]]]:
    """Return the text with the nodes' lines left blank, and those nodes as Slurm's JSON would have them."""
    nodes = [_record(node) for node in _NODE.findall(text)]
    return _NODE.sub(lambda node: "\n" * node[0].count("\n"), text), nodes


def _record(node: str) -> dict[str, Any]:
    # The first of each wins, as a reason or a comment may hold anything.
    record: dict[str, Any] = {_FIELDS[key]: value for key, value in reversed(_FIELD.findall(node))}
    reason = _REASON.search(node)
    return record | {
        "state": record.get("state", "UNKNOWN").replace("*", "+NOT_RESPONDING"),
        "partitions": record.get("partitions", "").split(","),
        "reason": reason[1].strip() if reason else "",
    }
