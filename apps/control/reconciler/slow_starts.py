"""Launches that do not start: records what they wait for, says so on their jobs, and at last gives up."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Value
from django.db.models.functions import Coalesce

from apps.backends.base import CANNOT_START, LaunchStatus, Phase
from apps.jobs.models import Job, JobState, Launch, LaunchState
from apps.jobs.selectors import SLOW_START
from apps.loops.models import Loop
from apps.loops.wakeups import LoopName

GIVE_UP_AFTER = timedelta(hours=2)
NOT_STARTED = "some of its ranks have not started after a minute"


class Wait(NamedTuple):
    """A pending launch, as its row has it."""

    id: int
    since: datetime | None
    message: str
    job_reason: str


def given_up(waits: Sequence[Wait], now: datetime) -> dict[int, LaunchStatus]:
    """Return an end for each launch that has waited too long. Time that sync was down does not count."""
    overdue = [wait for wait in waits if wait.since and now - wait.since > GIVE_UP_AFTER]
    if not overdue or now - Loop.objects.get(name=LoopName.SYNC).up_since(now) <= GIVE_UP_AFTER:
        return {}
    said = "It did not start within 2 hours. "
    return {it.id: LaunchStatus(Phase.GONE, CANNOT_START, message=said + it.message) for it in overdue}


def changed(waits: Sequence[Wait], statuses: Mapping[int, LaunchStatus], now: datetime) -> dict[int, str]:
    """Return the backend's words for each launch whose row, or whose job's reason, is out of date."""
    found = {}
    for wait in waits:
        message = statuses[wait.id].message if wait.id in statuses else wait.message
        if (
            not wait.since
            or message != wait.message
            or (now - wait.since > SLOW_START and not wait.job_reason)
        ):
            found[wait.id] = message
    return found


def record(messages: Mapping[int, str], now: datetime) -> None:
    by_message = defaultdict(list)
    for launch_id, message in messages.items():
        by_message[message].append(launch_id)
    pending = Launch.objects.filter(state=LaunchState.PENDING)
    for message, ids in by_message.items():
        pending.filter(id__in=ids).update(
            message=message, pending_since=Coalesce("pending_since", Value(now))
        )
    slow = pending.filter(id__in=messages, pending_since__lt=now - SLOW_START).values("attempt__job_id")
    # Anyone may read a job's reason, so the backend's words stay on the launch.
    jobs = Job.objects.filter(id__in=slow, state__in=[JobState.STARTING, JobState.RUNNING], reason="")
    jobs.update(reason=NOT_STARTED)
