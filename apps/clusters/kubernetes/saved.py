"""Reads the objects in what kubectl prints."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from apps.formats.errors import FormatError
from apps.formats.text import error_at
from apps.formats.yaml_text import Reader, YamlMapping, error_in, line_of

_SPACE = re.compile(r"\s*")
_JSON_START = re.compile(r"\s*+[{\[]")
_NO_KIND = "this is not a Kubernetes object: it has no `kind`"


def read_objects(text: str) -> Iterator[dict[str, Any]]:
    """Yield the objects in JSON or YAML documents, opening any lists. Raises `FormatError`."""
    try:
        for document in _json_documents(text) if _JSON_START.match(text) else _yaml_documents(text):
            if document is not None:
                yield from _objects(document)
    except RecursionError:
        raise FormatError("the file is nested too deeply") from None


def _yaml_documents(text: str) -> Iterator[object]:
    """Yield each document, or each item of a list as soon as it is read, since YAML is slow to parse."""
    reader = Reader(text)
    for start in reader.members():
        for piece in _pieces(reader, start):
            yield piece
            if piece is not None:
                reader.held = 0


def _pieces(reader: Reader, start: object) -> Iterator[object]:
    if isinstance(start, yaml.SequenceStartEvent):
        yield from ([item] for item in _items(reader))
    elif isinstance(start, yaml.MappingStartEvent):
        document = YamlMapping(line_of(start))
        for key, inner in reader.entries(document):
            kind = str(document.get("kind", "List"))  # kubectl prints it after the items.
            if key != "items" or not kind.endswith("List") or not isinstance(inner, yaml.SequenceStartEvent):
                document[key] = reader.value(inner)
                continue
            waiting = document[key] = []  # For the list's kind, having none of their own.
            for item in _items(reader):
                if waiting or ("kind" not in document and isinstance(item, dict) and not item.get("kind")):
                    waiting.append(item)
                else:
                    yield {"kind": kind, "items": [item]}
        yield document
    elif reader.value(start) is None:
        yield None
    else:
        raise error_at(line_of(start), _NO_KIND)


def _items(reader: Reader) -> Iterator[object]:
    for start in reader.members():
        if not isinstance(item := reader.value(start), dict | list):
            raise error_at(line_of(start), _NO_KIND)
        yield item


def _json_documents(text: str) -> Iterator[object]:
    decoder, position = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            document, position = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise error_at(error.lineno, f"this is not valid JSON ({error.msg})") from None
        except ValueError:
            raise FormatError("the file has a number that is too long") from None
        yield document


def _objects(document: object, kind: str = "") -> Iterator[dict[str, Any]]:
    if isinstance(document, list):
        for item in document:
            yield from _objects(item, kind)
    elif not isinstance(document, dict) or not (kind := str(document.get("kind") or kind)):
        is_list = isinstance(document, dict) and "items" in document
        raise error_in(document, f"{_NO_KIND}; is the file cut short?" if is_list else _NO_KIND)
    elif kind.endswith("List"):  # The items of the API's own NodeList do not repeat their kind.
        yield from _objects(document.get("items") or [], kind.removesuffix("List"))
    else:
        document["kind"] = kind
        yield document
