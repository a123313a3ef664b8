"""Keeps a snapshot in memory between uses, so that each use costs in proportion to what has changed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from apps.control.decider.commit import Outdated
from apps.control.decider.loading import Snapshot, load, refresh
from apps.errors import Refused

LONGEST_WAIT_S = 0.3
"""About what a full load of a large fleet costs. A thread that has waited this long loads its own."""


class Keeper:
    def __init__(self) -> None:
        self._snapshot: Snapshot | None = None
        self._lock = threading.Lock()

    @contextmanager
    def lent(self) -> Iterator[Snapshot]:
        """Lend an up-to-date snapshot for the block. Keep no part of it afterwards.

        The engine may run on it: actions that are not committed are undone before the next loan.
        Do not call it inside a transaction that has written, as that may yet be rolled back.
        """
        if not self._lock.acquire(timeout=LONGEST_WAIT_S):
            yield load()
            return
        try:
            # It is put back only if all goes well, since an error may leave it half changed.
            snapshot, self._snapshot = self._snapshot, None
            if snapshot is None or not refresh(snapshot):
                snapshot = load()
            try:
                yield snapshot
            except (Refused, Outdated):  # These come between the engine's steps, and never inside one.
                self._snapshot = snapshot
                raise
            self._snapshot = snapshot
        finally:
            self._lock.release()


for_deciding = Keeper().lent
for_reading = Keeper().lent
"""A second one, so that no page holds up a decision where both are made in one process."""
