"""Wakes loops. The database says which are due, so a lost or repeated task changes nothing."""

from collections.abc import Collection
from enum import StrEnum
from functools import partial

from celery import current_app
from django.db import transaction
from django.db.models import Case, F, Value, When
from django.utils import timezone
from kombu.exceptions import OperationalError

from apps.loops import outages
from apps.loops.models import OUTAGE, Loop
from apps.queries import compiled

_loops_named = compiled(lambda: Loop.objects.filter(name="?"))


class LoopName(StrEnum):
    """The loops that can be woken. Each value is also the name of a Celery task."""

    RECOVER = "recover"
    DEFRAG = "defrag"
    SCHEDULE = "schedule"
    SYNC = "sync"


def wake(*names: LoopName) -> None:
    """Have these loops run soon after the current transaction commits."""
    for name in names:
        transaction.on_commit(partial(_send, name), robust=True)


def mark_due(name: LoopName) -> bool:
    """Mark a loop as due. Returns False if it was due already, and so has a task on its way."""
    [loop] = _loops_named(name.value) or [Loop.objects.get_or_create(name=name)[0]]
    return not loop.due and bool(Loop.objects.filter(name=name, due=False).update(due=True))


def due(names: Collection[LoopName]) -> set[LoopName]:
    return set(map(LoopName, Loop.objects.filter(name__in=names, due=True).values_list("name", flat=True)))


def take_due(names: Collection[LoopName]) -> set[LoopName]:
    """Clear and return the due loops. Call it before loading state, so later changes make them due again."""
    taken = due(names)
    Loop.objects.filter(name__in=taken).update(due=False)
    return taken


def mark_ran(names: Collection[str]) -> None:
    now = timezone.now()
    unbroken = When(ran_at__gt=now - OUTAGE, resumed_at__isnull=False, then=F("resumed_at"))
    Loop.objects.filter(name__in=names).update(ran_at=now, resumed_at=Case(unbroken, default=Value(now)))


def _send(name: LoopName) -> None:
    try:
        if mark_due(name):
            current_app.send_task(name.value)
    except (OperationalError, *outages.DATABASE_TROUBLE) as error:
        outages.warn("Could not wake a loop; beat will", error)
