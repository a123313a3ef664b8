"""The periods that a report can cover, and the steps that it shows them in."""

from calendar import timegm
from datetime import date, timedelta
from typing import NamedTuple

from django.utils import timezone

from apps.errors import Invalid
from apps.reports.tiers import DAILY, DAY_S, FINE, HOUR_S, HOURLY, MINUTE_S, TOTAL, Tier

DATES = "dates"
LABELS = {
    "day": "24 hours",
    "week": "7 days",
    "month": "30 days",
    "year": "52 weeks",
    "all": "All time",
    "last-week": "Last week",
    "last-month": "Last month",
}
MOST_STEPS = 93
RESOLUTIONS = [(FINE, 30 * MINUTE_S), (HOURLY, 2 * HOUR_S), (DAILY, DAY_S), (DAILY, 7 * DAY_S)]
"""Each is a tier and a step to show it in, the finest first."""


class Period(NamedTuple):
    name: str
    tier: Tier
    step_s: int
    steps: int = 0
    """How many lead up to the latest sample, if the period has no dates. The last is the one under way."""
    days_s: range | None = None
    """The seconds that its dates cover."""

    @property
    def is_all_time(self) -> bool:
        """Return whether its totals reach back further than its steps."""
        return self.name == "all"

    def first_step_s(self, now_s: int) -> int:
        if self.days_s is not None:
            return self.days_s.start
        return now_s - now_s % self.step_s - (self.steps - 1) * self.step_s

    def end_s(self, now_s: int) -> int:
        return now_s if self.days_s is None else min(now_s, self.days_s.stop)

    def totals_from(self, now_s: int) -> tuple[Tier, int]:
        return (TOTAL, 0) if self.is_all_time else (self.tier, self.first_step_s(now_s))


PERIODS = [
    Period("day", FINE, 30 * MINUTE_S, 48),
    Period("week", HOURLY, 2 * HOUR_S, 84),
    Period("month", DAILY, DAY_S, 30),
    Period("year", DAILY, 7 * DAY_S, 52),
    Period("all", DAILY, 7 * DAY_S, 52),
]


def period_named(name: str | None) -> Period:
    today = timezone.now().date()
    if name == "last-week":
        sunday = today - timedelta(days=today.isoweekday())
        return _days(name, sunday - timedelta(days=6), sunday)
    if name == "last-month":
        last = today - timedelta(days=today.day)
        return _days(name, last.replace(day=1), last)
    for period in PERIODS:
        if period.name == (name or "week"):
            return period
    raise Invalid("period", f"must be one of {', '.join(LABELS)}")


def period_asked(name: str | None, first_day: date | None, last_day: date | None) -> Period:
    """Return the period of whole UTC days from the first to the last, or without dates the named one."""
    if first_day is None:
        if last_day is not None:
            raise Invalid("first_day", "is needed as well as the last day")
        return period_named(name)
    if last_day is not None and last_day < first_day:
        raise Invalid("last_day", "is before the first day")
    return _days(DATES, first_day, last_day or date.max)


def _days(name: str, first: date, last: date) -> Period:
    """Return the part of these days that can be in history, at the finest resolution that is kept for it."""
    now_s = int(timezone.now().timestamp())
    days_s = range(
        max(timegm(first.timetuple()), DAILY.oldest_s(now_s)),
        min(timegm(last.timetuple()), DAILY.start_of(now_s)) + DAY_S,
    )
    return next(
        Period(name, tier, step_s, days_s=days_s)
        for tier, step_s in RESOLUTIONS
        if tier.oldest_s(now_s) <= days_s.start and len(days_s) <= MOST_STEPS * step_s
    )
