"""Ages and waits that stay safe when the wall clock steps, here or on another host.

A stored moment can only be a wall-clock time. Where that clock is in doubt, a process notes when it first met
the moment, and counts from then by the monotonic clock. Moments here are seconds since the epoch.
"""

import time
from collections import OrderedDict
from dataclasses import dataclass, field
from math import inf

SLACK_S = 5
"""Clocks that differ by less than this count as agreeing."""
DOUBT_S = 3600
"""For this long after a step, other hosts may have yet to follow."""
MOST_REMEMBERED = 10_000


@dataclass(slots=True)
class _Seen:
    offset_s: float | None = None
    """The wall clock less the monotonic one. None unless this process watches."""
    stepped_s: float = -inf
    waits: OrderedDict[float, float] = field(default_factory=OrderedDict)
    readings: OrderedDict[float, float] = field(default_factory=OrderedDict)
    """Both give, for a moment in doubt, the monotonic time that stands in for it."""


_seen = _Seen()


def watch() -> None:
    """Begin to watch for steps, or look again. Servers do; a simulation's clock may jump unwatched."""
    offset_s = time.time() - (now_s := time.monotonic())
    if _seen.offset_s is not None and abs(offset_s - _seen.offset_s) > SLACK_S:
        _seen.stepped_s = now_s
    _seen.offset_s = offset_s


def stepped_s() -> float:
    """Return the monotonic time of the last step. Whatever was worked out before it may be out of date."""
    if _seen.offset_s is not None:
        watch()
    return _seen.stepped_s


def offset_s() -> float | None:
    """Return the wall clock less the monotonic one, or None unless this process watches."""
    stepped_s()
    return _seen.offset_s


def waited_s(since_s: float) -> float:
    """Return the least time that has passed since a moment, for a wait whose end may harm a job.

    A wait that was under way when the clock stepped begins again.
    """
    wall_s = time.time() - since_s
    if wall_s < -SLACK_S or since_s in _seen.waits or stepped_s() > time.monotonic() - DOUBT_S:
        return _count(_seen.waits, since_s, from_s=0)
    return max(wall_s, 0)


def wait_began_s(since_s: float) -> float:
    """Return the moment from which `waited_s` counts. It is `since_s` unless a clock has stepped."""
    counted_s = time.time() - waited_s(since_s)
    return counted_s if abs(counted_s - since_s) > SLACK_S else since_s


def age_s(moment_s: float) -> float:
    """Return the age of a reading that must be fresh to be trusted. It is never negative.

    One from the future counts as that much old, and goes on ageing while the clock catches up with it.
    """
    wall_s = time.time() - moment_s
    if wall_s < -SLACK_S or moment_s in _seen.readings:
        return _count(_seen.readings, moment_s, from_s=-wall_s)
    return max(wall_s, 0)


def _count(met: OrderedDict[float, float], moment_s: float, from_s: float) -> float:
    """Return `from_s` for a moment that is new to `met`, and count up from there on later calls."""
    if len(met) > MOST_REMEMBERED:
        met.popitem(last=False)
    now_s = time.monotonic()
    return now_s - met.setdefault(moment_s, now_s - from_s)
