"""The last day's usable ratio and fragmentation, in one small query."""

from datetime import UTC, datetime
from typing import NamedTuple

from django.db.models import F, Sum
from django.utils import timezone

from apps.reports.models import FleetSample, RackSample
from apps.reports.tiers import FINE


class Point(NamedTuple):
    """The figures at one time. They are None where most of the GPU-time is unknown."""

    at: datetime
    usable_ratio: float | None
    fragmentation: float | None


def trend(rack_id: int | None = None, gpu_type: str = "") -> list[Point]:
    racks = {lookup: value for lookup, value in [("rack", rack_id), ("rack__gpu_type", gpu_type)] if value}
    samples = RackSample.objects.filter(**racks) if racks else FleetSample.objects.all()
    rows = (
        samples.filter(length_s=FINE.length_s, start_s__gte=FINE.oldest_s(int(timezone.now().timestamp())))
        .order_by("start_s")
        .values_list("start_s")
        .annotate(
            usable=Sum(F("working") + F("placeable")),
            fragmented=Sum(F("stranded") + F("split")),
            out=Sum(F("spare") + F("held") + F("failed")),
            unseen=Sum("unknown"),
        )
    )
    return [_point(*map(int, row)) for row in rows]


def _point(start_s: int, usable: int, fragmented: int, out: int, unknown: int) -> Point:
    at, known = datetime.fromtimestamp(start_s, UTC), usable + fragmented + out
    if known <= unknown:
        return Point(at, None, None)
    return Point(at, round(usable / (known + unknown), 4), round(fragmented / (known + unknown), 4))
