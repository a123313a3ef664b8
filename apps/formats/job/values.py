"""A job file's YAML, with every value as it was written and the line that it is on.

YAML's own guesses are not used: to it `no` is false, `1:30` is 90 and `010` is 8.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import yaml

from apps.formats.errors import FormatError
from apps.formats.text import decode, error_at, excerpt
from apps.formats.times import duration_s
from apps.formats.yaml_text import read_documents

MAX_JOB_BYTES = 512 * 1024
MAX_VALUES = 10_000
_TextLoader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TEXT_TAG = "tag:yaml.org,2002:str"
_PASTED = {
    "^```": "a Markdown fence; remove it",
    r"^ *\t": "a tab; indent with spaces",
    "\xa0": "a no-break space; use a plain one",
}
_NULLS = ("", "~", "null", "Null", "NULL")
_ANSWERS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_WHOLE = re.compile(r"[+-]?[0-9]{1,18}")
_OCTAL = re.compile(r"[+-]?0[0-9]+")


@dataclass(frozen=True, slots=True)
class Entry:
    """A key and its value. Each way of reading it raises `FormatError` if the value is of another kind."""

    key: str
    line: int
    node: yaml.Node

    @property
    def is_empty(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode) and not self.node.style and self.node.value in _NULLS

    @property
    def is_text(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def error(self, problem: str) -> FormatError:
        return error_at(self.line, f"{self.key}: {problem}" if self.key else problem)

    def text(self) -> str:
        if not self.is_text:
            raise self.error("must be text; put it in quotes if it begins with [ or {")
        if "\ufffd" in self.node.value:
            raise self.error("has a character that cannot be read; save the file as UTF-8")
        return str(self.node.value)

    def word(self) -> str:
        return self.text().strip().lower()

    def whole_number(self) -> int:
        if not _WHOLE.fullmatch(text := self._not_octal()):
            raise self.error(f"{excerpt(text)} is not a whole number")
        return int(text)

    def seconds(self) -> int:
        text = self._not_octal()
        try:
            return duration_s(text)
        except ValueError as error:
            raise self.error(f"{excerpt(text)} {error}") from None

    def yes_or_no(self) -> bool:
        if self.word() not in _ANSWERS:
            raise self.error(f"{excerpt(self.text())} is neither true nor false")
        return _ANSWERS[self.word()]

    def texts(self) -> list[str]:
        """One alone counts as a list."""
        if not isinstance(self.node, yaml.SequenceNode):
            return [self.text()]
        return [Entry(self.key, _line(item), item).text() for item in self.node.value]

    def entries(self) -> dict[str, "Entry"]:
        """By their keys as written."""
        return self._entries(fold=False)

    def fields(self, known: Iterable[str] | None = None) -> dict[str, "Entry"]:
        """By their keys in lower case with underscores, less the empty ones."""
        found = self._entries(fold=True)
        if known is not None:
            for name, entry in found.items():
                if name not in known:
                    close = get_close_matches(name[:100], list(known), n=1)
                    hint = f"; did you mean {close[0]}?" if close else ""
                    raise error_at(entry.line, f"unknown field {excerpt(name)}{hint}")
        return {name: entry for name, entry in found.items() if not entry.is_empty}

    def _entries(self, *, fold: bool) -> dict[str, "Entry"]:
        if not self.is_mapping:
            raise self.error("expected lines of `name: value`, with a space after the colon")
        found: dict[str, Entry] = {}
        for key, value in self.node.value:
            name = Entry(self.key, _line(key), key).text()
            name = re.sub("[ -]", "_", name.lower()) if fold else name
            if name in found:
                raise error_at(_line(key), f"{excerpt(name)} was already given on line {found[name].line}")
            label = name if name.isidentifier() and len(name) < 60 else excerpt(name)
            found[name] = Entry(f"{self.key}.{label}" if self.key else label, _line(key), value)
        return found

    def _not_octal(self) -> str:
        if _OCTAL.fullmatch(text := self.text().strip()):
            raise self.error(f"{excerpt(text)} could be octal or decimal; write it without the leading zero")
        return text


def read_root(data: bytes) -> Entry:
    if len(data) > MAX_JOB_BYTES:
        raise FormatError(f"a job file may have {MAX_JOB_BYTES // 1024} KiB at most")
    text = decode(data)
    if control := _CONTROL.search(text):
        raise error_at(_line_at(text, control.start()), f"it has the control character {control[0]!a}")
    _check_values(text)
    try:
        read_documents(text, lists_things=False)  # Refuses what is not safe to compose.
    except FormatError as error:
        raise FormatError(f"{error}{_likely_cause(text)}") from None
    documents = [Entry("", _line(node), node) for node in yaml.compose_all(text, _TextLoader)]
    match [document for document in documents if not document.is_empty]:
        case []:
            raise FormatError("the file is empty")
        case [root]:
            return root
        case several:
            raise several[1].error("a second document begins here; a file holds one job, not a pipeline")


def _check_values(text: str) -> None:
    with suppress(yaml.YAMLError):  # `read_documents` words these.
        for number, event in enumerate(yaml.parse(text, _TextLoader)):
            if number > MAX_VALUES:
                raise error_at(
                    _line(event), f"the file has over {MAX_VALUES:,} values, or is nested too deeply"
                )
            if getattr(event, "anchor", None) or getattr(event, "tag", None) not in (None, _TEXT_TAG):
                problem = (
                    "YAML aliases and tags are not supported; put text that begins with &, * or ! in quotes"
                )
                raise error_at(_line(event), problem)


def _likely_cause(text: str) -> str:
    """What pasting from a web page or a chat leaves behind, and the parser's own words do not name."""
    for pattern, cause in _PASTED.items():
        if found := re.search(pattern, text, re.MULTILINE):
            return f"; line {_line_at(text, found.start())} has {cause}"
    return ""


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _line(part: Any) -> int:
    return int(part.start_mark.line) + 1
