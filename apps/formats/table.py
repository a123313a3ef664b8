"""Delimited text as people save it: any usual delimiter, a title, comments, blank rows, other headings.

table = Table(decode(data), {"node": ["node", "host name"], "gpus": ["gpus"]}, required=[["node"]])
for row in table:
    print(row.line, row.text("node"), row.optional("gpus", whole_number))
"""

import csv
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

from apps.formats.cells import whole_number, yes_or_no
from apps.formats.errors import FormatError
from apps.formats.text import error_at, excerpt
from apps.words import count

T = TypeVar("T")

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 200
MAX_LINES = 2_000_000
MAX_LINE_CHARACTERS = 100_000
MAX_COLUMNS = 1_000
SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|NULL|NUM|DIV/0|SPILL)!)")

_COMMENT_MARKS = ("#", "//")
_LINE = re.compile(r"^.*", re.MULTILINE)
_NOT_IN_KEYS = re.compile(r"[\W_]+")
# What blank rows are made of, and the rule under a header.
_FILLER = DELIMITERS + ' \xa0"-=+:'


class NoHeader(FormatError):
    """No line names the required columns, so the text may be of another format."""

    def __init__(self, message: str, found: Collection[str]) -> None:
        super().__init__(message)
        self.found = found
        """The columns of the line that came nearest."""


def heading_key(heading: str) -> str:
    """`Run time`, `run_time` and `RunTime` are one heading."""
    return _NOT_IN_KEYS.sub("", heading).casefold()


@dataclass(slots=True)
class Row:
    line: int
    _cells: list[str]
    _table: "Table"

    def get(self, column: str) -> str:
        """Empty where the cell is, or where the table has no such column."""
        position = self._table.positions.get(column)
        return "" if position is None else self._cells[position].strip()

    def required(self, column: str, parse: Callable[[str], T]) -> T:
        """`parse` raises `ValueError` with the rest of a sentence about the cell: "is not a date"."""
        if not (cell := self.get(column)):
            raise self.error(column, "the cell is empty")
        try:
            return parse(cell)
        except ValueError as cause:
            raise self.error(column, f"{excerpt(cell)} {cause}") from None

    def optional(self, column: str, parse: Callable[[str], T]) -> T | None:
        return self.required(column, parse) if self.get(column) else None

    def text(self, column: str) -> str:
        return self.required(column, str)

    def integer(self, column: str) -> int:
        return self.required(column, whole_number)

    def flag(self, column: str) -> bool:
        return self.required(column, yes_or_no)

    def error(self, column: str, cause: str) -> FormatError:
        heading = self._table.heading(column) if column in self._table else column
        return FormatError(f"line {self.line}, column {excerpt(heading)}: {cause}")


@dataclass(frozen=True, slots=True)
class _Header:
    line: int
    delimiter: str
    headings: list[str]
    positions: dict[str, int]


class Table:
    """Rows are read on demand, and can be read again.

    `columns` gives each column the headings that it goes by, best first; other headings are ignored.
    The header is the first line with a column from each group of `required`.
    `free_text` lists the headings under which a program prints the delimiter without quotes.
    """

    def __init__(
        self,
        text: str,
        columns: Mapping[str, Sequence[str]],
        *,
        required: Sequence[Sequence[str]],
        free_text: Collection[str] = (),
    ) -> None:
        self._text = text
        if text.count("\n") > MAX_LINES:
            raise FormatError(f"the file has more than {MAX_LINES:,} lines")
        header = _find_header(text, columns, required)
        if len(header.headings) > MAX_COLUMNS:
            raise error_at(header.line, f"the header has more than {MAX_COLUMNS:,} columns")
        self.header_line = header.line
        self.delimiter = header.delimiter
        self.headings = header.headings
        self.positions = header.positions
        self.commented_rows = 0
        """How many comments, in the last full reading, had as many cells as a row."""
        keys = [heading_key(heading) for heading in self.headings]
        for position in self.positions.values():
            if keys.count(keys[position]) > 1:
                raise error_at(header.line, f"two columns are headed {excerpt(self.headings[position])}")
        self._overflow = self._overflow_position(keys, {heading_key(heading) for heading in free_text})

    def __contains__(self, column: str) -> bool:
        return column in self.positions

    def heading(self, column: str) -> str:
        """As the file spells it."""
        return self.headings[self.positions[column]].strip()

    def __iter__(self) -> Iterator[Row]:
        delimiter, width = self.delimiter, len(self.headings)
        lines = islice(_lines(self._text), self.header_line, None)
        commented_rows = 0
        for number, line in lines:
            if not line.strip(_FILLER):
                continue
            if line.lstrip(" ").startswith(_COMMENT_MARKS) and not SPREADSHEET_ERROR.match(line):
                commented_rows += line.count(delimiter) == width - 1
                continue
            cells = self._unquote(number, line, lines) if '"' in line else line.split(delimiter)
            if len(cells) != width:
                cells = self._fit(number, cells)
            if cells != self.headings:  # Files that were joined together repeat the header.
                yield Row(number, cells, self)
        self.commented_rows = commented_rows

    def _overflow_position(self, keys: list[str], free_keys: set[str]) -> int | None:
        """Where surplus cells belong. None if that would be a guess: a wanted column is amid free text."""
        free = [position for position, key in enumerate(keys) if key in free_keys]
        if free and not any(free[0] < position <= free[-1] for position in self.positions.values()):
            return free[0]
        return None

    def _unquote(self, number: int, line: str, rest: Iterator[tuple[int, str]]) -> list[str]:
        # Programs that print pipes quote nothing, so there a quote may be plain text, and never spans lines.
        if self.delimiter == "|":
            cells = _split(line, "|")
            return cells if len(cells) == len(self.headings) else line.split("|")
        source = chain([line], ("\n" + more for _, more in rest))
        try:
            return next(csv.reader(source, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            if line.count('"') % 2:
                raise error_at(number, "a quote is not closed") from None
            return _split(line, self.delimiter)  # Spaces after a closing quote, most often.

    def _fit(self, number: int, cells: list[str]) -> list[str]:
        width = len(self.headings)
        surplus = len(cells) - width
        # People and spreadsheets leave off empty cells at the end. A short row of pipes was cut off.
        if surplus < 0 and self.delimiter != "|":
            return cells + [""] * -surplus
        if surplus > 0 and self._overflow is not None:
            start, end = self._overflow, self._overflow + surplus + 1
            return [*cells[:start], self.delimiter.join(cells[start:end]), *cells[end:]]
        if surplus > 0 and self.delimiter != "|" and not "".join(cells[width:]).strip():
            return cells[:width]
        cause = (
            f"the row has {count(len(cells), 'cell')}, but the header on line {self.header_line} has {width}"
        )
        hint = f"; does a cell hold {self.delimiter!r} without quotes?" if surplus > 0 else ""
        raise error_at(number, cause + hint)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(_LINE.finditer(text), 1):
        if line.end() - line.start() > MAX_LINE_CHARACTERS:
            raise error_at(number, f"the line is longer than {MAX_LINE_CHARACTERS:,} characters")
        yield number, line[0]


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _find_header(
    text: str, columns: Mapping[str, Sequence[str]], required: Sequence[Sequence[str]]
) -> _Header:
    keys_of = {column: [heading_key(alias) for alias in aliases] for column, aliases in columns.items()}
    lines = [(number, line) for number, line in islice(_lines(text), HEADER_WITHIN_LINES) if line.strip()]
    # Some programs print the header as a comment, but a comment may also just describe the real one.
    lines.sort(key=lambda numbered: numbered[1].lstrip().startswith(_COMMENT_MARKS))
    nearest = _Header(0, "", [], {})
    for number, line in lines:
        readings = (_as_header(number, line, delimiter, keys_of) for delimiter in DELIMITERS)
        header = max(readings, key=lambda reading: len(reading.positions))
        if all(header.positions.keys() & group for group in required):
            return header
        if len(header.positions) > len(nearest.positions):
            nearest = header
    missing = "; ".join(" or ".join(group) for group in required if not nearest.positions.keys() & group)
    if nearest.positions:
        raise NoHeader(f"line {nearest.line}: the header has no column for {missing}", nearest.positions)
    raise NoHeader(f"there is no header row with columns for {missing}", ())


def _as_header(number: int, line: str, delimiter: str, keys_of: Mapping[str, list[str]]) -> _Header:
    headings = _split(line, delimiter)
    position_of = {heading_key(heading): position for position, heading in enumerate(headings)}
    positions = {}
    for column, keys in keys_of.items():
        if key := next((key for key in keys if key in position_of), None):
            positions[column] = position_of[key]
    return _Header(number, delimiter, headings, positions)
