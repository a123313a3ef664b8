"""Numbers that keep steered jobs in their cluster's order, and change only when that order does."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import pairwise


def renumber(order: Sequence[str], known: Mapping[str, float]) -> dict[str, float]:
    """Return rising numbers for `order`, keeping as many of the known ones as can be kept."""
    numbers: dict[str, float] = {}
    start, low = 0, None
    for place in [*_longest_rising(order, known), len(order)]:
        between, high = order[start:place], known[order[place]] if place < len(order) else None
        first = low if low is not None else 0 if high is None else high - len(between) - 1
        step = 1 if high is None else (high - first) / (len(between) + 1)
        numbers |= {uid: first + step * (index + 1) for index, uid in enumerate(between)}
        if high is not None:
            numbers[order[place]] = high
        start, low = place + 1, high
    if all(numbers[earlier] < numbers[later] for earlier, later in pairwise(order)):
        return numbers
    return {uid: float(place) for place, uid in enumerate(order)}  # A gap was halved too often.


def _longest_rising(order: Sequence[str], known: Mapping[str, float]) -> list[int]:
    """Return the places of the longest run of known numbers, not necessarily adjacent, that still rises."""
    ends: list[int] = []
    before: dict[int, int] = {}
    for place, uid in enumerate(order):
        if uid in known:
            length = bisect_left(ends, known[uid], key=lambda end: known[order[end]])
            before[place] = ends[length - 1] if length else -1
            ends[length : length + 1] = [place]
    run = ends[-1:]
    while run and before[run[-1]] >= 0:
        run.append(before[run[-1]])
    return run[::-1]
