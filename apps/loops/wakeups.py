"""Wakes loops. The database says which are due, so a lost or repeated task changes nothing."""

from collections.abc import Callable, Collection
from datetime import timedelta
from enum import StrEnum
from functools import partial

from django.db import transaction
from django.db.models import Case, F, Value, When
from django.utils import timezone

from apps import clock
from apps.loops import outages, queues
from apps.loops.models import OUTAGE, Loop
from apps.queries import compiled

_loops_named = compiled(lambda: Loop.objects.filter(name="?"))
_due_loops = compiled(lambda: Loop.objects.filter(due=True).only("name"))


class LoopName(StrEnum):
    """The loops that can be woken. Each value is also the name of a Celery task."""

    RECOVER = "recover"
    DEFRAG = "defrag"
    SCHEDULE = "schedule"
    SYNC = "sync"


def wake(*names: LoopName) -> None:
    """Have these loops run soon after the current transaction commits."""
    for name in names:
        after_commit(partial(_send, name))


def after_commit(send: Callable[[], None]) -> None:
    """Send a wake-up once the transaction has committed. A failure to do so never fails the caller."""

    def try_to_send() -> None:  # Not a partial: Django logs a callback that raises by its name.
        try:
            send()
        except outages.DATABASE_TROUBLE as error:
            outages.warn("Could not wake a loop; beat will", error)

    transaction.on_commit(try_to_send, robust=True)


def mark_due(name: LoopName) -> bool:
    """Mark a loop as due. Returns False if it was due already, and so has a task on its way."""
    [loop] = _loops_named(name.value) or [Loop.objects.get_or_create(name=name)[0]]
    return not loop.due and bool(Loop.objects.filter(name=name, due=False).update(due=True))


def due(names: Collection[LoopName]) -> set[LoopName]:
    return {LoopName(loop.name) for loop in _due_loops() if loop.name in names}


def take_due(names: Collection[LoopName]) -> set[LoopName]:
    """Clear and return the due loops. Call it before loading state, so later changes make them due again."""
    if taken := due(names):
        Loop.objects.filter(name__in=taken).update(due=False)
    return taken


def carry_on(names: Collection[LoopName]) -> None:
    """Send a task for these loops, which share a lease, if any is still due. One task runs them all."""
    if left := due(names):
        queues.send(next(name.value for name in names if name in left))


def mark_ran(names: Collection[str]) -> None:
    now = timezone.now()
    lately = (now - OUTAGE, now + timedelta(seconds=clock.SLACK_S))
    unbroken = When(ran_at__range=lately, resumed_at__isnull=False, then=F("resumed_at"))
    loops = Loop.objects.filter(name__in=names)
    if loops.update(ran_at=now, resumed_at=Case(unbroken, default=Value(now))) < len(names):
        Loop.objects.bulk_create([Loop(name, False, now, now) for name in names], ignore_conflicts=True)


def _send(name: LoopName) -> None:
    if mark_due(name):
        queues.send(name.value)
