import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import Error, connection, transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from apps.loops import outages
from apps.loops.models import Lease
from apps.queries import compiled

TERM = timedelta(seconds=5)
"""How long to wait for a holder that was killed or frozen. A live one renews it in the background."""
RENEW_EVERY_S = 1.0
LONGEST_SILENCE_S = 120
"""A holder that shows no progress for this long is taken to hang, and is renewed no more."""
POLL_S = 0.02

_leases_named = compiled(lambda: Lease.objects.filter(name="?"))


class LeaseLost(Exception):
    """Someone else holds the lease now, and will decide afresh."""


@dataclass(slots=True)
class Holder:
    name: str
    epoch: int
    term: timedelta
    progressed_s: float = field(default_factory=time.monotonic)

    def renew(self) -> None:
        if not self._extend():
            raise LeaseLost(self.name)
        self.progressed_s = time.monotonic()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Open a transaction that begins by locking and renewing the lease, or raise `LeaseLost`."""
        with transaction.atomic():
            self.renew()
            yield
            if time.monotonic() - self.progressed_s > RENEW_EVERY_S:  # The lock blocked `keep_renewing`.
                self.renew()

    def keep_renewing(self, done: threading.Event) -> None:
        """Renew the lease until `done` is set or the holder hangs. Run it in a thread of its own."""
        while not done.wait(RENEW_EVERY_S) and time.monotonic() - self.progressed_s < LONGEST_SILENCE_S:
            with suppress(Error):  # The holder finds out at its next write.
                self._extend()
            connection.close()

    def release(self) -> None:
        self._row().update(expires_at=None)

    def _extend(self) -> bool:
        return bool(self._row().exclude(expires_at=None).update(expires_at=Now() + self.term))

    def _row(self) -> QuerySet[Lease]:
        return Lease.objects.filter(name=self.name, epoch=self.epoch)


@contextmanager
def holding(name: str, *, wait_s: float = 0, term: timedelta = TERM) -> Iterator[Holder | None]:
    """Hold and renew a lease for the block. Yields None if it is still taken after `wait_s`."""
    give_up_at = time.monotonic() + wait_s
    while (holder := acquire(name, term)) is None and time.monotonic() < give_up_at:
        time.sleep(POLL_S)
    if holder is None:
        yield None
        return
    done = threading.Event()
    if not connection.in_atomic_block:  # Or else the caller's own transaction has it locked.
        threading.Thread(target=holder.keep_renewing, args=[done], name=f"keep-{name}", daemon=True).start()
    try:
        yield holder
    finally:
        done.set()
        holder.release()


def acquire(name: str, term: timedelta = TERM) -> Holder | None:
    """Take the lease if it is free or expired, or return None. Expiry goes by the database's clock."""
    [lease] = _leases_named(name) or [Lease.objects.get_or_create(name=name)[0]]
    row = Lease.objects.filter(name=name, epoch=lease.epoch)
    if lease.expires_at is None:
        return _take(row, lease, term)
    # An expiry further ahead than any renewal sets it means that the clock has stepped back.
    expired = row.filter(Q(expires_at__lt=Now()) | Q(expires_at__gt=Now() + 2 * term))
    if not expired.exists():
        return None
    # Its holder may be inside a transaction, long or frozen. Waiting for that would tie up every worker.
    with transaction.atomic():
        if expired.select_for_update(skip_locked=True):
            return _take(row, lease, term)
    _end_frozen_holder(name)
    return None


def _end_frozen_holder(name: str) -> None:
    """End the session of a frozen holder that has the lease locked. No timeout ends one stuck in a COPY."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                """
                SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                WHERE backend_xid = (SELECT xmax FROM loops_lease WHERE name = %s)
                AND wait_event_type = 'Client' AND abs(extract(epoch FROM now() - state_change)) * 1000 > %s
                """,
                [name, outages.STALL_MS],
            )


def _take(row: QuerySet[Lease], lease: Lease, term: timedelta) -> Holder | None:
    epoch, holder = lease.epoch + 1, f"{socket.gethostname()}:{os.getpid()}"
    is_taken = row.update(epoch=epoch, expires_at=Now() + term, holder=holder)
    return Holder(lease.name, epoch, term) if is_taken else None


def release_all() -> None:
    """Free every lease, for a server that is alone and need not wait for those of one that was killed."""
    Lease.objects.update(expires_at=None)
