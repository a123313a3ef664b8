"""From what kubectl prints to its objects."""

import json
import re
from collections.abc import Iterator
from typing import Any

from apps.formats.inventory import FormatError
from apps.formats.text import error_at
from apps.formats.yaml_text import read_documents

_SPACE = re.compile(r"\s*")


def read_objects(text: str) -> list[dict[str, Any]]:
    """From JSON or YAML, of one document or several. Lists are opened. Raises `FormatError`."""
    documents = _json_documents(text) if text.lstrip().startswith(("{", "[")) else read_documents(text)
    try:
        return [found for document in documents if document is not None for found in _objects(document)]
    except RecursionError:
        raise FormatError("the file is nested too deeply") from None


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
