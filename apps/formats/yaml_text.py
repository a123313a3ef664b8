"""Reads YAML in bounded time and memory. PyYAML's loader would expand aliases and read 1.10 as 1.1."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from apps.formats.errors import FormatError
from apps.formats.text import error_at, excerpt, limit_values

MAX_DEPTH, MAX_VALUES, MAX_HELD_VALUES = 100, 5_000_000, 250_000
_TAGS = [f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "map", "seq")] + ["!"]
_NULLS = dict.fromkeys(["", "~", "null", "Null", "NULL"])
_FLAGS = yaml.SafeLoader.bool_values
_WORDS = _NULLS | {case(word): _FLAGS[word] for word in _FLAGS for case in (str.lower, str.title, str.upper)}
_CONTROLS, _ODD_BREAKS = "\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff", "\x85\u2028\u2029"
_QUOTE_IT = "put text that begins with &, * or ! in quotes"


class YamlMapping(dict[str, Any]):
    """A mapping that knows the line on which it starts and, if it was read verbatim, the line of each key."""

    __slots__ = ("key_lines", "line")

    def __init__(self, line: int) -> None:
        self.line, self.key_lines = line, dict[str, int]()


def line_of(event: Any) -> int:
    return int(event.start_mark.line) + 1


def error_in(value: object, cause: str) -> FormatError:
    return error_at(value.line, cause) if isinstance(value, YamlMapping) else FormatError(cause)


class Reader:
    """Builds each value from the event that starts it, so that a long list can be taken an item at a time."""

    def __init__(self, text: str, *, verbatim: bool = False, max_held: int | None = None) -> None:
        """Keep numbers and dates as text; with `verbatim` also `yes` and `no`, refusing any `&` or `!`."""
        limit_values(text, MAX_VALUES, ("\n", ",", "[", "{", "- ", "? ", *_ODD_BREAKS))
        if found := re.search(f"[{_CONTROLS}{_ODD_BREAKS if verbatim else ''}]", text):
            raise error_at(text.count("\n", 0, found.end()) + 1, f"it has the control character {found[0]!a}")
        self._events, self._verbatim, self._max_held = _events(text), verbatim, max_held or MAX_HELD_VALUES
        self._words = _NULLS if verbatim else _WORDS
        self.held = 0  # Values built so far. A caller that has dropped them resets it.

    def members(self) -> Iterator[Any]:
        """Yield the start of each member of the open list or mapping or, if none is, of each document."""
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent | yaml.StreamEndEvent):
            if isinstance(event, yaml.AliasEvent) or (self._verbatim and getattr(event, "anchor", None)):
                raise error_at(line_of(event), f"YAML aliases are not supported; {_QUOTE_IT}")
            if (tag := getattr(event, "tag", None)) and tag not in (_TAGS[:1] if self._verbatim else _TAGS):
                # Not repeated, since it may be a password that begins with `!`.
                raise error_at(line_of(event), f"the YAML tag here is not supported; {_QUOTE_IT}")
            if isinstance(event, yaml.NodeEvent):
                yield event

    def entries(self, mapping: YamlMapping) -> Iterator[tuple[str, Any]]:
        """Yield each key of the open mapping, which the caller fills, and the start of its value."""
        for key in (members := self.members()):
            if not isinstance(key, yaml.ScalarEvent) or (key.value == "<<" and not key.style):
                raise error_at(line_of(key), "a key must be plain text; merge keys (`<<`) are not supported")
            if key.value in mapping:
                hint = "" if self._verbatim else "; is a `-` or a `---` missing above it?"
                raise error_at(line_of(key), f"{excerpt(key.value)} is given twice{hint}")
            if self._verbatim:
                mapping.key_lines[key.value] = line_of(key)
            yield key.value, next(members)

    def value(self, start: Any, depth: int = 1) -> Any:
        self.held += 1
        if self.held > self._max_held:
            raise error_at(line_of(start), f"one object has more than {self._max_held:,} values")
        if isinstance(start, yaml.ScalarEvent):
            return start.value if start.style or start.tag else self._words.get(start.value, start.value)
        if depth > MAX_DEPTH:
            raise error_at(line_of(start), "the file is nested too deeply")
        if isinstance(start, yaml.SequenceStartEvent):
            return [self.value(item, depth + 1) for item in self.members()]
        for key, inner in self.entries(mapping := YamlMapping(line_of(start))):
            mapping[key] = self.value(inner, depth + 1)
        return mapping


def _events(text: str) -> Iterator[Any]:
    try:
        yield from yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, UnicodeError) as error:
        line = mark.line + 1 if (mark := getattr(error, "problem_mark", None)) else 1
        hint = "; is there a tab or a no-break space?" if "\t" in text or "\xa0" in text else ""
        raise error_at(line, f"this is not valid YAML ({getattr(error, 'problem', error)}){hint}") from None
