"""Slurm's topology.conf or `scontrol show topology`. Each base block is a rack, or on request each leaf."""

import re
from collections import defaultdict
from collections.abc import Iterator

from apps.formats.errors import FormatError
from apps.formats.fleet.builder import MAX_NODES, InventoryBuilder
from apps.formats.fleet.inventory import Inventory, NodeEntry
from apps.formats.fleet.spines import Parent, block_size, group_by_parents, group_by_sizes, group_the_rest
from apps.formats.hostlist import HostlistError, expand
from apps.formats.text import error_at, excerpt, sample

MAX_CHARACTERS = 8 * 2**20
MAX_LINES = 500_000
LEAVES_AS_RACKS = "# rackconsole: leaf switches are racks"

# The keys that each kind of line may have, by the key that gives it its kind.
_KEYS = {
    "blockname": {"blockname", "nodes", "blockindex", "blocksize"},
    "aggregatedblock": {"aggregatedblock", "nodes", "blockindex", "blocksize"},
    "blocksizes": {"blocksizes"},
    "switchname": {"switchname", "nodes", "switches", "linkspeed", "level"},
}
# A value is quoted, bare or empty. In `Nodes= BlockSize=18` the next key is not taken for one.
_PAIR = re.compile(r'(\w++)=(?: ?"([^"]*+)"| ?([^ ="]++)|)(?: |\Z)')
_COMMENTED_BLOCK = re.compile(r"#[ \t]*+BlockName[ \t]*+=", re.IGNORECASE)
_ANY_KEY = re.compile(r"(?:BlockName|BlockSizes|SwitchName)[ \t\xa0\\\n]*+=", re.IGNORECASE)
_LEAVES_AS_RACKS = re.compile(LEAVES_AS_RACKS.replace(" ", r"[^\S\n]*+"), re.IGNORECASE)
_LINE = re.compile(r"(\n*+)(.*)")
# What tools and sites call the block for nodes whose domain they do not know, as in `fabric1.unknown`.
_CATCH_ALL = re.compile(
    r"(?:.*[._-])?(?:un(?:known|assigned|mapped|grouped|classified)|orphan(?:s|ed)?|leftovers?"
    r"|catch[_-]?all|non?[_-]?(?:topology|domain|block|rack|clique|nvl(?:ink)?))"
    r"(?:[._-]?(?:block|nodes|[0-9]+))?|others?|misc|rest|none",
    re.IGNORECASE,
)


class NoRacks(FormatError):
    """The topology is well formed, but names no NVLink domain."""


def is_topology(text: str) -> bool:
    return bool(_ANY_KEY.search(sample(text)))


def read_topology(text: str) -> Inventory:
    # Blank lines are free: they stand in for the JSON that was saved in the same file.
    if len(text) - text.count("\n") > MAX_CHARACTERS:
        raise FormatError(f"the topology is larger than {MAX_CHARACTERS // 2**20} MiB")
    builder = InventoryBuilder()
    first: tuple[int, str, str] | None = None
    names: list[str] = []
    sizes = 0, ""
    parents_by_size: defaultdict[int, list[Parent]] = defaultdict(list)
    for line, statement in _statements(text):
        fields = _fields(line, statement)
        if "blocksizes" in fields:
            sizes = line, fields["blocksizes"]
        elif "aggregatedblock" in fields:
            size = block_size(line, fields.get("blocksize", "1"))
            parents_by_size[size].append((line, "", fields["aggregatedblock"]))
        elif fields.get("switches"):
            parents_by_size[0].append((line, fields["switchname"], fields["switches"]))
        # An AggregatedBlock, like a switch above others, is several racks, each listed on its own too.
        kind = next((kind for kind in ("block", "switch") if f"{kind}name" in fields), None)
        if kind is None:
            continue
        name = fields[f"{kind}name"]
        if first is None:
            first = line, kind, name
            if kind == "switch":
                require_leaves_as_racks(text, line)
        if kind != first[1]:
            raise error_at(line, f"a topology has blocks or switches, but line {first[0]} has a {first[1]}")
        if not fields.get("switches") and fields.get("level", "0") == "0":
            add_hostlist(builder, line, name, fields.get("nodes", ""))
            names.append(name)
    if first is None:
        raise _why_no_blocks(text)
    group_by_parents(builder, parents_by_size[min(parents_by_size, default=0)])
    group_by_sizes(builder, *sizes, names)
    if any(parents_by_size):
        group_the_rest(builder, first[0], names)
    inventory = builder.build()
    if not inventory.racks:
        refuse_only_catch_alls(inventory)
        line, kind, name = first
        raise error_at(line, f"{kind} {excerpt(name)} has no Nodes=, and nor has any other")
    return inventory


def add_hostlist(builder: InventoryBuilder, line: int, rack: str, hostlist: str) -> None:
    if _CATCH_ALL.fullmatch(rack):
        builder.add_catch_all(line, rack, nodes_of(line, hostlist))
    else:
        builder.add_rack(line, rack, map(NodeEntry, nodes_of(line, hostlist)))


def nodes_of(line: int, hostlist: str) -> list[str]:
    try:
        return list(expand(hostlist, MAX_NODES))
    except HostlistError as error:
        raise error_at(line, error) from None


def refuse_only_catch_alls(inventory: Inventory) -> None:
    if inventory.nodes_in_no_rack:
        raise NoRacks(
            "the topology names no racks: its nodes are all in a catch-all block, such as `unknown`"
        )


def require_leaves_as_racks(text: str, line: int) -> None:
    """Refuse a switch tree unless the file says that each leaf is a rack: one may serve half, or many."""
    if not _LEAVES_AS_RACKS.search(text):
        advice = f"use a block topology or, if each leaf switch is one rack, add the line `{LEAVES_AS_RACKS}`"
        others = "Where it is one of several topologies, `scontrol show topoconf` prints them all"
        raise NoRacks(f"line {line}: a switch tree names no NVLink domains; {advice}. {others}")


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Yield numbered lines without their comments, joined where they end in a backslash."""
    pieces: list[str] = []
    number = start = 1
    for seen, line in enumerate(_LINE.finditer(text)):
        if seen > MAX_LINES:
            raise FormatError(f"the topology has more than {MAX_LINES:,} lines")
        number += len(line[1])
        is_continued = pieces and pieces[-1].endswith("\\") and number == start + len(pieces)
        if not is_continued:
            yield from _joined(start, pieces)
            pieces, start = [], number
        pieces.append(line[2].partition("#")[0].rstrip())
    yield from _joined(start, pieces)


def _joined(line: int, pieces: list[str]) -> Iterator[tuple[int, str]]:
    if statement := " ".join("".join(piece.removesuffix("\\") for piece in pieces).split()):
        yield line, statement


def _fields(line: int, statement: str) -> dict[str, str]:
    tight = statement.replace(" =", "=").replace(" ,", ",").replace(", ", ",")
    fields: dict[str, str] = {}
    spelling: dict[str, str] = {}
    position = 0
    while position < len(tight):
        pair = _PAIR.match(tight, position)
        if pair is None:
            raise error_at(line, f"expected BlockName=NAME Nodes=LIST, but found {excerpt(tight[position:])}")
        key = pair[1].lower()
        if key in fields:
            raise error_at(line, f"{excerpt(pair[1])} is given twice")
        fields[key], spelling[key] = pair[2] or pair[3] or "", pair[1]
        position = pair.end()

    kind = next((key for key in fields if key in _KEYS), None)
    if kind is None:
        raise error_at(line, f"expected BlockName=NAME Nodes=LIST, but found {excerpt(statement)}")
    for key in fields:
        if key not in _KEYS[kind]:
            raise error_at(line, f"{excerpt(spelling[key])} does not belong on a {spelling[kind]} line")
    return fields


def _why_no_blocks(text: str) -> FormatError:
    if commented := _COMMENTED_BLOCK.search(text):
        line = text.count("\n", 0, commented.start()) + 1
        return error_at(line, "every block is commented out, so the file names no racks")
    return FormatError("the file names no racks: it has no line like BlockName=NAME Nodes=LIST")
