"""Deleting a little at a time, so that no lock is held for long and the queue is soon free again."""

import time
from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

ROWS = 500
TURN_S = 3
"""How long one pass may spend on each kind of row. What is left waits for the next."""
PAUSE_S = 0.05
"""The pause between batches, which lets in a writer that is waiting for SQLite."""


def delete(
    rows: QuerySet[Any], *, by: str = "pk", size: int = ROWS, lock: Callable[[], object] | None = None
) -> None:
    """Delete the rows in batches, checking each again as it goes. Rows that share `by` go together."""
    turn_ends = time.monotonic() + TURN_S
    while batch := list(rows.order_by(by).values_list(by, flat=True)[:size]):
        with transaction.atomic():
            if lock:
                lock()
            rows.filter(**{f"{by}__in": batch}).delete()
        if len(batch) < size or time.monotonic() >= turn_ends:
            return
        time.sleep(PAUSE_S)
