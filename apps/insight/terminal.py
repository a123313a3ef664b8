"""Plays a log as a terminal would, and gives the text that is left standing, with its styles.

Only what progress bars and coloured logs use is obeyed. Every other escape is dropped.
"""

import colorsys
import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

ROWS, COLUMNS = 50, 240
"""How far an escape may take the cursor into empty space. Text itself is never wrapped or cut."""
COLOURS = ("grey", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
HUES = ("red", "yellow", "green", "cyan", "blue", "magenta")
EFFECTS = {1: "bold", 2: "faint", 3: "italic", 4: "underline", 7: "inverse", 9: "struck"}
EFFECTS_ENDED = {22: {"bold", "faint"}, 23: {"italic"}, 24: {"underline"}, 27: {"inverse"}, 29: {"struck"}}
TOKEN = re.compile(
    r"""
      (?P<text>[^\x00-\x08\x0a-\x1f\x7f-\x9f]+)
    | \x1b\[ (?P<numbers>[0-9;:]{0,64}) (?P<command>[A-Za-z])
    | \x1b\[ [0-?]* [ -/]* [@-~]?                  # A private or unfinished command.
    | \x1b[\]PX^_] [^\x07\x1b\n]*                  # A title or a link's address.
    | \x1b [ -/]* [0-~]?
    | (?P<control>.)
    """,
    re.VERBOSE | re.DOTALL,
)


class Style(NamedTuple):
    colour: str = ""
    background: str = ""
    effects: frozenset[str] = frozenset()


class Stretch(NamedTuple):
    text: str
    style: Style


Line = list[Stretch]
BLANK = (" ", Style())


def play(log: str, *, is_cut: bool = False) -> list[Line]:
    """Return the lines that a terminal would show. A cut log loses its first, which may be torn."""
    if is_cut and (whole := re.search(r"[\r\n]+(?=[^\r\n])", log)):
        log = log[whole.end() :]
    screen = _Screen()
    for token in TOKEN.finditer(log):
        if token["text"]:
            screen.write(token["text"])
        elif token["command"]:
            screen.obey(token["command"], token["numbers"])
        elif token["control"]:
            screen.control(token["control"])
    lines = [
        [Stretch("".join(map(itemgetter(0), cells)), style) for style, cells in groupby(row, itemgetter(1))]
        for row in screen.rows
    ]
    while lines and not plain(lines[-1:]).strip():
        lines.pop()
    return lines


def plain(lines: list[Line]) -> str:
    return "\n".join("".join(stretch.text for stretch in line) for line in lines)


class _Screen:
    def __init__(self) -> None:
        self.rows: list[list[tuple[str, Style]]] = [[]]
        self.row = self.column = 0
        self.cleared_rows = 0
        """Clearing the screen only scrolls it, so that no output is hidden."""
        self.style = Style()

    def write(self, text: str) -> None:
        cells = self.rows[self.row]
        cells += [BLANK] * (self.column - len(cells))
        cells[self.column : self.column + len(text)] = [(character, self.style) for character in text]
        self.column += len(text)

    def control(self, character: str) -> None:
        match character:
            case "\n" | "\v" | "\f":
                self._move(self.row + 1, 0)
            case "\r":
                self.column = 0
            case "\b":
                self.column = max(0, self.column - 1)

    def obey(self, command: str, numbers: str) -> None:
        if command == "m":
            self.style = _restyled(self.style, numbers)
            return
        first, second, *_ = (*_numbers(numbers), 0)
        steps, top = first or 1, max(self.cleared_rows, len(self.rows) - ROWS)
        match command:
            case "A" | "F":
                self._move(max(top, self.row - steps), self.column if command == "A" else 0)
            case "B" | "E":
                self._move(min(top + ROWS - 1, self.row + steps), self.column if command == "B" else 0)
            case "C" | "D":
                self._move(self.row, self.column + (steps if command == "C" else -steps))
            case "G":
                self._move(self.row, steps - 1)
            case "H" | "f":
                self._move(top + min(steps, ROWS) - 1, second - 1)
            case "K":
                self._erase_in_line(first)
            case "J" if first == 0:
                self._erase_in_line(0)
                del self.rows[self.row + 1 :]
            case "J" if first == 2:
                self.cleared_rows = len(self.rows) - (not self.rows[-1])
                self._move(self.cleared_rows, 0)

    def _erase_in_line(self, part: int) -> None:
        cells = self.rows[self.row]
        if part == 1 and self.column + 1 < len(cells):
            cells[: self.column + 1] = [BLANK] * (self.column + 1)
        else:
            del cells[0 if part else self.column :]
        if part:
            self.column = min(self.column, COLUMNS)

    def _move(self, row: int, column: int) -> None:
        self.rows += [[] for _ in range(row + 1 - len(self.rows))]
        self.row, self.column = row, max(0, min(column, max(COLUMNS, len(self.rows[row]))))


def _numbers(text: str) -> list[int]:
    return [int(number or 0) for number in re.split("[;:]", text)]


def _restyled(style: Style, numbers: str) -> Style:
    # With colons, a true colour has an empty place for its colour space, and an underline has a shape.
    codes = iter(_numbers(re.sub(r"\b4:[1-5]", "4", numbers.replace(":2::", ":2:"))))
    for code in codes:
        if code == 0:
            style = Style()
        elif code in EFFECTS:
            style = style._replace(effects=style.effects | {EFFECTS[code]})
        elif code in EFFECTS_ENDED:
            style = style._replace(effects=style.effects - EFFECTS_ENDED[code])
        elif code // 10 in (3, 9):
            style = style._replace(colour=_colour(code % 10, codes))
        elif code // 10 in (4, 10):
            style = style._replace(background=_colour(code % 10, codes))
    return style


def _colour(digit: int, codes: Iterator[int]) -> str:
    """Name the colour. One of 256 or of millions becomes the nearest of eight, which both themes can show."""
    if digit != 8:
        return COLOURS[digit] if digit < len(COLOURS) else ""
    if next(codes, 0) == 2:
        red, green, blue = (next(codes, 0) for _ in range(3))
    elif (index := next(codes, 0)) < 16:
        return COLOURS[index % 8]
    elif index < 232:
        red, green, blue = (51 * ((index - 16) // step % 6) for step in (36, 6, 1))
    else:
        red = green = blue = 8 + 10 * (index - 232)
    hue, saturation, value = colorsys.rgb_to_hsv(red, green, blue)
    if saturation < 0.25:
        return "white" if value > 192 else "grey"
    return HUES[round(hue * 6) % 6]
