from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import TypedDict

from django.db.models import Q, QuerySet

from apps.accounts.access import Actor
from apps.accounts.models import Role, User
from apps.errors import Forbidden
from apps.formats.job.spec import JobSpec
from apps.jobs.models import Claim, Job, JobState, Launch, LaunchState

SEEN_TOGETHER = timedelta(seconds=0.25)
"""An end is dated when the sync loop records it, so ends this close have no known order."""


class Place(TypedDict):
    rank: int
    node: str
    rack: str


@dataclass(frozen=True, slots=True)
class Failure:
    launch: Launch
    tied_ranks: list[int]
    """Seen to fail at the same moment, so one of these may have been the first."""
    later_ranks: list[int]


def may_read_details(job: Job, user: User) -> bool:
    """Whether the user may see the job's command, environment and logs. Its team and operators may."""
    if user.has_role(Role.OPERATOR) or job.owner_id == user.id:
        return True
    return job.team_id in user.team_ids


def may_manage(job: Job, actor: Actor) -> bool:
    return isinstance(actor, str) or (actor.has_role(Role.SUBMITTER) and may_read_details(job, actor))


def placements(jobs: Iterable[Job]) -> dict[int, list[Place]]:
    """Map each job's id to where its ranks are, or are about to start, in order. Empty if it has no nodes."""
    by_rank: dict[int, dict[int, Place]] = {job.id: {} for job in jobs}
    # A rank's own seat wins over its next one.
    claims = Claim.objects.filter(job_id__in=by_rank).order_by("-is_next")
    rows = claims.values_list("job_id", "rank", "gpu__node__name", "gpu__node__rack__name")
    for job_id, rank, node, rack in rows:
        by_rank[job_id][rank] = Place(rank=rank, node=node, rack=rack)
    return {job_id: [places[rank] for rank in sorted(places)] for job_id, places in by_rank.items()}


def rack_names(jobs: Iterable[Job]) -> dict[int, list[str]]:
    """Map each job's id to the racks where it has nodes, or is promised some."""
    names: dict[int, list[str]] = {job.id: [] for job in jobs}
    claims = Claim.objects.filter(job_id__in=names).order_by("gpu__node__rack__name")
    for job_id, name in claims.values_list("job_id", "gpu__node__rack__name").distinct():
        names[job_id].append(name)
    return names


def launches_of(job: Job, rank: int, attempt: int | None = None) -> QuerySet[Launch]:
    """Return a rank's launches, oldest first, by default in the latest attempt."""
    launches = Launch.objects.filter(attempt__job=job, attempt__number=attempt or job.attempt, rank=rank)
    return launches.select_related("attempt", "node")


def left_running(job: Job) -> QuerySet[Launch]:
    """Return the launches of a job that was set aside, which no loop will stop."""
    return Launch.objects.filter(attempt__job=job, released=True, state=LaunchState.RUNNING)


def first_failure(job: Job, attempt: int) -> Failure | None:
    """Find the rank that first exited with an error, or vanished. Those that we stopped did not fail."""
    ended = Launch.objects.filter(attempt__job=job, attempt__number=attempt, signalled=False)
    failed = ended.exclude(exit_code=0).filter(Q(exit_code__isnull=False) | Q(stop_sent_at=None))
    launches = failed.select_related("attempt", "node").order_by("rank", "id")
    ends = {launch: launch.gone_at for launch in launches if launch.gone_at}
    if not ends:
        return None
    until = min(ends.values()) + SEEN_TOGETHER
    first, *tied = (launch for launch, at in ends.items() if at <= until)
    return Failure(first, [it.rank for it in tied], [it.rank for it, at in ends.items() if at > until])


def telling_failure(job: Job, attempt: int | None = None) -> Failure | None:
    """Find the failure to show: in the given attempt, or else in the latest or the one before it."""
    failure = first_failure(job, attempt or job.attempt)
    if failure or attempt or job.state == JobState.SUCCEEDED:
        return failure
    return first_failure(job, job.attempt - 1)


def spec_of(job: Job, actor: Actor) -> JobSpec:
    """Return the spec that would submit the same job again, with its command and environment."""
    if not may_manage(job, actor):
        raise Forbidden(f"only its team and operators may resubmit job {job.id}")
    asked = {field.name: getattr(job, field.name) for field in fields(JobSpec)}
    asked |= {"team": str(job.team or ""), "profile": str(job.profile or "")}
    del asked["nodes" if job.shares_node else "gpus"]
    return JobSpec(**asked)
