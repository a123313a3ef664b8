"""The resolutions of history. All are written at once, so thinning it only deletes the finer rows."""

from collections.abc import Iterator
from typing import NamedTuple

MINUTE_S = 60
HOUR_S = 60 * MINUTE_S
DAY_S = 24 * HOUR_S


class Tier(NamedTuple):
    length_s: int
    kept_s: int

    def start_of(self, time_s: int) -> int:
        return time_s - time_s % self.length_s

    def oldest_s(self, now_s: int) -> int:
        return self.start_of(max(0, now_s - self.kept_s))

    def cut(self, from_s: int, to_s: int, now_s: int) -> Iterator[tuple[int, int]]:
        """Split a period into this tier's kept intervals, and yield each one's start and seconds covered."""
        from_s = max(from_s, self.oldest_s(now_s))
        if from_s < to_s:
            for start_s in range(self.start_of(from_s), to_s, self.length_s):
                yield start_s, min(to_s, start_s + self.length_s) - max(from_s, start_s)


FINE = Tier(10 * MINUTE_S, kept_s=DAY_S)
HOURLY = Tier(HOUR_S, kept_s=7 * DAY_S)
DAILY = Tier(DAY_S, kept_s=371 * DAY_S)
TOTAL = Tier(2**40, kept_s=2**40)
"""One interval that holds all of time."""
TIERS = (FINE, HOURLY, DAILY, TOTAL)
