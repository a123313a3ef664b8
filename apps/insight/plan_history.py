"""Reading plans: whom one affects, and how well past ones kept their promises."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Prefetch, Q, QuerySet, Sum
from django.utils import timezone

from apps.control.models import Move, Plan, PlanState
from apps.engine.model import Step
from apps.jobs.models import Job

RECORD_DAYS = 30


@dataclass(frozen=True, slots=True)
class TrackRecord:
    """How well plans kept their promises, over those that ran and ended in the last `days`."""

    days: int
    plans: int
    automatic: int
    aborted: int
    promised_slices: int
    real_slices: int
    moves: int
    spent_gpu_hours: float


@dataclass(frozen=True, slots=True)
class Affected:
    """A team, or the owner of jobs that have none."""

    name: str
    jobs: int
    gpus: int
    cost_gpu_hours: float


def listed() -> QuerySet[Plan]:
    costs = Move.objects.only("plan", "cost_gpu_s", "step")
    return Plan.objects.select_related("rack").prefetch_related(Prefetch("moves", costs))


def moves_with_jobs() -> QuerySet[Move]:
    return Move.objects.select_related("job__team", "job__owner", "observed_job__team")


def in_full() -> QuerySet[Plan]:
    moves = Prefetch("moves", moves_with_jobs())
    return Plan.objects.select_related("rack", "for_job").prefetch_related("racks", moves)


def affected(plan: Plan) -> list[Affected]:
    """List whom the plan affects, those who lose most first."""
    groups: defaultdict[str, list[tuple[Job, float]]] = defaultdict(list)
    for move in plan.moves.all():
        if (job := move.job or move.observed_job) and move.step != Step.SKIPPED:
            groups[f"Team {job.team}" if job.team else job.owner_name or "No team"].append(
                (job, move.cost_gpu_hours)
            )
    totals = [
        Affected(name, len(moved), sum(job.gpus for job, _ in moved), sum(cost for _, cost in moved))
        for name, moved in groups.items()
    ]
    return sorted(totals, key=lambda group: -group.cost_gpu_hours)


def track_record() -> TrackRecord:
    since = timezone.now() - timedelta(days=RECORD_DAYS)
    ended = Plan.objects.filter(ended_at__gte=since, real_slices__isnull=False)
    plans = ended.aggregate(
        plans=Count("id"),
        by_scheduler=Count("id", filter=Q(automatic=True)),
        aborted=Count("id", filter=Q(state=PlanState.ABORTED)),
        promised=Sum("promised_slices", default=0),
        real=Sum("real_slices", default=0),
    )
    made = Move.objects.filter(plan__in=ended, step__in=Move.BEGUN)
    moves = made.aggregate(moves=Count("id"), gpu_s=Sum("cost_gpu_s", default=0.0))
    return TrackRecord(
        days=RECORD_DAYS,
        plans=plans["plans"],
        automatic=plans["by_scheduler"],
        aborted=plans["aborted"],
        promised_slices=plans["promised"],
        real_slices=plans["real"],
        moves=moves["moves"],
        spent_gpu_hours=moves["gpu_s"] / 3600,
    )
