"""Finds the ranks of a job that are much less active than the rest."""

from collections.abc import Sequence
from statistics import mean, median_high
from typing import NamedTuple

from apps.activity.chart import Point

POINTS = 3
"""A rank must lag in this many points in a row, so that one slow checkpoint does not name it."""
MOST_OF_MEDIAN = 0.7
LEAST_GAP_PERCENT = 20


class Lag(NamedTuple):
    ranks: list[int]
    """The least active first."""
    percent: float
    """The mean of those ranks."""
    usual_percent: float
    """What the median rank did meanwhile."""
    measured_s: int
    """How long the points that show it are."""


def lag(history: Sequence[Point]) -> Lag | None:
    """Return the ranks that lagged in each of the last points that were measured, if any did."""
    last = [point for point in history if point.percent is not None][-POINTS:]
    if len(last) < POINTS:
        return None
    medians = [median_high(it for it in point.ranks if it is not None) for point in last]
    lagging = {}
    for rank, percents in enumerate(zip(*(point.ranks for point in last), strict=True)):
        behind = [
            it for it, usual in zip(percents, medians, strict=True) if it is not None and _lags(it, usual)
        ]
        if len(behind) == POINTS:
            lagging[rank] = mean(behind)
    if not lagging:
        return None
    measured_s = sum(point.end_s - point.start_s for point in last)
    return Lag(sorted(lagging, key=lagging.__getitem__), mean(lagging.values()), mean(medians), measured_s)


def _lags(percent: int, usual: int) -> bool:
    return percent <= min(MOST_OF_MEDIAN * usual, usual - LEAST_GAP_PERCENT)
