"""Picking racks out, for the fleet page and the API alike."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from apps.accounts.models import Team, folded
from apps.engine.capacity import GpuClass, RackCapacity
from apps.engine.model import Rack
from apps.errors import Invalid
from apps.insight.overview import Overview
from apps.jobs.models import Job, JobState


def _is_held(capacity: RackCapacity) -> bool:
    """Whether any of it is closed to new work. A hold on a busy node leaves no GPU in the held class."""
    is_closed = any(node.held or node.reserved_for for node in capacity.rack.nodes)
    return is_closed or capacity.figures.gpus[GpuClass.HELD] > 0


KINDS: dict[str, Callable[[RackCapacity], float]] = {
    "": lambda capacity: True,
    "fragmented": lambda capacity: capacity.figures.fragmentation,
    "open": lambda capacity: capacity.figures.slices,
    "failed": lambda capacity: capacity.figures.gpus[GpuClass.FAILED],
    "held": _is_held,
}


@dataclass(frozen=True, slots=True)
class Picked:
    only: str
    find: str
    is_exact: bool
    """`find` is something's whole name, so longer names that contain it were left out."""
    rack_ids: set[int]
    kinds: list[tuple[str, int]]
    """Each kind of rack, and how many there are."""


def pick(view: Overview, only: str, find: str) -> Picked:
    """Filter the racks. `find` is a rack's name, alias or spine, or a node, job or team there, or a part."""
    if only not in KINDS:
        raise Invalid("only", f"must be one of {', '.join(filter(None, KINDS))}")
    racks = [capacity for capacity in view.chosen if not capacity.rack.is_placeholder]
    found, is_exact = _search(folded(find), racks) if find else (racks, False)
    kinds = [(kind, sum(bool(test(capacity)) for capacity in found)) for kind, test in KINDS.items()]
    return Picked(only, find, is_exact, {it.rack.id for it in found if KINDS[only](it)}, kinds)


def _search(text: str, racks: list[RackCapacity]) -> tuple[list[RackCapacity], bool]:
    """Return the racks that have this name, or else this part of one, and whether it was a whole name.

    It compares here, since SQLite knows the case of ASCII letters only.
    """
    if number := re.fullmatch(r"job ?#?([0-9]+)", text):
        text = f"job {number[1]}"
    placed = Job.objects.filter(finished_at=None).exclude(state=JobState.QUEUED).order_by()
    jobs = {row[0]: row[1:] for row in placed.values_list("id", "name", "team__name", "external_owner")}
    names = [(it, {folded(name) for name in _names_in(it.rack, jobs) if name}) for it in racks]
    if number:
        # A job may also be named like a number, as in "job3".
        spellings = {text, number[0]}
        return [capacity for capacity, its in names if spellings & its], True
    exact = [capacity for capacity, its in names if text in its]
    if exact or text in map(folded, Team.objects.values_list("name", flat=True)):
        return exact, True
    return [capacity for capacity, its in names if any(text in name for name in its)], False


def _names_in(rack: Rack, jobs: dict[int, tuple[str, str, str]]) -> Iterator[str]:
    yield from (rack.name, rack.alias, rack.spine)
    for node in rack.nodes:
        yield node.name
        yield from (team for team, _ in node.reservations)
    for job in {job for node in rack.nodes for job in node.owners}:
        yield from (f"job {job.id}", job.external_name, *jobs.get(job.id, ()))
