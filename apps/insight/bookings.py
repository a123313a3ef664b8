"""Holds, maintenance windows and reservations, with those that differ only in their node taken as one."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from apps.fleet.models import Hold, Node, Rack
from apps.words import listing

Purpose = Literal["hold", "maintenance", "reservation"]


@dataclass(frozen=True, slots=True)
class Booking:
    rack: Rack
    purpose: Purpose
    team: str
    starts_at: datetime
    ends_at: datetime | None
    """When it ends or was released. None if it lasts until someone releases it."""
    owner: str
    reason: str
    nodes: list[Node]
    """Empty for the whole rack."""

    @property
    def is_ahead(self) -> bool:
        return self.starts_at > timezone.now()

    @property
    def is_over(self) -> bool:
        return self.ends_at is not None and self.ends_at <= timezone.now()

    @property
    def place(self) -> str:
        if not self.nodes:
            return f"rack {self.rack}"
        return f"node{'s' * (len(self.nodes) > 1)} {listing([node.name for node in self.nodes])}"


def closures() -> list[Booking]:
    """Return the holds and windows that are in force or still to come, the earliest first."""
    return _bookings(Hold.objects.standing().filter(team=None))


def between(start: datetime, end: datetime) -> list[Booking]:
    """Return all that was or will be in force in this period, the earliest first."""
    not_ended = Q(ends_at=None) | Q(ends_at__gt=start)
    not_released = Q(released_at=None) | Q(released_at__gt=start) & Q(released_at__gt=F("starts_at"))
    return _bookings(Hold.objects.filter(not_ended, not_released, starts_at__lt=end))


def first_start_from(moment: datetime) -> datetime | None:
    ahead = _on_installed(Hold.objects.standing().filter(starts_at__gte=moment))
    return ahead.order_by("starts_at").values_list("starts_at", flat=True).first()


def _on_installed(holds: QuerySet[Hold]) -> QuerySet[Hold]:
    return holds.filter(Q(rack__retired=False) | Q(node__retired=False))


def _bookings(holds: QuerySet[Hold]) -> list[Booking]:
    alike = defaultdict(list)
    for hold in _on_installed(holds).select_related("rack", "node__rack", "team").order_by("starts_at", "id"):
        rack = hold.node.rack if hold.node else hold.rack
        assert rack  # A constraint sees to it.
        purpose: Purpose = "reservation" if hold.team else "maintenance" if hold.drains else "hold"
        ends_at = min(filter(None, [hold.ends_at, hold.released_at]), default=None)
        terms = (rack, purpose, str(hold.team or ""), hold.starts_at, ends_at, hold.owner, hold.reason)
        alike[terms].append(hold.node)
    return [
        Booking(*terms, nodes=[node for node in nodes if node] if all(nodes) else [])
        for terms, nodes in alike.items()
    ]
