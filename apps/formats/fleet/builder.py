"""The rules that an inventory obeys, whichever format it came from."""

from collections.abc import Iterable

from apps.formats.fleet.gpu_types import MAX_TYPE_CHARACTERS, gpu_type_named
from apps.formats.fleet.inventory import TRAITS, Inventory, NodeEntry, RackEntry
from apps.formats.text import error_at, excerpt
from apps.words import count, listing

MAX_NODES = 200_000
MAX_NAME_CHARACTERS = 200


class InventoryBuilder:
    def __init__(self) -> None:
        self._racks: dict[str, list[NodeEntry]] = {}
        self._line_of_rack: dict[str, int] = {}
        self._place_of_node: dict[str, tuple[str, int]] = {}
        self._traits: dict[tuple[str, str], tuple[str, int]] = {}
        self._nodes_in_no_rack: list[str] = []
        self.notes: list[str] = []

    def add_rack(self, line: int, name: str, nodes: Iterable[NodeEntry]) -> None:
        """Add a rack and its nodes. An empty one is left out: Slurm sites list those as placeholders."""
        _check_name(line, "rack", name)
        if name in self._line_of_rack:
            raise error_at(line, f"rack {excerpt(name)} is already named on line {self._line_of_rack[name]}")
        self._line_of_rack[name] = line
        for node in nodes:
            self.add_node(line, name, node)

    def add_node(self, line: int, rack: str, node: NodeEntry) -> None:
        if rack not in self._racks:
            _check_name(line, "rack", rack)
        _check_name(line, "node", node.name)
        if node.name in self._place_of_node:
            other, other_line = self._place_of_node[node.name]
            if other == rack:
                raise error_at(line, f"node {excerpt(node.name)} is listed twice in rack {excerpt(rack)}")
            racks = f"{excerpt(other)} (line {other_line}) and {excerpt(rack)}"
            raise error_at(line, f"node {excerpt(node.name)} is in two racks, {racks}")
        if len(self._place_of_node) == MAX_NODES:
            raise error_at(line, f"the file has more than {MAX_NODES:,} nodes")
        self._place_of_node[node.name] = rack, line
        self._racks.setdefault(rack, []).append(node)

    def add_catch_all(self, line: int, name: str, nodes: list[str]) -> None:
        """Record the nodes of a block that is no rack."""
        _check_name(line, "rack", name)
        self._nodes_in_no_rack += nodes
        if len(self._nodes_in_no_rack) > MAX_NODES:
            raise error_at(line, f"the file has more than {MAX_NODES:,} nodes")
        if nodes:
            whose = f"the domain of its {count(len(nodes), 'node')} is unknown"
            self.notes.append(f"Block {name} is a catch-all, not a rack: {whose}.")

    def has_rack(self, name: str) -> bool:
        return name in self._racks

    def describe(self, line: int, rack: str, trait: str, value: str) -> None:
        """Give a rack one of `TRAITS`. An empty value stands only if no other line gives one."""
        if value:
            is_type = trait == "gpu_type"
            _check_name(line, TRAITS[trait], value, MAX_TYPE_CHARACTERS if is_type else MAX_NAME_CHARACTERS)
            value = gpu_type_named(value) if is_type else value
        other, other_line = self._traits.get((rack, trait), ("", 0))
        if not other:
            self._traits[rack, trait] = value, line
        elif value and value != other:
            both = f"{excerpt(value)} here, but {excerpt(other)} on line {other_line}"
            raise error_at(line, f"rack {excerpt(rack)} has the {TRAITS[trait]} {both}")

    def value(self, rack: str, trait: str) -> str | None:
        return self._traits[rack, trait][0] if (rack, trait) in self._traits else None

    def build(self) -> Inventory:
        racks = tuple(map(self._entry, self._racks))
        _check_aliases(racks)
        empty = [name for name in self._line_of_rack if name not in self._racks]
        notes = [f"Left out {listing(empty)}, with no nodes."] if empty else []
        return Inventory(racks, (*notes, *self.notes), nodes_in_no_rack=tuple(self._nodes_in_no_rack))

    def _entry(self, rack: str) -> RackEntry:
        gpu_type, spine, alias = (self.value(rack, trait) for trait in TRAITS)
        alias_line = self._traits[rack, "alias"][1] if alias else 0
        return RackEntry(rack, tuple(self._racks[rack]), gpu_type, spine, alias, alias_line)


def _check_aliases(racks: tuple[RackEntry, ...]) -> None:
    holders = {rack.name.casefold(): rack for rack in racks}
    for rack in racks:
        if rack.alias and (other := holders.setdefault(rack.alias.casefold(), rack)) is not rack:
            both = f"{excerpt(other.name)} and {excerpt(rack.name)}"
            raise error_at(rack.alias_line, f"racks {both} are both called {excerpt(rack.alias)}")


def _check_name(line: int, what: str, name: str, longest: int = MAX_NAME_CHARACTERS) -> None:
    if not name.strip():
        raise error_at(line, f"the {what} has no name")
    if len(name) > longest:
        fault = f"is longer than {longest} characters"
    elif not name.isprintable():
        fault = "has a control or invisible character"
    elif "\ufffd" in name:
        fault = "has bytes that are not UTF-8; save the file as UTF-8"
    else:
        return
    subject = what if what in TRAITS.values() else f"{what} name"
    raise error_at(line, f"the {subject} {excerpt(name)} {fault}")
