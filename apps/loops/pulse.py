"""Whether each loop that beat wakes is still running."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from celery import current_app
from django.utils import timezone

from apps.loops.models import OUTAGE, Loop
from apps.loops.outages import DATABASE_TROUBLE
from apps.loops.wakeups import LoopName, mark_ran

MISSED_TURNS = 2
"""A slow loop is quiet only once it has missed this many."""


@dataclass(frozen=True, slots=True)
class Pulse:
    name: str
    every_s: int
    ran_at: datetime | None
    is_running: bool
    is_quiet: bool
    """A loop is neither when the workers have just started, and its turn has not come."""


def pulses() -> list[Pulse]:
    now = timezone.now()
    loops = Loop.objects.in_bulk()
    workers_up_for = now - min((loop.up_since(now) for loop in loops.values()), default=now)
    found = []
    for name, entry in current_app.conf.beat_schedule.items():
        ran_at = loops[name].ran_at if name in loops else None
        turns = timedelta(seconds=MISSED_TURNS * entry["schedule"])
        is_running = ran_at is not None and now - ran_at < OUTAGE + turns
        is_quiet = not is_running and not timedelta(0) < workers_up_for < turns
        found.append(Pulse(name, entry["schedule"], ran_at, is_running, is_quiet))
    return found


def on_task_success(sender: Any, **_: object) -> None:
    """Record that a periodic task ran. Leased loops record their own, as their task may have done nothing."""
    if sender.name in sender.app.conf.beat_schedule and sender.name not in list(LoopName):
        with suppress(*DATABASE_TROUBLE):
            Loop.objects.get_or_create(name=sender.name)
            mark_ran([sender.name])
