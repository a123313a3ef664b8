"""Hands the waiting steered jobs back to their cluster's own scheduler, with no server or database."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple, Protocol


class Did(Enum):
    RELEASED = auto()
    RESUMED = auto()
    WAITING = auto()
    WARNED = auto()
    FAILED = auto()


class Step(NamedTuple):
    did: Did
    what: str
    """What was released or resumed. For the others, a sentence."""


class Unsteer(Protocol):
    def __call__(self, *, pool: str, dry_run: bool) -> Iterator[Step]:
        """Yield each step as it is taken. It is safe to repeat, and one job's failure stops no other."""
