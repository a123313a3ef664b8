"""Holds, windows and reservations as bars along a row of days."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import groupby

from django.utils import timezone

from apps.fleet.models import Rack
from apps.insight import bookings
from apps.insight.bookings import Booking

SPANS = {7: "Week", 14: "2 weeks", 28: "4 weeks"}
FIRST_DAY, LAST_DAY = date(2000, 1, 1), date(2999, 12, 31)
LAST_MOMENT = datetime.combine(LAST_DAY, time.min, UTC)


@dataclass(frozen=True, slots=True)
class Bar:
    booking: Booking
    left: float
    """Where the bar begins, in per cent of the row's width. `right` is where it ends."""
    right: float
    began_before: bool
    goes_on: bool


@dataclass(frozen=True, slots=True)
class Calendar:
    days: list[date]
    today: date
    now: float | None
    """Where the present is, in per cent of the row's width. None if it is outside the period."""
    racks: list[tuple[Rack, list[Bar]]]
    """Only those with something in the period."""
    earlier: date
    later: date
    next_start: date | None
    """The first day after the period on which something begins."""


def calendar(first: date | None, span: int, zone: tzinfo) -> Calendar:
    """Lay out `span` days of this zone, from `first` or from today."""
    now = timezone.now()
    today = now.astimezone(zone).date()
    first = first or today
    later = first + timedelta(span)
    start, end = (datetime.combine(day, time.min, zone) for day in (first, later))

    def along(moment: datetime) -> float:
        # Times of one zone subtract by the wall clock, so the day on which the clocks change keeps its width.
        return round(100 * ((min(max(moment, start), end).astimezone(zone) - start) / (end - start)), 3)

    bars = [
        Bar(
            it,
            left=along(it.starts_at),
            right=along(it.ends_at or end),
            began_before=it.starts_at < start,
            goes_on=it.ends_at is None or it.ends_at > end,
        )
        for it in sorted(bookings.between(start, end), key=lambda it: it.rack.id)
    ]
    next_start = bookings.first_start_from(end)
    return Calendar(
        days=[first + timedelta(number) for number in range(span)],
        today=today,
        now=along(now) if start <= now < end else None,
        racks=[(rack, list(its)) for rack, its in groupby(bars, lambda bar: bar.booking.rack)],
        earlier=first - timedelta(span),
        later=later,
        next_start=min(next_start, LAST_MOMENT).astimezone(zone).date() if next_start else None,
    )
