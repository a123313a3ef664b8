"""Figures as the parts of a stacked bar."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.safestring import mark_safe

from apps.console.wording import MEANINGS


@dataclass(frozen=True, slots=True)
class Part:
    name: str
    gpus: int
    meaning: str


def parts(gpus: Mapping[Any, int]) -> list[Part]:
    """Return a part for each class that has GPUs, from live figures or those that a plan stored."""
    return [Part(name.value, gpus[name], meaning) for name, meaning in MEANINGS.items() if gpus.get(name)]


def bar(gpus: Mapping[Any, int]) -> str:
    return stacked([(name, int(gpus[name])) for name in MEANINGS if gpus.get(name)])


def stacked(shown: Sequence[tuple[str, int]]) -> str:
    """Return a stacked bar's HTML, from numbers and our own words only. A template would be too slow."""
    label = ", ".join(f"{number} {name}" for name, number in shown)
    pieces = "".join(f'<i class="{name}" style="flex:{number}"></i>' for name, number in shown)
    return mark_safe(f'<span class="bar" role="img" aria-label="GPUs: {label}">{pieces}</span>')
