"""Histograms of waits, which add up across intervals and need no job to be kept."""

from collections.abc import Mapping
from itertools import accumulate
from math import log

SIZES = {
    1: "1 node or less",
    2: "2 to 7 nodes",
    8: "8 to 15 nodes",
    16: "16 to 31 nodes",
    32: "32 nodes or more",
}
BAR_RATIO = 1.1


def size_of(nodes: int) -> int:
    return max(least for least in SIZES if least <= nodes)


def rounded_s(wait_s: float) -> int:
    """Round a wait to its histogram bar: to within 5%, and then to a whole second."""
    return round(BAR_RATIO ** round(log(wait_s, BAR_RATIO))) if wait_s >= 1 else 0


def percentile_s(jobs_by_wait_s: Mapping[int, int], percent: int) -> int:
    """The shortest wait that this share of the jobs did not exceed."""
    waits_s = sorted(jobs_by_wait_s)
    so_far = list(accumulate(jobs_by_wait_s[wait_s] for wait_s in waits_s))
    return next(s for s, jobs in zip(waits_s, so_far, strict=True) if 100 * jobs >= percent * so_far[-1])
