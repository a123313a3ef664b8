"""Reads a job file's values as the kinds that its fields take, with errors that name the line."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from apps.formats.errors import FormatError
from apps.formats.text import error_at, excerpt, text_of
from apps.formats.yaml_text import Reader, YamlMapping, line_of

MAX_JOB_BYTES, MAX_VALUES = 512 * 1024, 10_000


@dataclass(frozen=True, slots=True)
class Entry:
    """A key and its value. Each way of reading it raises `FormatError` if the value is of another kind."""

    key: str
    line: int
    value: object

    def error(self, problem: str) -> FormatError:
        return error_at(self.line, f"{self.key}: {problem}" if self.key else problem)

    def unsupported(self, why: str) -> FormatError:
        return self.error(f"{why}. To go on without it, pass --ignore {self.key}")

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.error("must be text; put it in quotes if it begins with [ or {")
        if "\ufffd" in self.value:
            raise self.error("has a character that cannot be read; save the file as UTF-8")
        return self.value

    def texts(self) -> list[str]:
        items = self.value if isinstance(self.value, list) else [self.value]
        return [Entry(self.key, self.line, item).text() for item in items]

    def whole_number(self) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,18}", text := str(self.parsed(str))):
            raise self.error(f"{excerpt(text)} is not a whole number")
        return int(text)

    def whole_numbers(self) -> list[int]:
        return [Entry(self.key, self.line, text).whole_number() for text in self.texts()]

    def parsed(self, parse: Callable[[str], object]) -> object:
        if re.fullmatch(r"[+-]?0[0-9]+", text := self.text().strip()):
            raise self.error(f"{excerpt(text)} could be octal or decimal; write it without the leading zero")
        try:
            return parse(text)
        except ValueError as cause:
            raise self.error(f"{excerpt(text)} {cause}") from None

    def entries(self, *, any_spelling: bool = False) -> dict[str, "Entry"]:
        if not isinstance(self.value, YamlMapping):
            raise self.error("expected lines of `name: value`, with a space after the colon")
        found: dict[str, Entry] = {}
        for key, line in self.value.key_lines.items():
            name = Entry(self.key, line, re.sub("[ -]", "_", key.lower()) if any_spelling else key).text()
            if name in found:
                raise error_at(line, f"{excerpt(name)} was already given on line {found[name].line}")
            label = name if name.isidentifier() and len(name) < 60 else excerpt(name)
            found[name] = Entry(f"{self.key}.{label}" if self.key else label, line, self.value[key])
        return found


def read_root(data: bytes) -> Entry:
    reader = Reader(text_of(data, MAX_JOB_BYTES), verbatim=True, max_held=MAX_VALUES)
    documents = [Entry("", line_of(start), reader.value(start)) for start in reader.members()]
    if not (roots := [document for document in documents if document.value is not None]):
        raise FormatError("the file is empty")
    if len(roots) > 1:
        raise roots[1].error("a second document begins here; a file holds one job, not a pipeline")
    return roots[0]
