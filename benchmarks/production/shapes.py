"""Shapes of queue, on a fleet where large jobs run and a submitted job can still start at once."""

from collections.abc import Callable
from datetime import timedelta
from random import Random

from django.utils import timezone

from apps.accounts.models import Team
from apps.fleet.models import Hold, Rack
from apps.jobs.models import Job, JobState
from benchmarks import workload

LARGE_JOBS = 100
RESERVED_RACKS = 60
HOUR = 3600


def large_jobs() -> list[Job]:
    """Start on an empty fleet the 16-node jobs whose nodes will fail."""
    workload.empty_fleet()
    large = [Job(nodes=16, slice_nodes=16, gpus=64, time_limit_s=HOUR) for _ in range(LARGE_JOBS)]
    Job.objects.bulk_create(large)
    workload.decide_until_at_rest()
    return large


def none_waiting(jobs: int) -> None:
    """Queue nothing."""


def backlog(jobs: int) -> None:
    """Fill the fleet with mixed jobs, but for some racks that are reserved for the submitter's team."""
    random, team = Random(1), Team.objects.get_or_create(name="admin")[0]
    Hold.objects.bulk_create(
        Hold(rack=rack, team=team, owner=workload.ACTOR) for rack in Rack.objects.reverse()[:RESERVED_RACKS]
    )
    workload.queue_mixed_jobs(jobs, random)
    workload.decide_until_at_rest()
    workload.queue_mixed_jobs(jobs - Job.objects.filter(state=JobState.QUEUED).count(), random)


def over_quota(jobs: int) -> None:
    """Queue mixed jobs whose teams have a quota of 0."""
    workload.queue_mixed_jobs(jobs, Random(1))
    Team.objects.filter(name__startswith="team-").update(quota_gpus=0)


def behind_windows(jobs: int) -> None:
    """Give each rack a window of its own in about two hours, and queue jobs that would all run into them."""
    random, now = Random(1), timezone.now()
    starts = {rack: now + timedelta(hours=2, seconds=10 * n) for n, rack in enumerate(Rack.objects.all())}
    Hold.objects.bulk_create(
        Hold(rack=rack, starts_at=at, ends_at=at + timedelta(hours=2), drains=True, owner=workload.ACTOR)
        for rack, at in starts.items()
    )
    workload.queue_mixed_jobs(jobs, random, movable_share=0, shortest_s=3 * HOUR)


def one_gpu_burst(jobs: int) -> None:
    """Queue jobs of one GPU, which can all start."""
    small = (Job(nodes=1, slice_nodes=1, gpus=1, shares_node=True, time_limit_s=HOUR) for _ in range(jobs))
    Job.objects.bulk_create(small, batch_size=1000)


WAITING_SHAPES: list[Callable[[int], None]] = [backlog, over_quota, behind_windows]
