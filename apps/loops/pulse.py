"""Whether each loop that beat wakes is still running."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from celery import current_app
from django.utils import timezone

from apps import clock
from apps.loops.models import OUTAGE, Loop
from apps.loops.outages import DATABASE_TROUBLE
from apps.loops.wakeups import LoopName, mark_ran
from apps.queries import compiled

MISSED_TURNS = 2
"""A slow loop is quiet only once it has missed this many."""

_judges = compiled(lambda: Loop.objects.filter(name__in=["?", "??"]))


@dataclass(frozen=True, slots=True)
class Pulse:
    name: str
    every_s: int
    ran_at: datetime | None
    age_s: float
    is_running: bool
    is_quiet: bool
    """A loop is neither when the workers have just started, and its turn has not come."""


def pulses() -> list[Pulse]:
    now = timezone.now()
    loops = Loop.objects.in_bulk()
    workers_up_for = now - min((loop.up_since(now) for loop in loops.values()), default=now)
    found = []
    for name, entry in current_app.conf.beat_schedule.items():
        loop = loops.get(name) or Loop(name)
        turns = timedelta(seconds=MISSED_TURNS * entry["schedule"])
        is_running = loop.age_s < (OUTAGE + turns).total_seconds()
        is_quiet = not is_running and not timedelta(0) < workers_up_for < turns
        found.append(Pulse(name, entry["schedule"], loop.ran_at, loop.age_s, is_running, is_quiet))
    return found


def now_for_the_loops() -> datetime:
    """Return the time to stamp on what the loops will judge by its age, even if our clock is behind."""
    now = timezone.now()
    theirs = max((loop.ran_at for loop in _judges("triage", "recover") if loop.ran_at), default=now)
    return theirs if (theirs - now).total_seconds() > clock.SLACK_S else now


def on_task_success(sender: Any, **_: object) -> None:
    """Record that a periodic task ran. Leased loops record their own, as their task may have done nothing."""
    if sender.name in sender.app.conf.beat_schedule and sender.name not in list(LoopName):
        with suppress(*DATABASE_TROUBLE):
            mark_ran([sender.name])
