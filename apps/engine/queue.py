"""One pass over the queue: jobs start in order, and later ones fill in around the first that cannot.

Each GPU type has a first waiting job of its own.
"""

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
from apps.engine.reservation import First, reserve_for
from apps.engine.state import State


def schedule(state: State) -> None:
    if state.policy.paused:
        return
    queue, firsts = list(state.queue), list[First]()
    backfill_from = len(queue)
    for place, job in enumerate(queue):
        if job.preemptible or (firsts and len(firsts) >= len(state.node_gpus)):
            backfill_from = min(backfill_from, place)
            break
        if not job.is_queued or is_over_quota(state, job):
            continue
        nodes = _not_waited_for(nodes_for(state, job), firsts)
        if start_on_idle_nodes(state, job, nodes, NO_LIMITS) or not fits_when_emptied(state, job, nodes):
            continue
        if not (_evict_for(state, job, nodes) or _defragment_for(state, job, nodes, queue[place + 1 :])):
            firsts.append(_as_first(state, job, nodes))
            backfill_from = min(backfill_from, place + 1)
    Backfill(state, firsts).run(queue[backfill_from:])


def firsts_waiting(state: State) -> list[First]:
    """Return the jobs that hold a reservation, in queue order. Each GPU type has at most one."""
    firsts: list[First] = []
    for job in state.queue:
        if job.preemptible or len(firsts) >= len(state.node_gpus):
            break
        nodes = _not_waited_for(nodes_for(state, job), firsts)
        if fits_when_emptied(state, job, nodes) and not is_over_quota(state, job):
            firsts.append(_as_first(state, job, nodes))
    return firsts


def suggestion(state: State) -> Plan | None:
    """Return the plan that automatic defragmentation would start now."""
    plans = (_plan_worth_running(state, job, nodes_for(state, job)) for job, _ in firsts_waiting(state))
    return next((plan for plan in plans if plan and any(move.seats for move in plan.moves)), None)


def _not_waited_for(nodes: NodeSet, firsts: list[First]) -> NodeSet:
    """Leave out the GPU types that an earlier job waits for. Those are backfill's to give."""
    return (
        nodes.of_types(nodes.gpu_types.difference(*(it.nodes.gpu_types for it in firsts)))
        if firsts
        else nodes
    )


def _as_first(state: State, job: Job, nodes: NodeSet) -> First:
    """Have a job that could use several types wait for the one where it can start soonest."""
    if len(nodes.gpu_types) > 1:
        nodes = nodes.of_types(frozenset(rack.gpu_type for rack in reserve_for(state, job, nodes).allowance))
    return First(job, nodes)


def _evict_for(state: State, job: Job, nodes: NodeSet) -> bool:
    return preempt_on_a_shared_node(state, job, nodes, NO_LIMITS) or take_room(
        state, defrag.room_by_eviction(state, job, nodes, job.slices)
    )


def _defragment_for(state: State, job: Job, nodes: NodeSet, behind: list[Job]) -> bool:
    if not defrag.may_defragment_for(state, job) or defrag.nodes_within_reach(state, job, nodes) < job.nodes:
        return False
    if not job.displaced:
        # Scattered nodes that shorter jobs can use as they are need no moves, so backfill has them first.
        shorter = (other for other in behind if other.time_left_s < job.time_left_s)
        Backfill(state, [_as_first(state, job, nodes)]).fill_gaps(shorter)
    return take_room(state, _plan_worth_running(state, job, nodes))


def _plan_worth_running(state: State, job: Job, nodes: NodeSet) -> Plan | None:
    plan = defrag.room_by_moves(state, job, nodes, job.slices)
    return plan if plan and is_cheaper_than_waiting(state, plan, job, nodes) else None
