"""The periods that a report can cover, and the steps that it shows them in."""

from typing import NamedTuple

from apps.errors import Invalid
from apps.reports.tiers import DAILY, DAY_S, FINE, HOUR_S, HOURLY, MINUTE_S, TOTAL, Tier


class Period(NamedTuple):
    name: str
    label: str
    tier: Tier
    step_s: int
    steps: int
    """The last is the one under way."""
    is_all_time: bool = False
    """Its totals reach back further than its steps."""

    def first_step_s(self, now_s: int) -> int:
        return now_s - now_s % self.step_s - (self.steps - 1) * self.step_s

    def totals_from(self, now_s: int) -> tuple[Tier, int]:
        return (TOTAL, 0) if self.is_all_time else (self.tier, self.first_step_s(now_s))


PERIODS = [
    Period("day", "24 hours", FINE, 30 * MINUTE_S, 48),
    Period("week", "7 days", HOURLY, 2 * HOUR_S, 84),
    Period("month", "30 days", DAILY, DAY_S, 30),
    Period("year", "52 weeks", DAILY, 7 * DAY_S, 52),
    Period("all", "All time", DAILY, 7 * DAY_S, 52, is_all_time=True),
]


def period_named(name: str | None) -> Period:
    for period in PERIODS:
        if period.name == (name or "week"):
            return period
    raise Invalid("period", f"must be one of {', '.join(period.name for period in PERIODS)}")
