"""Reads delimited text as people save it: any usual delimiter, a title, comments and blank rows."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import TypeVar

from apps.formats.errors import FormatError
from apps.formats.text import error_at, excerpt
from apps.words import count

T = TypeVar("T")
Columns = dict[str, list[str]]  # The headings that each goes by, best first.
DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES, MAX_LINES, MAX_LINE_CHARACTERS, MAX_COLUMNS = 200, 2_000_000, 100_000, 1_000
SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|NULL|NUM|DIV/0|SPILL)!)")
_COMMENT = re.compile(rf"(?!{SPREADSHEET_ERROR.pattern}) *(?:#|//)")
_FILLER = DELIMITERS + ' \xa0"-=+:'  # What blank rows are made of, and the rule under a header.


class NoHeader(FormatError):
    """No line names any of the columns, so the text may be of another format."""


def heading_key(heading: str) -> str:
    """Return the one spelling that `Run time`, `run_time` and `RunTime` share."""
    return re.sub(r"[\W_]+", "", heading).casefold()


@dataclass(slots=True)
class Row:
    line: int
    cells: list[str]
    table: "Table"

    def get(self, column: str) -> str:
        return self.cells[self.table.positions[column]].strip() if column in self.table.positions else ""

    def required(self, column: str, parse: Callable[[str], T]) -> T:
        """Parse the cell. `parse` raises `ValueError` with the rest of a sentence: "is not a date"."""
        if not (cell := self.get(column)):
            raise self.error(column, "the cell is empty")
        try:
            return parse(cell)
        except ValueError as cause:
            raise self.error(column, f"{excerpt(cell)} {cause}") from None

    def error(self, column: str, cause: str) -> FormatError:
        return FormatError(f"line {self.line}, column {excerpt(self.table.heading_of[column])}: {cause}")


class Table:
    """The rows under the first line that has a column from each group of `required`.

    With `bare_delimiter`, that text parts the cells in place of the usual marks, and nothing is quoted.
    """

    def __init__(
        self,
        text: str,
        columns: Columns,
        required: list[list[str]],
        free_text: Collection[str] = (),
        bare_delimiter: str = "",
    ) -> None:
        self._bare_delimiter = bare_delimiter
        if text.count("\n") > MAX_LINES:
            raise FormatError(f"the file has more than {MAX_LINES:,} lines")
        self._text, self.commented_lines = text, set[int]()  # Comments that have as many cells as a row.
        self._find_header({name: [*map(heading_key, names)] for name, names in columns.items()}, required)
        if len(self.headings) > MAX_COLUMNS:
            raise error_at(self.header_line, f"the header has more than {MAX_COLUMNS:,} columns")
        self.heading_of = {column: self.headings[at].strip() for column, at in self.positions.items()}
        keys = [heading_key(heading) for heading in self.headings]
        if twice := [name for name in self.heading_of.values() if keys.count(heading_key(name)) > 1]:
            raise error_at(self.header_line, f"two columns are headed {excerpt(twice[0])}")
        free = [at for at, key in enumerate(keys) if key in map(heading_key, free_text)]
        # Free text may hold bare delimiters, so surplus cells are its own, unless a wanted column is amid it.
        is_clear = free and not any(free[0] < at <= free[-1] for at in self.positions.values())
        self._surplus_at = free[0] if is_clear else None

    @property
    def is_unquoted(self) -> bool:
        """Whether a program printed it, with pipes or a delimiter of its user's choice."""
        return self.delimiter in ("|", self._bare_delimiter)

    def __iter__(self) -> Iterator[Row]:
        for number, line in (lines := islice(self._lines(), self.header_line, None)):
            if _COMMENT.match(line):
                if line.count(self.delimiter) == len(self.headings) - 1:
                    self.commented_lines.add(number)
            # Files that were joined together repeat the header.
            elif line.strip(_FILLER) and (cells := self._cells(number, line, lines)) != self.headings:
                yield Row(number, cells, self)

    def _lines(self) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(re.finditer(r"(?m)^.*", self._text), 1):
            if line.end() - line.start() > MAX_LINE_CHARACTERS:
                raise error_at(number, f"the line is longer than {MAX_LINE_CHARACTERS:,} characters")
            yield number, line[0]

    def _find_header(self, keys_of: Columns, required: list[list[str]]) -> None:
        # Some programs print the header as a comment, but a comment may also just describe the real one.
        lines = sorted(islice(self._lines(), HEADER_WITHIN_LINES), key=lambda it: bool(_COMMENT.match(it[1])))
        misses, delimiters = [], [self._bare_delimiter] if self._bare_delimiter else list(DELIMITERS)
        for (self.header_line, line), self.delimiter in product(lines, delimiters):
            self.headings = self._split(line)
            at = {heading_key(heading): place for place, heading in enumerate(self.headings[:MAX_COLUMNS])}
            self.positions = {name: at[key] for name in keys_of for key in keys_of[name][::-1] if key in at}
            if not (missing := [group for group in required if not self.positions.keys() & group]):
                return
            misses.append((len(self.positions), self.header_line, "; ".join(map(" or ".join, missing))))
        found, number, wanted = max(misses, key=lambda miss: miss[0])
        if found:
            raise error_at(number, f"the header has no column for {wanted}")
        raise NoHeader(f"there is no header row with columns for {wanted}")

    def _split(self, line: str) -> list[str]:
        if self._bare_delimiter:
            return line.split(self.delimiter)
        return next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))

    def _split_quoted(self, number: int, line: str, rest: Iterator[tuple[int, str]]) -> list[str]:
        # Programs that print pipes quote nothing, so there a quote may be plain text, and never spans lines.
        is_piped = self.delimiter == "|"
        source = chain([line], () if is_piped else (f"\n{more}" for _, more in rest))
        try:
            cells = next(csv.reader(source, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        except csv.Error:  # Most often for spaces after a closing quote.
            if line.count('"') % 2 and not is_piped:
                raise error_at(number, "a quote is not closed") from None
            cells = self._split(line)
        return line.split("|") if is_piped and len(cells) != len(self.headings) else cells

    def _cells(self, number: int, line: str, rest: Iterator[tuple[int, str]]) -> list[str]:
        width = len(self.headings)
        cells = self._split(line) if self._bare_delimiter else self._split_quoted(number, line, rest)
        if (surplus := len(cells) - width) > 0 and (at := self._surplus_at) is not None:
            cells[at : at + surplus + 1] = [self.delimiter.join(cells[at : at + surplus + 1])]
        elif surplus and (self.is_unquoted or "".join(cells[width:]).strip()):
            hint = f"; does a cell hold {self.delimiter!r} without quotes?" if surplus > 0 else ""
            header = f"the header on line {self.header_line} has {width}"
            parted = f" parted by {self.delimiter!r}" if self._bare_delimiter else ""
            raise error_at(number, f"the row has {count(len(cells), 'cell')}{parted}, but {header}{hint}")
        return cells[:width] + [""] * -surplus  # Spreadsheets leave off empty cells at the end, or add some.
