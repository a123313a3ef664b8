"""Picking racks out, for the fleet page and the API alike."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Q

from apps.engine.capacity import Figures, GpuClass, RackCapacity
from apps.errors import Invalid
from apps.insight.overview import Overview
from apps.jobs.models import Job

KINDS: dict[str, Callable[[Figures], float]] = {
    "": lambda figures: True,
    "fragmented": lambda figures: figures.fragmentation,
    "open": lambda figures: figures.slices,
    "failed": lambda figures: figures.gpus[GpuClass.FAILED],
    "held": lambda figures: figures.gpus[GpuClass.HELD],
}


@dataclass(frozen=True, slots=True)
class Picked:
    only: str
    find: str
    rack_ids: set[int]
    kinds: list[tuple[str, int]]
    """Each kind of rack, and how many there are."""


def pick(view: Overview, only: str, find: str) -> Picked:
    """Filter the racks. `find` is part of a rack's name, alias or spine, or of a node, job or team there."""
    if only not in KINDS:
        raise Invalid("only", f"must be one of {', '.join(filter(None, KINDS))}")
    racks = [capacity for capacity in view.chosen if not capacity.rack.is_placeholder]
    found = _having(find, racks) if find else racks
    kinds = [(kind, sum(bool(test(rack.figures)) for rack in found)) for kind, test in KINDS.items()]
    return Picked(
        only, find, {capacity.rack.id for capacity in found if KINDS[only](capacity.figures)}, kinds
    )


def _having(find: str, racks: list[RackCapacity]) -> list[RackCapacity]:
    named = Q(name__icontains=find) | Q(team__name__icontains=find) | Q(external_owner__icontains=find)
    jobs = Job.objects.filter(named, finished_at=None).order_by()
    job_ids, part = set(jobs.values_list("id", flat=True)), find.casefold()
    return [
        capacity
        for capacity in racks
        if any(
            part in name.casefold() for name in (capacity.rack.name, capacity.rack.alias, capacity.rack.spine)
        )
        or any(
            part in node.name.casefold()
            or any(part in team.casefold() for team, _ in node.reservations)
            or any(job.id in job_ids or part in job.external_name.casefold() for job in node.owners)
            for node in capacity.rack.nodes
        )
    ]
