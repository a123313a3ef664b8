"""YAML from users, read in bounded time and memory.

Values are built straight from the parser's events. PyYAML's own loader would expand aliases, overflow the
stack on deep nesting, keep only the last of two equal keys, and read a rack labelled 1.10 as rack 1.1.
"""

from collections.abc import Iterator
from typing import Any

import yaml

from apps.formats.inventory import FormatError
from apps.formats.text import error_at, excerpt, limit_values

MAX_DEPTH = 100
MAX_VALUES = 5_000_000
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


def read_documents(text: str, *, lists_things: bool = True) -> list[object]:
    """Every document, an empty one as None. Keys, numbers and dates come as text. Raises `FormatError`."""
    hint = "; is a `-` or a `---` missing above it?" if lists_things else ""
    limit_values(text, _VALUE_MARKS, MAX_VALUES)
    events = yaml.parse(text, _Parser)
    try:
        return [_value(event, events, 1, hint) for event in events if isinstance(event, yaml.NodeEvent)]
    except yaml.MarkedYAMLError as error:
        raise error_at(_line(error.problem_mark), f"this is not valid YAML ({error.problem})") from None
    except (yaml.YAMLError, UnicodeError):
        raise FormatError("this is not valid YAML") from None


def _value(event: Any, events: Iterator[Any], depth: int, hint: str) -> object:
    if isinstance(event, yaml.AliasEvent):
        raise error_at(_line(event.start_mark), "YAML aliases are not supported")
    if event.tag not in _PLAIN_TAGS:
        raise error_at(_line(event.start_mark), f"the YAML tag {excerpt(event.tag)} is not supported")
    if isinstance(event, yaml.ScalarEvent):
        return event.value if event.style or event.tag else _WORDS.get(event.value, event.value)
    if depth > MAX_DEPTH:
        raise error_at(_line(event.start_mark), "the file is nested too deeply")
    if isinstance(event, yaml.SequenceStartEvent):
        return [_value(item, events, depth + 1, hint) for item in _members(events)]
    mapping = YamlMapping()
    mapping.line = _line(event.start_mark)
    for key in _members(events):
        if not isinstance(key, yaml.ScalarEvent):
            raise error_at(_line(key.start_mark), "a key must be plain text")
        if key.value in mapping:
            raise error_at(_line(key.start_mark), f"{excerpt(key.value)} is given twice{hint}")
        mapping[key.value] = _value(next(events), events, depth + 1, hint)
    return mapping


def _members(events: Iterator[Any]) -> Iterator[Any]:
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        yield event


def _line(mark: Any) -> int:
    return int(mark.line) + 1 if mark else 1
