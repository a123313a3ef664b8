"""Takes a job that makes a loop throw out of the loops' sight, so that the other jobs go on.

Only UPDATE and DELETE touch its rows, as reading them may be what throws.
"""

import logging
from collections.abc import Collection
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from apps.audit.models import Event
from apps.audit.services import record
from apps.engine.model import Origin
from apps.jobs.models import Attempt, Claim, Job, JobState, Launch, LaunchState
from apps.loops.lease import Holder, LeaseLost
from apps.loops.outages import DATABASE_TROUBLE
from apps.loops.wakeups import LoopName, wake

logger = logging.getLogger(__name__)

ACTION = "set_aside"
MOST_IN_AN_HOUR = 10
"""Any more, and the fault is likelier ours than the jobs'. It must not be allowed to empty the queue."""
GRACE_S = 30
NOT_A_JOBS_FAULT = (LeaseLost, *DATABASE_TROUBLE)


def set_aside(job_id: int, error: Exception, holder: Holder, actor: str) -> bool:
    """Fail the job, or let a steered one go, so that the loop can go on.

    Returns False if the hourly limit is used up. The reason names only the kind of error, whose words
    may quote the job.
    """
    with holder.transaction():
        events = Event.objects.filter(action=ACTION, kind="job")
        is_steered = Job.objects.filter(id=job_id, origin=Origin.STEERED).exists()
        take_out = _hand_back if is_steered else withdraw
        if events.filter(subject=str(job_id)).exists():
            take_out([job_id], "")
            return True
        if events.filter(at__gt=timezone.now() - timedelta(hours=1)).count() >= MOST_IN_AN_HOUR:
            return False
        why = f"set aside, as it made the {actor} fail ({type(error).__name__})"
        if is_steered:
            why += "; it goes on, and its cluster's own scheduler places it from now on"
        elif Launch.objects.filter(attempt__job=job_id, state=LaunchState.RUNNING).exists():
            why += "; its ranks were left running, and keep their nodes until they end or it is cancelled"
        take_out([job_id], why)
        record(actor, ACTION, "job", job_id, why)
        wake(LoopName.SCHEDULE, LoopName.SYNC)
    logger.error("Job %s was %s", job_id, why, exc_info=error)
    return True


def withdraw(job_ids: Collection[int], why: str) -> None:
    """Fail the jobs and drop their claims. Running ranks go on as stuck, which keeps their nodes closed."""
    now, jobs = timezone.now(), Job.objects.filter(id__in=job_ids)
    list(jobs.order_by("id").select_for_update(no_key=True).values_list("id"))
    jobs.unfinished().update(state=JobState.FAILED, reason=why, finished_at=now, version=F("version") + 1)
    Claim.objects.filter(job__in=job_ids).delete()
    Attempt.objects.filter(job__in=job_ids, ended_at=None).update(ended_at=now)
    launches = Launch.objects.filter(attempt__job__in=job_ids, released=False)
    launches.filter(state=LaunchState.PENDING).update(state=LaunchState.STOPPING, grace_s=GRACE_S)
    launches.update(released=True)


def _hand_back(job_ids: Collection[int], why: str) -> None:
    """Only observe these steered jobs from now on. The sync loop has whatever of them waits released."""
    jobs = Job.objects.filter(id__in=job_ids)
    unfinished = list(jobs.unfinished().values_list("id", flat=True))
    withdraw(job_ids, why)
    Launch.objects.filter(attempt__job__in=job_ids, gone_at=None).update(
        state=LaunchState.GONE, gone_at=timezone.now()
    )
    jobs.filter(id__in=unfinished).update(
        origin=Origin.OBSERVED,
        is_set_aside=True,
        state=JobState.QUEUED,
        finished_at=None,
        seen_digest="",
        wanted_ranks=[],
    )
