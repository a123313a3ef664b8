from collections.abc import Iterator, Sequence
from dataclasses import fields
from datetime import timedelta
from typing import TypedDict

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.accounts.access import Actor
from apps.accounts.models import Role, User
from apps.backends.base import CANNOT_START
from apps.clusters.commands import Act
from apps.errors import Forbidden
from apps.fleet.models import Node, Rack
from apps.fleet.selectors import hardware_by_type
from apps.formats.job.spec import JobSpec
from apps.jobs.elsewhere import require_launched_here
from apps.jobs.models import Claim, Job, JobState, Launch, LaunchState

SLOW_START = timedelta(minutes=1)


class Place(TypedDict):
    rank: int
    node: str
    rack: str


def may_read_details(job: Job, user: User) -> bool:
    """Whether the user may see the job's command, environment and logs. Its team and operators may."""
    if user.has_role(Role.OPERATOR) or job.owner_id == user.id:
        return True
    return job.team_id in user.team_ids


def may_manage(job: Job, actor: Actor) -> bool:
    if not job.is_launched_here:
        return False
    return isinstance(actor, str) or (actor.has_role(Role.SUBMITTER) and may_read_details(job, actor))


def placements(jobs: Sequence[Job]) -> dict[int, list[Place]]:
    """Map each job's id to where its ranks are, or are about to start, in order. Empty if it has no nodes."""
    by_rank: dict[int, dict[int, Place]] = {job.id: {} for job in jobs}
    # A rank's own seat wins over its next one.
    claims = Claim.objects.filter(job_id__in=by_rank).order_by("-is_next")
    rows = claims.values_list("job_id", "rank", "gpu__node__name", "gpu__node__rack__name")
    for job_id, rank, node, rack in rows:
        by_rank[job_id][rank] = Place(rank=rank, node=node, rack=rack)
    for job_id, rank, seen in _observed_seats(jobs):
        by_rank[job_id][rank] = Place(rank=rank, node=seen.name, rack=seen.rack.name)
    return {job_id: [places[rank] for rank in sorted(places)] for job_id, places in by_rank.items()}


def rack_names(jobs: Sequence[Job]) -> dict[int, list[str]]:
    """Map each job's id to the racks where it has nodes or is promised some, as people call them."""
    names: dict[int, list[str]] = {job.id: [] for job in jobs}
    claims = Claim.objects.filter(job_id__in=names).order_by("gpu__node__rack__name")
    rows = claims.values_list("job_id", "gpu__node__rack__name", "gpu__node__rack__alias")
    for job_id, name, alias in rows.distinct():
        names[job_id].append(alias or name)
    for job_id, rack in dict.fromkeys((job_id, node.rack) for job_id, _, node in _observed_seats(jobs)):
        if rack.name != Rack.NONE:
            names[job_id].append(rack.alias or rack.name)
    return names


def racks_of_attempts(job: Job) -> dict[int, list[str]]:
    """Map each attempt's number to the racks that it was launched in, as people call them."""
    names: dict[int, list[str]] = {}
    launches = Launch.objects.filter(attempt__job=job).order_by("rack__name")
    for number, name, alias in launches.values_list(
        "attempt__number", "rack__name", "rack__alias"
    ).distinct():
        names.setdefault(number, []).append(alias or name)
    return names


def _observed_seats(jobs: Sequence[Job]) -> Iterator[tuple[int, int, Node]]:
    """Yield the job's id, the rank and the node for each seat of the observed jobs, which hold no claims."""
    seats = {
        job.id: job.seen["seats"] for job in jobs if job.is_observed and job.seen and not job.finished_at
    }
    names = {name for of_job in seats.values() for name, _ in of_job}
    nodes = Node.objects.select_related("rack").in_bulk(names, field_name="name")
    for job_id, of_job in seats.items():
        for rank, node in enumerate(nodes[name] for name, _ in of_job if name in nodes):
            yield job_id, rank, node


def launches_of(job: Job, rank: int, attempt: int | None = None) -> QuerySet[Launch]:
    """Return a rank's launches, oldest first, by default in the latest attempt."""
    launches = Launch.objects.filter(attempt__job=job, attempt__number=attempt or job.attempt, rank=rank)
    return launches.select_related("attempt", "node")


def left_running(job: Job) -> QuerySet[Launch]:
    """Return the launches of a job that was set aside, which no loop will stop."""
    return Launch.objects.filter(attempt__job=job, released=True, state=LaunchState.RUNNING)


def slow_starts() -> QuerySet[Launch]:
    """Return the launches that should be running by now, the longest wait first."""
    waiting = Launch.objects.filter(gone_at=None, released=False, state=LaunchState.PENDING)
    return waiting.filter(pending_since__lt=timezone.now() - SLOW_START).order_by("pending_since", "id")


def backend_says(job: Job) -> str:
    """Return the backend's words for why a rank has not started. Only for those who may read details."""
    waits = Q(state=LaunchState.PENDING, released=False)
    could_not_start = Q(exit_code=CANNOT_START, attempt__job__state=JobState.FAILED)
    launches = Launch.objects.filter(waits | could_not_start, attempt__job=job, attempt__number=job.attempt)
    return launches.exclude(message="").values_list("message", flat=True).first() or ""


def spec_of(job: Job, actor: Actor) -> JobSpec:
    """Return the spec that would submit the same job again, with its command and environment."""
    require_launched_here(job, Act.RESUBMIT)
    if not may_manage(job, actor):
        raise Forbidden(f"only its team and operators may resubmit job {job.id}")
    asked = {field.name: getattr(job, field.name) for field in fields(JobSpec)}
    asked |= {"team": str(job.team or ""), "profile": str(job.profile or "")}
    # Where types differ in GPUs for each node, a count of nodes would not be the same size again.
    is_ambiguous = not job.gpu_type and len({it.gpus_per_node for it in hardware_by_type().values()}) > 1
    if job.shares_node or not (job.node_gpus and is_ambiguous):
        del asked["nodes" if job.shares_node else "gpus"]
    elif not job.team or job.team.quota_gpus is None:  # Under a quota, either may be what was asked for.
        del asked["nodes"]
    return JobSpec(**asked)
