"""From what kubectl prints to its objects."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from apps.formats.inventory import FormatError
from apps.formats.text import error_at
from apps.formats.yaml_text import Reader, reading

_SPACE = re.compile(r"\s*")
_JSON_START = re.compile(r"\s*+[{\[]")


def read_objects(text: str) -> Iterator[dict[str, Any]]:
    """From JSON or YAML, of one document or several. Lists are opened. Raises `FormatError`."""
    try:
        for document in _json_documents(text) if _JSON_START.match(text) else _yaml_documents(text):
            if document is not None:
                yield from _objects(document)
    except RecursionError:
        raise FormatError("the file is nested too deeply") from None


def _yaml_documents(text: str) -> Iterator[object]:
    """YAML is slow to parse, so each item of a list comes as soon as it is read, to be judged and dropped."""
    with reading(text) as reader:
        for start in reader.documents():
            for piece in _pieces(reader, start):
                yield piece
                if piece is not None:
                    reader.let_go()


def _pieces(reader: Reader, start: object) -> Iterator[object]:
    if isinstance(start, yaml.SequenceStartEvent):
        reader.admit(start)
        yield from ([reader.value(item)] for item in reader.members())
    elif isinstance(start, yaml.MappingStartEvent):
        reader.admit(start)
        document: dict[str, Any] = {}
        for key, inner in reader.entries(document):
            kind = str(document.get("kind", "List"))  # kubectl prints it after the items.
            if key != "items" or not kind.endswith("List") or not isinstance(inner, yaml.SequenceStartEvent):
                document[key] = reader.value(inner)
                continue
            reader.admit(inner)
            waiting = document[key] = []  # For the list's kind, having none of their own.
            for item in map(reader.value, reader.members()):
                if waiting or ("kind" not in document and isinstance(item, dict) and not item.get("kind")):
                    waiting.append(item)
                else:
                    yield {"kind": kind, "items": [item]}
        yield document
    else:
        yield reader.value(start)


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
        raise FormatError("this is not a Kubernetes object: it has no `kind`")
    elif kind.endswith("List"):  # The items of the API's own NodeList do not repeat their kind.
        yield from _objects(document.get("items") or [], kind.removesuffix("List"))
    else:
        yield {**document, "kind": kind}
