"""Fails if docs/openapi.yaml would break a client that was written against any release."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]
Place = tuple[str, ...]

ALL_TYPES = {"array", "boolean", "integer", "null", "number", "object", "string"}
LOWER_LIMITS = ("minimum", "minLength", "minItems")
UPPER_LIMITS = ("maximum", "maxLength", "maxItems")


@dataclass
class Part:
    """A route, a parameter, a body, or a value anywhere in one."""

    is_input: bool
    is_required: bool = False
    types: set[str] = field(default_factory=set)
    rules: Schema = field(default_factory=dict)


def breaks(baseline: Schema, schema: Schema) -> list[str]:
    old, new = Parts(baseline), Parts(schema)
    found = []
    for place in sorted(old.keys() | new.keys()):
        has_parent = len(place) == 1 or (place[:-1] in old and place[:-1] in new)
        if has_parent:
            found += [f"{' '.join(place)}: {why}" for why in _changes(old.get(place), new.get(place))]
    return found


def _changes(old: Part | None, new: Part | None) -> Iterator[str]:
    if new is None:
        yield "was removed"
        return
    if new.is_input and new.is_required and not (old and old.is_required):
        yield "is now required"
    if old is None:
        return
    sent, understood = (old, new) if new.is_input else (new, old)
    if sent.types - understood.types or old.rules.get("format") != new.rules.get("format"):
        yield "has changed type"
    if new.is_input:
        yield from _refusals(old.rules, new.rules)
    elif old.is_required and not new.is_required:
        yield "may now be missing"


def _refusals(old: Schema, new: Schema) -> Iterator[str]:
    if "enum" in new and "enum" not in old:
        yield "now takes only certain values"
    elif lost := [value for value in old.get("enum", []) if value not in new.get("enum", [value])]:
        yield f"no longer takes {', '.join(map(str, lost))}"
    tighter = [name for name in LOWER_LIMITS if new.get(name, -inf) > old.get(name, -inf)]
    tighter += [name for name in UPPER_LIMITS if new.get(name, inf) < old.get(name, inf)]
    yield from (f"has a tighter {name}" for name in tighter)


class Parts(dict[Place, Part]):
    """A schema with its references followed, so that renaming a component changes nothing."""

    def __init__(self, document: Schema) -> None:
        self._components = document.get("components", {}).get("schemas", {})
        for path, operations in document["paths"].items():
            for method, operation in operations.items():
                self._add_operation((f"{method.upper()} {path}",), operation)

    def _add_operation(self, route: Place, operation: Schema) -> None:
        self[route] = Part(is_input=True)
        for it in operation.get("parameters", []):
            place = (*route, f"{it['in']} {it['name']}")
            self._add_value(place, it["schema"], Part(True, it.get("required", False)))
        if body := operation.get("requestBody"):
            self._add_body((*route, "body"), body, Part(True, body.get("required", False)))
        for code, response in operation["responses"].items():
            self._add_body((*route, f"response {code}"), response, Part(is_input=False))

    def _add_body(self, place: Place, body: Schema, part: Part) -> None:
        self[place] = part
        for media_type, content in body.get("content", {}).items():
            self._add_value((*place, media_type), content["schema"], Part(part.is_input))

    def _add_value(self, place: Place, schema: Schema, part: Part) -> None:
        part = self.setdefault(place, part)
        if "$ref" in schema:
            schema = self._components[schema["$ref"].rpartition("/")[2]]
        part.rules |= schema
        forms = [form for keyword in ("allOf", "anyOf", "oneOf") for form in schema.get(keyword, [])]
        for form in forms:
            self._add_value(place, form, part)
        if not forms:
            part.types |= {schema["type"]} if "type" in schema else ALL_TYPES
        if schema.get("nullable"):
            part.types.add("null")
        for name, inner in schema.get("properties", {}).items():
            self._add_value((*place, name), inner, Part(part.is_input, name in schema.get("required", [])))
        for keyword, step in ("items", "[]"), ("additionalProperties", "*"):
            if isinstance(inner := schema.get(keyword), dict):
                self._add_value((*place, step), inner, Part(part.is_input))


def main() -> None:
    schema = yaml.safe_load(Path("docs/openapi.yaml").read_bytes())
    found = [
        f"{release.name}: {problem}"
        for release in sorted(Path("tests/releases").iterdir())
        if release.is_dir()
        for problem in breaks(yaml.safe_load((release / "openapi.yaml").read_bytes()), schema)
    ]
    if found:
        sys.exit("\n".join(["This would break clients:", *found]))


if __name__ == "__main__":
    main()
