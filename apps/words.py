"""Small helpers for sentences that people read."""

from collections.abc import Sequence
from datetime import UTC, datetime

LISTED_AT_MOST = 4


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def listing(names: Sequence[str], last: str = "and") -> str:
    """Join names as `a, b and c`, cut short where there are many."""
    if len(names) > LISTED_AT_MOST + 1:
        names = [*names[:LISTED_AT_MOST], f"{len(names) - LISTED_AT_MOST} more"]
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def in_utc(moment: datetime) -> str:
    """Write a time to the minute, for a reader whose zone is not known."""
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
