"""What each cluster's `unsteer` yields as it hands the waiting steered jobs back to its own scheduler.

It needs no server or database, is safe to repeat, and lets no job's failure stop another.
"""

from enum import Enum, auto
from typing import NamedTuple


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
