"""The rules that an inventory obeys, whichever format it came from."""

from collections.abc import Iterable

from apps.formats.fleet.inventory import Inventory, NodeEntry, RackEntry
from apps.formats.text import error_at, excerpt
from apps.words import listing

MAX_NODES = 200_000
MAX_NAME_CHARACTERS = 200


class InventoryBuilder:
    def __init__(self) -> None:
        self._racks: dict[str, list[NodeEntry]] = {}
        self._line_of_rack: dict[str, int] = {}
        self._place_of_node: dict[str, tuple[str, int]] = {}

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

    def build(self) -> Inventory:
        racks = tuple(RackEntry(name, tuple(nodes)) for name, nodes in self._racks.items())
        empty = [name for name in self._line_of_rack if name not in self._racks]
        return Inventory(racks, (f"Left out {listing(empty)}, with no nodes.",) if empty else ())


def _check_name(line: int, what: str, name: str) -> None:
    if not name.strip():
        raise error_at(line, f"the {what} has no name")
    if len(name) > MAX_NAME_CHARACTERS:
        fault = f"is longer than {MAX_NAME_CHARACTERS} characters"
    elif not name.isprintable():
        fault = "has a control or invisible character"
    elif "\ufffd" in name:
        fault = "has bytes that are not UTF-8; save the file as UTF-8"
    else:
        return
    raise error_at(line, f"the {what} name {excerpt(name)} {fault}")
