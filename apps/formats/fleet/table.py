"""A fleet from a table with a rack and a node column, such as NetBox's export of devices."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from unicodedata import normalize

from apps.formats.cells import whole_number
from apps.formats.errors import FormatError
from apps.formats.fleet.builder import MAX_NAME_CHARACTERS, MAX_NODES, InventoryBuilder
from apps.formats.fleet.inventory import TRAITS, Inventory, NodeEntry
from apps.formats.hostlist import HostlistError, expand
from apps.formats.table import SPREADSHEET_ERROR, Row, Table, heading_key
from apps.formats.text import excerpt
from apps.words import count, listing

_HOSTLIST_HEADINGS = ["nodes", "node list", "hosts", "host list"]
_GPU_HEADINGS = ["gpus", "gpu count", "gpus per node", "num gpus", "number of gpus", "ngpus"]
_TYPE_HEADINGS = ["gpu type", "gpu model", "gpu product"]
_COLUMNS = {
    "rack": ["nvlink domain", "clique", "rack", "rack name", "rack id", "block", "block name"],
    "node": ["node", "node name", "host name", "host", "name", "device", "device name", *_HOSTLIST_HEADINGS],
    "gpus": [prefix + name for name in _GPU_HEADINGS for prefix in ("", "cf ")],  # NetBox's custom fields.
    "gpu_type": [prefix + name for name in _TYPE_HEADINGS for prefix in ("", "cf ")],
    "spine": ["spine", "spine name", "cf spine"],
    "alias": ["alias", "rack alias", "cf alias"],
    "role": ["role", "device role", "type", "device type"],
    "status": ["status"],
    "site": ["site"],
    "location": ["location", "rack group"],
}
_EQUIPMENT = re.compile(
    r"switch|(?<![a-z])(?:leaf|spine|tor|router|firewall|pdu|cdu|ups|power|patch|panel|console)(?![a-z])"
)
_NOT_INSTALLED = {"planned", "inventory"}
_OUT_OF_SERVICE = {"offline", "failed", "staged", "decommissioning"}
_NOTHING = {"-", "—", "n/a", "na", "none", "null", "nan"}
_LIST_MARKS = re.compile(r"[\[\],;]")


def read_fleet_table(text: str, known_types: Mapping[str, str]) -> Inventory:
    """Return the fleet that a table lists. Raises `NoHeader` if the text is no such table."""
    return _Reader(Table(text, _COLUMNS, required=[["rack"], ["node"]])).read(known_types)


class _Reader:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.has_hostlists = heading_key(table.heading_of["node"]) in map(heading_key, _HOSTLIST_HEADINGS)
        rows = table if "gpus" in table.positions else ()
        self.roles_with_gpus = {_role(row) for row in rows if _gpus(row)}
        self.left_out: Counter[str] = Counter()
        self.first_rows: dict[tuple[str, str], tuple[int, str]] = {}

    def read(self, known_types: Mapping[str, str]) -> Inventory:
        builder, out_of_service = InventoryBuilder(), []
        first_of_a_kind: dict[tuple[str, int | None, str], Row] = {}
        for row in self.table:
            if reason := self._why_no_node(row):
                self.left_out[reason] += 1
                continue
            rack, gpus = _composed(row.required("rack", _name)), self._gpus(row)
            self._check_rack(row, rack)
            first_of_a_kind.setdefault((rack, gpus, _role(row)), row)
            for trait in TRAITS:
                if trait in self.table.positions:
                    builder.describe(row.line, rack, trait, _trait(row, trait))
            for name in self._nodes(row):
                builder.add_node(row.line, rack, NodeEntry(name, gpus))
                if row.get("status").casefold() in _OUT_OF_SERVICE:
                    out_of_service.append(name)
        for (rack, gpus, _), row in first_of_a_kind.items():
            gpu_type = builder.value(rack, "gpu_type")
            self._check_alike(row, gpus, known_types.get(rack, "") if gpu_type is None else gpu_type)
        if self.table.commented_lines:
            self.left_out["commented out"] = len(self.table.commented_lines)
        notes = [f"Left out {count(rows, 'row')} {reason}." for reason, rows in self.left_out.items()]
        if not (inventory := builder.build()).racks:
            cause = f"there are no nodes under the header on line {self.table.header_line}"
            raise FormatError(". ".join([cause, *notes[:1]]))
        if out_of_service:
            notes.append(f"A status does not take a node out of service, so hold {listing(out_of_service)}.")
        return replace(inventory, notes=tuple(notes))

    def _why_no_node(self, row: Row) -> str:
        gpus, role = _gpus(row), _role(row)
        if (status := row.get("status").casefold()) in _NOT_INSTALLED:
            return f"with the status {status}"
        if gpus == 0 or (self.roles_with_gpus and role not in self.roles_with_gpus):
            return "with no GPUs"
        if not self.roles_with_gpus and _EQUIPMENT.search(role):
            return "for switches, power and other equipment"
        return ""

    def _gpus(self, row: Row) -> int | None:
        if not self.roles_with_gpus:
            return None
        if (gpus := _gpus(row)) is None:
            raise row.error("gpus", "the cell is empty; write 0 for a device that is not a GPU node")
        return gpus

    def _check_alike(self, row: Row, gpus: int | None, gpu_type: str) -> None:
        """Refuse a row whose size, or else whose role, is unlike that of its GPU type's first row."""
        if gpus is None:
            advice = "keep only the GPU nodes, or add a column `gpus` with 0 for the rest"
            self._require_same(row, "role", gpu_type, _role(row), advice)
        else:
            advice = "nodes of one `gpu_type` must all have the same number of GPUs"
            self._require_same(row, "gpus", gpu_type, str(gpus), advice)

    def _check_rack(self, row: Row, rack: str) -> None:
        spine = _trait(row, "spine")
        self._require_same(row, "spine", spine.casefold(), spine, "spell a spine one way")
        self._require_same(row, "rack", rack.casefold(), rack, "spell a rack one way")
        for column in "site", "location":
            advice = f"if there are two racks {excerpt(rack)}, give each its own name"
            self._require_same(row, column, rack, _composed(row.get(column)).casefold(), advice)

    def _require_same(self, row: Row, column: str, group: str, value: str, advice: str) -> None:
        if value:
            line, first = self.first_rows.setdefault((column, group), (row.line, value))
            if value != first:
                raise row.error(
                    column, f"{excerpt(value)} differs from {excerpt(first)} on line {line}; {advice}"
                )

    def _nodes(self, row: Row) -> Iterator[str]:
        cell = row.required("node", _name)
        if cell.isdigit():
            raise row.error("node", f"{excerpt(cell)} is a number, not a name such as n01 or n[01-18]")
        if not (self.has_hostlists or _LIST_MARKS.search(cell)):
            yield cell
            return
        try:
            yield from expand(re.sub(r" ?, ?", ",", cell), MAX_NODES)
        except HostlistError as error:
            raise row.error("node", str(error)) from None


def _role(row: Row) -> str:
    return row.get("role").casefold()


def _gpus(row: Row) -> int | None:
    return row.required("gpus", whole_number) if row.get("gpus") else None


def _trait(row: Row, column: str) -> str:
    is_blank = row.get(column).casefold() in {"", *_NOTHING}
    return "" if is_blank else _composed(row.required(column, _name)).replace("\xa0", " ")


def _composed(name: str) -> str:
    """Return the name with its accents composed, since each can be typed in two ways."""
    return normalize("NFC", name) if len(name) <= MAX_NAME_CHARACTERS else name


def _name(cell: str) -> str:
    if SPREADSHEET_ERROR.match(cell):
        raise ValueError("is a spreadsheet's error, not a name")
    if cell.casefold() in {*_NOTHING, "total"}:
        raise ValueError("is not a name")
    return cell
