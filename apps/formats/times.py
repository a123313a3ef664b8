"""Reads durations and moments. Each `ValueError` ends a sentence that begins with the cell."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from dateutil.parser import parse

from apps.formats.cells import number

_UNITS = {1: "s sec second", 60: "m min minute", 3_600: "h hr hour", 86_400: "d day"}
UNITS_S = {name: unit_s for unit_s, names in _UNITS.items() for name in names.split()}
UNITS_S |= {f"{name}s": unit_s for name, unit_s in UNITS_S.items() if len(name) > 1}
_STOPWATCH = re.compile(r"(?:(\d{1,6})(?:-| days?,? ))?(\d{1,7}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_AMOUNT = re.compile(rf"(\d{{1,12}}(?:\.\d+)?) ?({'|'.join(UNITS_S)})(?![a-z]) ?")
_NUMERIC = re.compile(r"-?\d[\d,' ’\xa0\u202f]*(?:\.\d+)?|\d{1,3}(?:\.\d{3})+(?:,\d+)?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)[ ./-]+(\d\d?)[ ./-]+(\d{4}|\d\d)(?![\d:])")
_MISLEADS_DATEUTIL = re.compile(r"(?:UTC|GMT) ?(?=[+-])|\.(?=M\b)|^\d{6}\b")  # UTC+2, P.M. and 250304.
_MILLISECONDS_FROM = 10**11  # As seconds this is the year 5138; as milliseconds, 1973.


def duration_s(cell: str, unit_s: int = 1, *, point_is_decimal: bool = False) -> int:
    """Read `1-02:03:04`, `2:03:04`, `1h30m`, `PT90M` or a number of `unit_s` as seconds."""
    if watch := _STOPWATCH.fullmatch(text := cell.casefold()):
        seconds = sum(float(n or 0) * UNITS_S[unit] for n, unit in zip(watch.groups(), "dhms", strict=True))
    elif text.count(":") == 1:
        raise ValueError("could be hours and minutes, or minutes and seconds; write it as H:MM:SS")
    elif _NUMERIC.fullmatch(text) or re.fullmatch(r"[\d.,]+e[+-]?\d+", text):
        seconds = number(text, point_is_decimal=point_is_decimal) * unit_s
    elif (amounts := re.sub(r"^p(\d+d)?(?:t|$)", r"\1", text)) and not _AMOUNT.sub("", amounts):
        seconds = sum(float(amount) * UNITS_S[unit] for amount, unit in _AMOUNT.findall(amounts))
    else:
        raise ValueError("is not a duration such as 5400, 1:30:00 or 90m")
    if seconds > 100 * 365 * 86_400:
        raise ValueError("is longer than a century")
    return max(1, round(seconds)) if seconds else 0


@dataclass
class Clock:
    """Reads one file's moments as seconds, and refuses a mix of numbers, local dates and zoned dates."""

    PLAIN, LOCAL, ZONED = "a number", "a date with no time zone", "a date with a time zone"
    day_first: bool | None
    all_moments: Iterable[str] = ()  # Read only if a date leaves the order of day and month open.
    point_is_decimal: bool = False
    kind: str | None = None

    def seconds(self, cell: str, unit_s: int = 1) -> int:
        if _NUMERIC.fullmatch(cell) and not (cell.isdigit() and len(cell) == len("20250331140000")):
            value = number(cell, point_is_decimal=self.point_is_decimal) * unit_s
            kind, seconds = self.PLAIN, value / 1000 if value >= _MILLISECONDS_FROM else value
        else:
            moment = self._date(cell)
            kind = self.ZONED if moment.tzinfo else self.LOCAL
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if self.kind not in (None, kind):
            raise ValueError(f"is {kind}, but an earlier time is {self.kind}")
        self.kind = kind
        return int(seconds)

    def _date(self, cell: str) -> datetime:
        text = _MISLEADS_DATEUTIL.sub("", _YEAR_LAST.sub(self._year_first, cell.upper()))
        with suppress(ValueError):  # It would take the ninth digit of 20250331140000 for the T.
            return datetime.fromisoformat(f"{text[:8]}T{text[8:]}" if text.isdigit() else text)
        # dateutil fills gaps, and knows no zone such as CST. Two fillings agree only if nothing was missing.
        with suppress(ValueError, ArithmeticError):
            if len(cell) <= 64 and (moment := _parse_filling(text, 1)) == _parse_filling(text, 2):
                return moment
        raise ValueError("is not a time such as 2025-03-31T14:00:00, or a number of seconds")

    def _year_first(self, date: re.Match[str]) -> str:
        if self.day_first is None and date[1] != date[2]:
            dates = filter(None, map(_YEAR_LAST.search, self.all_moments))
            if not (telling := next((it for it in dates if max(int(it[1]), int(it[2])) > 12), None)):
                raise ValueError("could have the day or the month first; pass --day-first or --month-first")
            self.day_first = int(telling[1]) > 12
        day, month = map(int, date.group(1, 2) if self.day_first else date.group(2, 1))
        if month > 12:
            raise ValueError(f"is not a date: it would be day {day} of month {month}")
        return f"{f'20{date[3]}'[-4:]}-{month:02}-{day:02}"


def _parse_filling(text: str, n: int) -> datetime:
    return parse(text, default=datetime(n, n, n), tzinfos=lambda zone, s: n if zone and s is None else s)  # noqa: DTZ001
