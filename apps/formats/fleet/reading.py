"""Reads a plain list of racks. The format is told from the text, never from a file name."""

import re
from collections.abc import Mapping
from contextlib import suppress

from apps.formats.errors import FormatError
from apps.formats.fleet.inventory import Inventory
from apps.formats.fleet.table import read_fleet_table
from apps.formats.fleet.topology import NoRacks, is_topology, read_topology
from apps.formats.fleet.topology_yaml import is_topology_yaml, read_topology_yaml
from apps.formats.table import NoHeader
from apps.formats.text import error_at, excerpt

_FIRST_LINE = re.compile(r"^[ \t]*+[^\s#].*", re.MULTILINE)
_SHOWN_LINE = re.compile(r"^(?:BlockName|AggregatedBlock|SwitchName|RingName)=.*", re.MULTILINE)
_LISTED_TOPOLOGY = re.compile(r"^[ -]*+topology:", re.MULTILINE)


def read_racks(text: str, known_types: Mapping[str, str] | None = None) -> Inventory:
    """Return the racks of a topology.conf, a topology.yaml or a table. Raises `FormatError`.

    `known_types` gives racks' GPU types, for a table that has no column for them.
    """
    if is_topology(text):
        return read_shown_topologies(text)
    if is_topology_yaml(text):
        return read_topology_yaml(text)
    with suppress(NoHeader):
        return read_fleet_table(text, known_types or {})
    if not (first := _FIRST_LINE.search(text)):
        raise FormatError("the file names no racks: it has only comments")
    expected = "BlockName=NAME Nodes=LIST, topology.yaml, Kubernetes nodes, or a header such as rack,node"
    raise error_at(
        text.count("\n", 0, first.start()) + 1, f"expected {expected}, but found {excerpt(first[0])}"
    )


def read_shown_topologies(text: str) -> Inventory:
    """Read `scontrol show topology`, alone or with `scontrol show topoconf`.

    The first has only the default topology. The second has them all, but no blocks that topology.conf gave.
    """
    listed = len(_LISTED_TOPOLOGY.findall(text))
    if listed > 1:
        return read_topology_yaml(_SHOWN_LINE.sub("", text))
    if listed:
        text = "\n".join(
            line if _SHOWN_LINE.match(line) or line.startswith("#") else "" for line in text.split("\n")
        )
    if not text.strip():
        raise NoRacks("the topology is flat, so it names no racks")
    return read_topology(text)
