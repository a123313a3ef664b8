"""What to tell people about jobs that are waiting."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from apps.accounts.access import Actor
from apps.control.decider import kept
from apps.control.decider.job_rows import engine_job, moment
from apps.control.decider.loading import Snapshot
from apps.engine import cycle, forecast, spares
from apps.engine import model as engine
from apps.engine.admission import exceeds_whole_quota
from apps.engine.estimates import starts_s, takeover_s
from apps.engine.others import hardware_of
from apps.engine.queue import firsts_waiting
from apps.engine.reasons import why_not_started, why_waiting
from apps.engine.sizing import Shape
from apps.engine.state import State
from apps.engine.steered import why_newcomers_wait
from apps.formats.job.spec import JobSpec
from apps.health.models import Brake
from apps.jobs.models import Job, JobState
from apps.jobs.selectors import Place
from apps.jobs.services import draft

DRAFT_ID = 2**63 - 1


@dataclass(frozen=True, slots=True)
class Waiting:
    reason: str
    position: int | None = None
    """In the queue, from 1. None once it has its nodes."""
    estimated_start: datetime | None = None
    """Going by time limits and graces."""
    why_no_estimate: str = ""


@dataclass(frozen=True, slots=True)
class Outlook:
    """What submitting a job now would lead to."""

    starts_now: bool
    placement: list[Place]
    reason: str
    queue_position: int | None
    estimated_start: datetime | None
    why_no_estimate: str
    largest_job_now: Shape | None
    warning: str
    """Empty unless its slice size leaves a rack short of spares."""


def explain(jobs: Iterable[Job], state: State | None = None, *, estimates: bool = True) -> dict[int, Waiting]:
    """Say why each of the jobs that are in our queue or lack some of their nodes is waiting, by job id.

    Estimating a start plays out the queue ahead of the job, so a caller that shows none can skip it.
    """
    asked = {job.id for job in jobs if _may_be_waiting(job)}
    if not asked:
        return {}
    if state:
        return _explain(state, asked, estimates=estimates)
    with kept.for_reading() as snapshot:
        return _explain(snapshot.state, asked, estimates=estimates)


def dry_run(spec: JobSpec, actor: Actor) -> Outlook:
    with rehearse(spec, actor) as (outlook, _):
        return outlook


@contextmanager
def rehearse(spec: JobSpec, actor: Actor) -> Iterator[tuple[Outlook, engine.Job]]:
    """Run the real scheduler with this job added, and commit nothing. Yields the outlook and the job."""
    row = draft(spec, actor)
    row.id, row.submitted_at = DRAFT_ID, timezone.now()
    with kept.for_reading() as snapshot:
        snapshot.rehearsed.add(DRAFT_ID)
        yield _rehearse(snapshot, row, spec)


def _rehearse(snapshot: Snapshot, row: Job, spec: JobSpec) -> tuple[Outlook, engine.Job]:
    state = snapshot.state
    cycle.decide(state)
    job = engine_job(row, snapshot.teams[row.team_id])
    largest = forecast.largest_job_now(state, job, spec.slice_nodes)
    state.submit(job)
    cycle.schedule(state)

    seats = sorted((job.seats or job.next_seats).items())
    placement = [Place(rank=rank, node=node.name, rack=node.rack.name) for rank, (node, _) in seats]
    waiting = _explain(state, {job.id}).get(job.id, Waiting("", None, snapshot.now))
    outlook = Outlook(
        starts_now=job.running,
        placement=placement,
        reason=waiting.reason,
        queue_position=waiting.position,
        estimated_start=waiting.estimated_start,
        why_no_estimate=waiting.why_no_estimate,
        largest_job_now=largest,
        warning=spares.warning_for(job.slice_nodes, hardware_of(state.racks).largest_rack, state.policy),
    )
    return outlook, job


def _may_be_waiting(job: Job) -> bool:
    if job.state == JobState.RUNNING:
        return bool(job.wanted_ranks)
    return job.state in (JobState.QUEUED, JobState.STARTING) and not job.is_observed


def _explain(state: State, asked: set[int], *, estimates: bool = True) -> dict[int, Waiting]:
    explained = {
        job.id: _waiting(state, job, why_not_started(job), None, takeover_s(state, job))
        for job in state.expecting
        if job.id in asked
    }
    explained |= {
        job.id: Waiting(job.waits_on)
        for job_id in asked
        if (job := state.jobs.get(job_id)) and job.waits_on and job.is_queued
    }
    explained |= {
        job.id: Waiting(why)
        for job_id in asked
        if (job := state.jobs.get(job_id)) and (why := why_newcomers_wait(state, job))
    }
    places = [(position, job) for position, job in enumerate(state.queue, start=1) if job.id in asked]
    if places:
        firsts = firsts_waiting(state)
        is_braked = estimates and Brake.current().engaged
        starts = starts_s(state, [job for _, job in places]) if estimates and not is_braked else {}
        for position, job in places:
            reason = why_waiting(state, job, firsts)
            explained[job.id] = (
                _waiting(state, job, reason, position, starts.get(job), is_braked=is_braked)
                if estimates
                else Waiting(reason, position)
            )
    return explained


def _waiting(
    state: State,
    job: engine.Job,
    reason: str,
    position: int | None,
    start_s: float | None,
    *,
    is_braked: bool = False,
) -> Waiting:
    """Word an estimate. `start_s` is infinite if no time can be given, and None if it was not worked out."""
    if start_s is not None and (start := moment(start_s)):
        return Waiting(reason, position, start)
    if exceeds_whole_quota(job):
        why = "waiting will not help"
    elif state.policy.paused:
        why = "nobody knows when scheduling will resume"
    elif is_braked:
        why = "the health brake is on, so nobody knows which nodes will stay in service"
    elif start_s is None:
        why = "the queue is too long to work out a start that far ahead"
    else:
        why = "that depends on a job with no time limit, a hold with no end, a repair or more nodes"
    return Waiting(reason, position, None, why)
