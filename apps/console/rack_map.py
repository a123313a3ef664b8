"""The rack map. The more racks there are, the less of each is drawn; they never change place."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from itertools import groupby

from django.urls import reverse

from apps.console.activity_map import Level, NodeActivity, RackActivity, Readings
from apps.console.bars import bar
from apps.console.marks import Mark, Windows, marks_of, shape_of
from apps.console.reserved import Reserved, reservation_of
from apps.console.wording import NO_RACK
from apps.engine.capacity import Figures, GpuClass, RackCapacity
from apps.engine.model import Node
from apps.jobs.models import Job


class Tier(StrEnum):
    TRAYS = "trays"
    BARS = "bars"
    BLOCKS = "blocks"

    @classmethod
    def of(cls, racks: int) -> "Tier":
        return cls.TRAYS if racks <= 12 else cls.BARS if racks <= 60 else cls.BLOCKS


LABEL_LENGTHS = {Tier.TRAYS: 48, Tier.BARS: 27, Tier.BLOCKS: 12}
"""The most characters in a rack's label, which may take two or three lines of its tile."""
BLOCK_NAME_LENGTH = 6
"""A name in a block gets one line, so that hundreds of racks fit a screen. Only an alias may take more."""


@dataclass(frozen=True, slots=True)
class Tenant:
    """A job on the map, ours or someone else's."""

    id: int
    name: str
    label: str
    url: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Tray:
    node: Node
    gpus: list[GpuClass]
    jobs: list[Tenant]
    activity: NodeActivity | None = None
    """Set if the map is coloured by it."""

    @property
    def state(self) -> GpuClass:
        """Return the class to draw the node in. One that is partly in use counts as in use."""
        return next((name for name in (GpuClass.SPLIT, GpuClass.WORKING) if name in self.gpus), self.gpus[0])

    @property
    def look(self) -> GpuClass | Level:
        return self.activity.level if self.activity else self.state

    @property
    def gpu_looks(self) -> Sequence[GpuClass | Level]:
        return self.activity.gpus if self.activity else self.gpus

    @property
    def reserved(self) -> Reserved | None:
        return reservation_of(self.node)


@dataclass(frozen=True, slots=True)
class Run:
    """Neighbouring trays that are doing the same, drawn as one block with one label."""

    state: GpuClass | Level
    jobs: list[Tenant]
    shape: str
    """The shape of the mark beside it, if it has one."""
    trays: list[Tray]


@dataclass(frozen=True, slots=True)
class Tile:
    id: int
    name: str
    label: str
    gpu_type: str
    spine: str
    url: str
    figures: Figures
    usable: float
    """In per cent, as is `fragmentation`."""
    fragmentation: float
    bar: str
    is_dimmed: bool
    runs: list[Run]
    marks: list[Mark]
    nodes: int
    is_rack: bool
    """False for the nodes of unknown domain, which are listed but not drawn."""
    activity: RackActivity | None
    """Set if the map is coloured by it."""

    @property
    def has_failure(self) -> bool:
        return self.figures.gpus[GpuClass.FAILED] > 0


@dataclass(frozen=True, slots=True)
class Spine:
    name: str
    tiles: list[Tile]

    @property
    def gpu_types(self) -> list[str]:
        return sorted({tile.gpu_type for tile in self.tiles} - {""})


def by_spine(racks: Sequence[Tile]) -> list[Spine]:
    """Group racks by spine, with those that have none last. Empty if the fleet has no spines."""
    groups: dict[str, list[Tile]] = {}
    for tile in sorted(racks, key=lambda tile: not tile.spine):
        groups.setdefault(tile.spine, []).append(tile)
    return [Spine(name, members) for name, members in groups.items()] if any(groups) else []


def tiles(
    racks: Sequence[RackCapacity],
    tier: Tier,
    picked: Container[int],
    windows: Windows,
    readings: Readings | None = None,
) -> list[Tile]:
    drawn = [capacity for capacity in racks if tier is not Tier.BLOCKS and not capacity.rack.is_placeholder]
    jobs = jobs_on(drawn)
    activity = {capacity.rack: readings.of_rack(capacity) for capacity in racks} if readings else {}
    runs = {
        capacity.rack: _runs(trays(capacity, jobs, activity.get(capacity.rack)), windows)
        for capacity in drawn
    }
    return [
        Tile(
            id=capacity.rack.id,
            name=NO_RACK if capacity.rack.is_placeholder else str(capacity.rack),
            label=label,
            gpu_type=capacity.rack.gpu_type,
            spine=capacity.rack.spine,
            url=rack_url(capacity.rack.id),
            figures=capacity.figures,
            usable=100 * capacity.figures.usable_ratio,
            fragmentation=100 * capacity.figures.fragmentation,
            bar=bar(capacity.figures.gpus),
            is_dimmed=capacity.rack.id not in picked and not capacity.rack.is_placeholder,
            runs=runs.get(capacity.rack, []),
            marks=marks_of(capacity.rack, windows),
            nodes=len(capacity.rack.nodes),
            is_rack=not capacity.rack.is_placeholder,
            activity=activity.get(capacity.rack),
        )
        for capacity, label in zip(racks, _labels(racks, tier), strict=True)
    ]


@cache
def rack_url(rack_id: int) -> str:
    return reverse("console:rack", args=[rack_id])


def jobs_on(racks: Sequence[RackCapacity]) -> dict[int, Tenant]:
    owners = {
        job for capacity in racks for node in capacity.rack.nodes for job in node.owners | node.next_owners
    }
    ours = Job.objects.filter(id__in=[job.id for job in owners if not job.is_observed]).only("name")
    tenants = [Tenant(job.id, str(job), str(job), reverse("console:job", args=[job.id])) for job in ours]
    # A namespace would take all the room that a label has.
    tenants += [
        Tenant(job.id, name, name.rpartition("/")[2] or name, reverse("console:job", args=[job.id]))
        for job in owners
        if job.is_observed
        for name in [job.external_name]
    ]
    return {tenant.id: tenant for tenant in tenants}


def trays(
    capacity: RackCapacity, jobs: Mapping[int, Tenant], activity: RackActivity | None = None
) -> list[Tray]:
    return [
        Tray(node, gpus, [jobs[job.id] for job in node.owners], activity.nodes[node.id] if activity else None)
        for node, gpus in capacity.classes.items()
    ]


def _runs(of_rack: list[Tray], windows: Windows) -> list[Run]:
    alike = groupby(of_rack, lambda tray: (tray.look, tray.jobs, shape_of(tray.node, windows)))
    return [Run(*shared, list(group)) for shared, group in alike]


def _labels(racks: Sequence[RackCapacity], tier: Tier) -> list[str]:
    names = [str(capacity.rack) for capacity in racks]
    labels = short_names(names, LABEL_LENGTHS[tier])
    if tier is not Tier.BLOCKS:
        return labels
    both = zip(racks, labels, short_names(names, BLOCK_NAME_LENGTH), strict=True)
    return [long if capacity.rack.alias else short for capacity, long, short in both]


def short_names(names: list[str], length: int) -> list[str]:
    """Shorten names to `length`, keeping whichever end tells more of them apart."""
    tails = [name if len(name) <= length else f"…{name[1 - length :]}" for name in names]
    heads = [name if len(name) <= length else f"{name[: length - 1]}…" for name in names]
    return max(tails, heads, key=lambda labels: len(set(labels)))
