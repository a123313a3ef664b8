"""Finds the rank that failed first, which is the likeliest cause of an attempt's failure."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q

from apps.jobs.models import Job, JobState, Launch

SEEN_TOGETHER = timedelta(seconds=0.25)
"""Ends that were noticed this close together, and that the backend did not date, have no known order."""


@dataclass(frozen=True, slots=True)
class Failure:
    launch: Launch
    tied_ranks: list[int]
    """The backend's clock cannot tell their ends from its end, so one of these may have been the first."""
    later_ranks: list[int]


def telling_failure(job: Job, attempt: int | None = None) -> Failure | None:
    """Find the failure to show: in the given attempt, or else in the latest or the one before it."""
    failure = first_failure(job, attempt or job.attempt)
    if failure or attempt or job.state == JobState.SUCCEEDED:
        return failure
    return first_failure(job, job.attempt - 1)


def first_failure(job: Job, attempt: int) -> Failure | None:
    """Find the rank that first exited with an error, or vanished. Those that we stopped did not fail."""
    ended = Launch.objects.filter(attempt__job=job, attempt__number=attempt, signalled=False)
    failed = ended.exclude(exit_code=0).filter(Q(exit_code__isnull=False) | Q(stop_sent_at=None))
    return first_among(failed.select_related("attempt", "node").order_by("rank", "id"))


def first_among(launches: Iterable[Launch]) -> Failure | None:
    """Find which of an attempt's failed launches, given in rank order, really ended first."""
    noticed = {launch: launch.gone_at for launch in launches if launch.gone_at}
    if not noticed:
        return None
    earliest = _may_be_first(noticed)
    # Peers die alike of a lost rank, so among equals the odd one out is the likeliest cause.
    codes = Counter(launch.exit_code for launch in noticed)
    first = min(earliest, key=lambda launch: codes[launch.exit_code])
    tied = [launch.rank for launch in earliest if launch != first]
    return Failure(first, tied, [launch.rank for launch in noticed if launch not in earliest])


def _may_be_first(noticed: dict[Launch, datetime]) -> list[Launch]:
    """Return the launches that no other is known to have ended before, given when each end was noticed."""
    one_had_ended = min(
        launch.ended_at + timedelta(seconds=launch.ended_within_s or 0) if launch.ended_at else at
        for launch, at in noticed.items()
    )
    first_pass = min(noticed.values()) + SEEN_TOGETHER
    return [
        launch
        for launch, at in noticed.items()
        if (launch.ended_at < one_had_ended if launch.ended_at else at <= first_pass)
    ]
