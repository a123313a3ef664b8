"""Words why each steered job waits, for the sync loop to pass on to its owner on the cluster."""

from typing import Any

from django.core.cache import cache
from django.db.models import F, Q

from apps.control.decider import kept
from apps.engine.model import Origin
from apps.engine.queue import firsts_waiting
from apps.engine.reasons import why_not_started, why_waiting
from apps.engine.state import State
from apps.engine.steered import NO_NODE, why_newcomers_wait
from apps.jobs.models import Job, JobState

EXPLAINED = 200
REPEAT_S = 1800
"""Kubernetes forgets an Event after an hour."""
FAR_BACK = f"more than {EXPLAINED} jobs are ahead of it in the queue"


def run() -> None:
    may_wait = ~Q(state=JobState.RUNNING) | ~Q(wanted_ranks=[]) | Q(reason__startswith=NO_NODE)
    steered = Job.objects.unfinished().filter(may_wait, origin=Origin.STEERED)
    if not (
        rows := {row.id: row for row in steered.order_by().values_list("id", "state", "reason", named=True)}
    ):
        return
    if cache.add("reasons-repeated", True, REPEAT_S):
        steered.exclude(reason="").update(told="")
    with kept.for_reading() as snapshot:
        reasons, is_long = _reasons(snapshot.state, rows), len(snapshot.state.queue) >= EXPLAINED
    queued = steered.filter(state=JobState.QUEUED)
    queued.exclude(waits_on="").exclude(reason=F("waits_on")).update(reason=F("waits_on"))
    if is_long:
        queued.filter(waits_on="").exclude(id__in=list(reasons)).exclude(reason=FAR_BACK).update(
            reason=FAR_BACK
        )
    for job_id, reason in reasons.items():
        if reason != rows[job_id].reason:
            steered.filter(id=job_id, state=rows[job_id].state).update(reason=reason)


def _reasons(state: State, rows: dict[int, Any]) -> dict[int, str]:
    firsts = firsts_waiting(state)
    reasons = {job.id: why_waiting(state, job, firsts) for job in state.queue[:EXPLAINED] if job.id in rows}
    reasons |= {job.id: why_not_started(job) for job in state.expecting if job.id in rows and not job.running}
    for job in filter(None, map(state.jobs.get, rows)):
        if job.running and (rows[job.id].reason or NO_NODE).startswith(NO_NODE):
            reasons[job.id] = why_newcomers_wait(state, job)
    return reasons
