"""Durations and moments as tables spell them. Each `ValueError` ends a sentence that begins with the cell."""

import calendar
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from apps.formats.cells import SCIENTIFIC, number

MAX_DURATION_S = 100 * 365 * 86_400
UNITS_S = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3_600),
    **dict.fromkeys(["d", "day", "days"], 86_400),
}

_STOPWATCH = re.compile(
    r"(?:([0-9]{1,6})(?:-| days?,? ))?([0-9]{1,7}):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)"
)
_AMOUNT = re.compile(r"([0-9]{1,12}(?:\.[0-9]+)?) ?([a-z]+) ?")
_NUMERIC = re.compile(r"-?[0-9][0-9,' ’\xa0\u202f]*(?:\.[0-9]+)?|[0-9]{1,3}(?:\.[0-9]{3})+(?:,[0-9]+)?")
_TIME_OF_DAY = re.compile(
    r"(?<![0-9])(?:t|at )?([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,][0-9]+)?)?(?: ?([ap])\.?m\.?)?"
    r"(?: ?(z|utc|gmt))?(?: ?([+-])([01][0-9]):?([0-5][0-9])?)?"
)
_DATE_PARTS = re.compile(r"([0-9]+)(?:st|nd|rd|th)?|([^\W\d_]+)")
_YEAR_LAST = re.compile(r"([0-9]{1,2})[./-]([0-9]{1,2})[./-](?:[0-9]{2}){1,2}(?![0-9])")
_ENGLISH_MONTHS = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: n for n, name in enumerate(_ENGLISH_MONTHS.split(), 1) for end in (3, 4, None)}
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_NOT_A_DATE = "is not a time such as 2025-03-31T14:00:00, or a number of seconds"
_MAX_MOMENT_CHARACTERS = 64
# As seconds this is the year 5138; as milliseconds, 1973.
_MILLISECONDS_FROM = 10**11


def duration_s(cell: str, unit_s: int = 1, *, point_is_decimal: bool = False) -> int:
    """`1-02:03:04`, `2:03:04`, `1h30m`, `PT90M`, or a number of `unit_s`."""
    text = cell.casefold()
    if watch := _STOPWATCH.fullmatch(text):
        days, hours, minutes, rest = (float(part or 0) for part in watch.groups())
        seconds = ((days * 24 + hours) * 60 + minutes) * 60 + rest
    elif text.count(":") == 1:
        raise ValueError("could be hours and minutes, or minutes and seconds; write it as H:MM:SS")
    elif _NUMERIC.fullmatch(text) or SCIENTIFIC.fullmatch(text):
        seconds = number(text, point_is_decimal=point_is_decimal) * unit_s
    else:
        seconds = _sum_of_amounts(text)
    if seconds > MAX_DURATION_S:
        raise ValueError("is longer than a century")
    return max(1, round(seconds)) if seconds else 0


def _sum_of_amounts(text: str) -> float:
    if iso := re.fullmatch(r"p([0-9]+d)?(?:t(.+))?", text):
        text = "".join(iso.groups(""))
    amounts = _AMOUNT.findall(text)
    if not amounts or _AMOUNT.sub("", text) or any(unit not in UNITS_S for _, unit in amounts):
        raise ValueError("is not a duration such as 5400, 1:30:00 or 90m")
    return sum(float(amount) * UNITS_S[unit] for amount, unit in amounts)


class Clock:
    """Reads the moments of one file as seconds, and holds them to one way of counting.

    `all_moments` is called only if a date leaves the order of day and month open.
    """

    PLAIN, LOCAL, ZONED = "a number", "a date with no time zone", "a date with a time zone"

    def __init__(
        self,
        day_first: bool | None,
        all_moments: Callable[[], Iterable[str]] = tuple,
        *,
        point_is_decimal: bool = False,
    ) -> None:
        self.day_first = day_first
        self.kind: str | None = None
        self._all_moments = all_moments
        self._point_is_decimal = point_is_decimal

    def seconds(self, cell: str, unit_s: int = 1) -> int:
        if len(cell) > _MAX_MOMENT_CHARACTERS:
            raise ValueError(_NOT_A_DATE)
        if len(cell) == len("20250331140000") and cell.isdigit():
            cell = f"{cell[:8]}T{cell[8:]}"
        # Not 1.74E+09: a spreadsheet that shows an epoch so has lost the weeks.
        if _NUMERIC.fullmatch(cell):
            value = number(cell, point_is_decimal=self._point_is_decimal) * unit_s
            kind, seconds = self.PLAIN, int(value / 1000 if value >= _MILLISECONDS_FROM else value)
        else:
            kind, seconds = self._date(cell)
        if self.kind not in (None, kind):
            raise ValueError(f"is {kind}, but an earlier time is {self.kind}")
        self.kind = kind
        return seconds

    def _date(self, cell: str) -> tuple[str, int]:
        try:
            moment = datetime.fromisoformat(cell)
        except ValueError:
            return self._spelled_date(cell.casefold().replace("\u202f", " "))
        if moment.tzinfo:
            return self.ZONED, int(moment.timestamp())
        return self.LOCAL, int(moment.replace(tzinfo=UTC).timestamp())

    def _spelled_date(self, text: str) -> tuple[str, int]:
        kind, seconds = self.LOCAL, 0
        if time := _TIME_OF_DAY.search(text):
            text = f"{text[: time.start()]} {text[time.end() :]}"
            hour, minute, second = int(time[1]), int(time[2]), int(time[3] or 0)
            if hour > (12 if time[4] else 23) or minute > 59 or second > 59:
                raise ValueError("has a time of day that does not exist")
            if time[4]:
                hour = hour % 12 + (12 if time[4] == "p" else 0)
            offset_s = int(time[7] or 0) * 3_600 + int(time[8] or 0) * 60
            seconds = hour * 3_600 + minute * 60 + second + (offset_s if time[6] == "-" else -offset_s)
            kind = self.ZONED if time[5] or time[6] else self.LOCAL
        year, month, day = self._year_month_day(text)
        if not (year and 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]):
            raise ValueError(f"is not a date: it would be day {day} of month {month}")
        return kind, calendar.timegm((year, month, day, 0, 0, seconds))

    def _year_month_day(self, text: str) -> tuple[int, int, int]:
        parts = _DATE_PARTS.findall(text)
        numbers = [digits for digits, _ in parts if digits]
        words = [word for _, word in parts if word and not word.startswith(_WEEKDAYS)]
        match numbers, words:
            case [year, month, day], [] if len(year) == 4:
                return int(year), int(month), int(day)
            case [first, second, year], [] if _YEAR_LAST.match(text):
                is_day_first = first == second or self._is_day_first()
                day, month = (first, second) if is_day_first else (second, first)
                return _full_year(year), int(month), int(day)
            case [year, day], [name] if name in _MONTHS and len(year) == 4:
                return int(year), _MONTHS[name], int(day)
            case [day, year], [name] if name in _MONTHS and len(year) in (2, 4):
                return _full_year(year), _MONTHS[name], int(day)
        raise ValueError(_NOT_A_DATE)

    def _is_day_first(self) -> bool:
        if self.day_first is None:
            for date in filter(None, map(_YEAR_LAST.match, self._all_moments())):
                if max(int(date[1]), int(date[2])) > 12:
                    self.day_first = int(date[1]) > 12
                    return self.day_first
            raise ValueError(
                "could have the day or the month first; say which with --day-first or --month-first"
            )
        return self.day_first


def _full_year(year: str) -> int:
    return int(year) + (2000 if len(year) == 2 else 0)
