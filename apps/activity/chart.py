"""A job's activity over time, by rank, in bounded space. As the job ages, its points grow wider."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field

FIRST_STEP_S = 120
MOST_POINTS = 120
UNKNOWN = 255
HEADER = struct.Struct("<qII")


@dataclass(frozen=True, slots=True)
class Point:
    start_s: int
    end_s: int
    ranks: list[int | None]
    """Each rank's mean activity in percent, or None where it was not measured."""

    @property
    def percent(self) -> float | None:
        """The mean of the ranks that were measured."""
        known = [percent for percent in self.ranks if percent is not None]
        return sum(known) / len(known) if known else None


@dataclass(slots=True)
class Chart:
    first_s: int
    step_s: int = FIRST_STEP_S
    ranks: int = 0
    closed: bytes = b""
    """A byte for each rank of each point but the last."""
    sums: list[int] = field(default_factory=list)
    """The last point so far: each rank's percent-seconds, and in `seconds` how long it was measured."""
    seconds: list[int] = field(default_factory=list)

    @classmethod
    def unpack(cls, packed: bytes) -> Chart:
        first_s, step_s, ranks = HEADER.unpack_from(packed)
        last = struct.unpack_from(f"<{2 * ranks}I", packed, HEADER.size)
        closed = bytes(packed[HEADER.size + 8 * ranks :])
        return cls(first_s, step_s, ranks, closed, list(last[:ranks]), list(last[ranks:]))

    def pack(self) -> bytes:
        last = struct.pack(f"<{2 * self.ranks}I", *self.sums, *self.seconds)
        return HEADER.pack(self.first_s, self.step_s, self.ranks) + last + self.closed

    def points(self) -> list[Point]:
        rows = [*self._rows(), self._last_row()]
        starts = range(self.first_s, self.first_s + len(rows) * self.step_s, self.step_s)
        return [
            Point(start_s, start_s + self.step_s, [None if level == UNKNOWN else level for level in row])
            for start_s, row in zip(starts, rows, strict=True)
        ]

    def add(self, start_s: int, end_s: int, percents: Sequence[float | None]) -> None:
        """Add each rank's mean for a period that follows those added before."""
        self._widen(len(percents))
        while end_s > self.first_s + MOST_POINTS * self.step_s:
            self._halve()
        while start_s < end_s:
            last_ends_s = self.first_s + (len(self.closed) // self.ranks + 1) * self.step_s
            if start_s >= last_ends_s:
                self.closed += self._last_row()
                self.sums, self.seconds = [0] * self.ranks, [0] * self.ranks
                continue
            part_s = min(end_s, last_ends_s) - start_s
            for rank, percent in enumerate(percents):
                if percent is not None:
                    self.sums[rank] += round(percent * part_s)
                    self.seconds[rank] += part_s
            start_s += part_s

    def _rows(self) -> list[bytes]:
        return [self.closed[at : at + self.ranks] for at in range(0, len(self.closed), self.ranks or 1)]

    def _last_row(self) -> bytes:
        totals = zip(self.sums, self.seconds, strict=True)
        return bytes(round(total / seconds) if seconds else UNKNOWN for total, seconds in totals)

    def _widen(self, ranks: int) -> None:
        if (more := ranks - self.ranks) > 0:
            self.closed = b"".join(row + bytes([UNKNOWN]) * more for row in self._rows())
            self.sums += [0] * more
            self.seconds += [0] * more
            self.ranks = ranks

    def _halve(self) -> None:
        """Merge the points in pairs."""
        rows = self._rows()
        if len(rows) % 2:
            for rank, level in enumerate(rows.pop()):
                if level != UNKNOWN:
                    self.sums[rank] += level * self.step_s
                    self.seconds[rank] += self.step_s
        self.closed = bytes(map(_merged, b"".join(rows[::2]), b"".join(rows[1::2])))
        self.step_s *= 2


def _merged(one: int, other: int) -> int:
    return min(one, other) if UNKNOWN in (one, other) else round((one + other) / 2)
