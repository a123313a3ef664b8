"""Keeps a step of the wall clock out of the time that running jobs have run, and so out of their limits."""

import logging
import socket
from datetime import timedelta
from functools import cache
from pathlib import Path
from uuid import uuid4

from django.db.models import F

from apps import clock
from apps.engine.model import Origin
from apps.jobs.models import Attempt, Job
from apps.loops.lease import Holder
from apps.loops.models import HostClock
from apps.queries import compiled

logger = logging.getLogger(__name__)

_clocks_of = compiled(lambda: HostClock.objects.filter(boot="?"))


def follow(holder: Holder) -> bool:
    """Move running attempts' starts by as much as this host's clock has stepped. Returns True if it had.

    Every host's offset moves with them. So a step that all hosts take is followed once, and one that a
    single host takes is undone whenever another decides.
    """
    if (offset_s := clock.offset_s()) is None:
        return False
    [known] = _clocks_of(_boot()) or [
        HostClock.objects.get_or_create(boot=_boot(), defaults={"offset_s": offset_s})[0]
    ]
    if abs(step_s := offset_s - known.offset_s) <= clock.SLACK_S:
        return False
    with holder.transaction():
        running = Job.objects.unfinished().filter(attempt__gt=0).exclude(origin=Origin.OBSERVED)
        list(
            running.order_by("id").select_for_update(no_key=True).values_list("id")
        )  # Jobs are locked first.
        attempts = Attempt.objects.filter(job__in=running, ended_at=None)
        attempts.update(started_at=F("started_at") + timedelta(seconds=step_s))
        HostClock.objects.update(offset_s=F("offset_s") + step_s)
    logger.warning("The clock has stepped by %+.0f s. Running jobs keep the time that they had left.", step_s)
    return True


@cache
def _boot() -> str:
    """Name the monotonic clock that this process reads. Where the system does not, no other shares it."""
    path = Path("/proc/sys/kernel/random/boot_id")
    return f"{socket.gethostname()} {path.read_text().strip() if path.exists() else uuid4()}"
