"""Lets other writers in between the transactions of a long piece of work."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from django.db import connection

T = TypeVar("T")

TURN_S = 0.25
SQLITE_RETRY_S = 0.105


def giving_way(steps: Iterable[T]) -> Iterator[T]:
    """Yield each step. On SQLite, pause now and then: it keeps no queue, so a waiting writer only retries."""
    began_s = time.monotonic()
    for step in steps:
        is_due = time.monotonic() - began_s > TURN_S
        if is_due and connection.vendor == "sqlite" and not connection.in_atomic_block:
            time.sleep(SQLITE_RETRY_S)
            began_s = time.monotonic()
        yield step
