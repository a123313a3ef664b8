"""One pass over the queue: jobs start in order, and later ones fill in around the first that cannot."""

from apps.engine import defrag
from apps.engine.admission import (
    fits_when_emptied,
    is_cheaper_than_waiting,
    is_over_quota,
    preempt_on_a_shared_node,
    start_on_idle_nodes,
    take_room,
)
from apps.engine.backfill import Backfill
from apps.engine.eligibility import nodes_for
from apps.engine.model import Job, Plan
from apps.engine.node_sets import NodeSet
from apps.engine.placement import NO_LIMITS
from apps.engine.state import State


def schedule(state: State) -> None:
    if state.policy.paused:
        return
    queue = list(state.queue)
    for place, job in enumerate(queue):
        if job.preemptible:
            Backfill(state, None).run(queue[place:])
            return
        if not job.is_queued or is_over_quota(state, job):
            continue
        nodes = nodes_for(state, job)
        if start_on_idle_nodes(state, job, nodes, NO_LIMITS) or not fits_when_emptied(job, nodes):
            continue
        if not (_evict_for(state, job, nodes) or _defragment_for(state, job, nodes, queue[place + 1 :])):
            Backfill(state, job).run(queue[place + 1 :])
            return


def first_waiting(state: State) -> Job | None:
    """Return the job that holds the reservation."""
    for job in state.queue:
        if not (job.preemptible or is_over_quota(state, job)) and fits_when_emptied(
            job, nodes_for(state, job)
        ):
            return job
    return None


def suggestion(state: State) -> Plan | None:
    """Return the plan that automatic defragmentation would start now."""
    job = first_waiting(state)
    plan = _plan_worth_running(state, job, nodes_for(state, job)) if job else None
    return plan if plan and any(move.seats for move in plan.moves) else None


def _evict_for(state: State, job: Job, nodes: NodeSet) -> bool:
    return preempt_on_a_shared_node(state, job, nodes, NO_LIMITS) or take_room(
        state, defrag.room_by_eviction(state, job, nodes, job.slices)
    )


def _defragment_for(state: State, job: Job, nodes: NodeSet, behind: list[Job]) -> bool:
    if not defrag.may_defragment_for(state, job) or defrag.nodes_within_reach(state, job, nodes) < job.nodes:
        return False
    if not job.displaced:
        # Scattered nodes that shorter jobs can use as they are need no moves, so backfill has them first.
        Backfill(state, job).fill_gaps(other for other in behind if other.time_left_s < job.time_left_s)
    return take_room(state, _plan_worth_running(state, job, nodes))


def _plan_worth_running(state: State, job: Job, nodes: NodeSet) -> Plan | None:
    plan = defrag.room_by_moves(state, job, nodes, job.slices)
    return plan if plan and is_cheaper_than_waiting(state, plan, job, nodes) else None
