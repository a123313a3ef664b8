"""The fleet page's table of racks, sorted as the address says."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from apps.console.rack_map import Tile
from apps.engine.capacity import GpuClass
from apps.errors import Invalid

# By the name in the address: the heading, and what it sorts by.
COLUMNS: dict[str, tuple[str, Callable[[Tile], Any]]] = {
    "rack": ("Rack", lambda tile: (not tile.is_rack, tile.id)),
    "gpu_type": ("GPU type", lambda tile: tile.gpu_type),
    "spine": ("Spine", lambda tile: tile.spine),
    "usable": ("Usable", lambda tile: tile.figures.usable_ratio),
    "fragmentation": ("Fragmentation", lambda tile: tile.figures.fragmentation),
    "idle": ("Idle nodes", lambda tile: tile.figures.idle_nodes),
    "slices": ("Slices that fit", lambda tile: tile.figures.slices),
    "failed": ("Failed GPUs", lambda tile: tile.figures.gpus[GpuClass.FAILED]),
}


@dataclass(frozen=True, slots=True)
class Heading:
    name: str
    label: str
    order: str
    """As `aria-sort` words it. Empty unless the table is sorted by this column."""
    next_sort: str
    is_number: bool


@dataclass(frozen=True, slots=True)
class Table:
    headings: list[Heading]
    rows: list[Tile]
    traits: list[str]
    """Those of `gpu_type` and `spine` that have a column."""


def table(tiles: list[Tile], sort: str) -> Table:
    """Sort the racks by the column that `sort` names. A leading minus puts the largest first."""
    column, descending = sort.removeprefix("-"), sort.startswith("-")
    if column not in COLUMNS:
        raise Invalid("sort", f"must be one of {', '.join(COLUMNS)}")
    order = "descending" if descending else "ascending"
    is_telling = {
        "gpu_type": len({tile.gpu_type for tile in tiles if tile.is_rack}) > 1,
        "spine": any(tile.spine for tile in tiles),
    }
    headings = [
        Heading(
            name,
            label,
            order if name == column else "",
            name if sort == f"-{name}" else f"-{name}",
            is_number=name not in ("rack", *is_telling),
        )
        for name, (label, _) in COLUMNS.items()
        if is_telling.get(name, True)
    ]
    traits = [name for name, is_shown in is_telling.items() if is_shown]
    return Table(headings, sorted(tiles, key=COLUMNS[column][1], reverse=descending), traits)
