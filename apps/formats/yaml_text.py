"""YAML from users, read in bounded time and memory.

Values are built straight from the parser's events. PyYAML's own loader would expand aliases, overflow the
stack on deep nesting, keep only the last of two equal keys, and read a rack labelled 1.10 as rack 1.1.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from apps.formats.errors import FormatError
from apps.formats.text import error_at, excerpt, limit_values

MAX_DEPTH = 100
MAX_VALUES = 5_000_000
MAX_HELD_VALUES = 250_000
"""In memory at once. Kubernetes stores no object that comes near it."""
_VALUE_MARKS = ("\n", ",", "[", "{", "- ", "? ", "\x85", "\u2028", "\u2029")
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_PLAIN_TAGS = {None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "map", "seq"))}
_WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"], True),
    **dict.fromkeys(["false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"], False),
}


class YamlMapping(dict[str, Any]):
    """Knows the line on which it starts."""

    __slots__ = ("line",)
    line: int


def mapping_at(start: Any) -> YamlMapping:
    mapping = YamlMapping()
    mapping.line = _line(start.start_mark)
    return mapping


def error_in(value: object, cause: str) -> FormatError:
    """With the line where the value starts, if that is known."""
    return error_at(value.line, cause) if isinstance(value, YamlMapping) else FormatError(cause)


def read_documents(text: str, *, lists_things: bool = True) -> list[object]:
    """Every document, an empty one as None. Keys, numbers and dates come as text. Raises `FormatError`."""
    with reading(text, lists_things=lists_things) as reader:
        return [reader.value(start) for start in reader.documents()]


class Reader:
    """Walks a file, for a caller that takes a long list an item at a time. A value is known by its start."""

    def __init__(self, text: str, hint: str) -> None:
        self._events: Iterator[Any] = yaml.parse(_Stream(text), _Parser)
        self._hint = hint
        self._held = 0

    def let_go(self) -> None:
        """The caller is done with the values that it has had."""
        self._held = 0

    def documents(self) -> Iterator[Any]:
        return (event for event in self._events if isinstance(event, yaml.NodeEvent))

    def members(self) -> Iterator[Any]:
        """Of the list that has just started."""
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def entries(self, so_far: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """Of the mapping that has just started, which the caller fills."""
        for key in self.members():
            if not isinstance(key, yaml.ScalarEvent):
                raise error_at(_line(key.start_mark), "a key must be plain text")
            if key.value == "<<" and not key.style:
                raise error_at(_line(key.start_mark), "YAML merge keys (`<<`) are not supported")
            if key.value in so_far:
                raise error_at(_line(key.start_mark), f"{excerpt(key.value)} is given twice{self._hint}")
            yield key.value, next(self._events)

    def value(self, start: Any, depth: int = 1) -> object:
        self.admit(start)
        if isinstance(start, yaml.ScalarEvent):
            return start.value if start.style or start.tag else _WORDS.get(start.value, start.value)
        if depth > MAX_DEPTH:
            raise error_at(_line(start.start_mark), "the file is nested too deeply")
        if isinstance(start, yaml.SequenceStartEvent):
            return [self.value(item, depth + 1) for item in self.members()]
        mapping = mapping_at(start)
        for key, inner in self.entries(mapping):
            mapping[key] = self.value(inner, depth + 1)
        return mapping

    def admit(self, start: Any) -> None:
        self._held += 1
        if self._held > MAX_HELD_VALUES:
            raise error_at(_line(start.start_mark), f"one object has more than {MAX_HELD_VALUES:,} values")
        if isinstance(start, yaml.AliasEvent):
            raise error_at(_line(start.start_mark), "YAML aliases are not supported")
        if start.tag not in _PLAIN_TAGS:
            raise error_at(_line(start.start_mark), f"the YAML tag {excerpt(start.tag)} is not supported")


@contextmanager
def reading(text: str, *, lists_things: bool = True) -> Iterator[Reader]:
    limit_values(text, _VALUE_MARKS, MAX_VALUES)
    try:
        yield Reader(text, "; is a `-` or a `---` missing above it?" if lists_things else "")
    except yaml.MarkedYAMLError as error:
        raise error_at(_line(error.problem_mark), f"this is not valid YAML ({error.problem})") from None
    except (yaml.YAMLError, UnicodeError):
        if found := yaml.reader.Reader.NON_PRINTABLE.search(text):
            line = text.count("\n", 0, found.start()) + 1
            raise error_at(line, f"it has the control character {found[0]!a}") from None
        raise FormatError("this is not valid YAML") from None


class _Stream:
    """Given the text itself, the parser would copy all of it."""

    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0

    def read(self, size: int = 2**16, /) -> str:
        self._position += size
        return self._text[self._position - size : self._position]


def _line(mark: Any) -> int:
    return int(mark.line) + 1 if mark else 1
