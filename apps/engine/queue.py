"""One pass over the queue: jobs start in order, and later ones fill in around the first that cannot.

Each GPU type has a first waiting job of its own, and so have a team's reserved nodes.
"""

from bisect import bisect_left
from collections.abc import Iterator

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
from apps.engine.eligibility import nodes_for, reserved_for
from apps.engine.model import Job, Node, Plan
from apps.engine.node_sets import NodeSet
from apps.engine.placement import NO_LIMITS
from apps.engine.reservation import First, reserve_for, strictest
from apps.engine.state import State


def schedule(state: State) -> None:
    if state.policy.paused:
        return
    queue, firsts = list(state.queue), list[First]()
    backfill_from = bisect_left(queue, True, key=lambda job: job.preemptible)
    for place, job in _not_behind(state, queue, firsts):
        if not job.is_queued or is_over_quota(state, job):
            continue
        nodes = _not_waited_for(state, job, firsts)
        if start_on_idle_nodes(state, job, nodes, NO_LIMITS) or not fits_when_emptied(state, job, nodes):
            continue
        if firsts:  # A gap among the nodes that others wait for is better than stopping someone.
            Backfill(state, firsts).fill_gaps([job])
        if job.is_queued and not (
            _evict_for(state, job, nodes) or _defragment_for(state, job, nodes, firsts, queue[place + 1 :])
        ):
            firsts.append(_as_first(state, job, nodes))
            backfill_from = min(backfill_from, place + 1)
    Backfill(state, firsts).run(queue[backfill_from:])


def firsts_waiting(state: State) -> list[First]:
    """Return the jobs that hold a reservation, in queue order."""
    firsts: list[First] = []
    for _, job in _not_behind(state, state.queue, firsts):
        nodes = _not_waited_for(state, job, firsts)
        if fits_when_emptied(state, job, nodes) and not is_over_quota(state, job):
            firsts.append(_as_first(state, job, nodes))
    return firsts


def suggestion(state: State) -> Plan | None:
    """Return the plan that automatic defragmentation would start now."""
    firsts = firsts_waiting(state)
    plans = (
        _plan_worth_running(state, job, _not_waited_for(state, job, firsts[:place]), firsts[:place])
        for place, (job, _) in enumerate(firsts)
    )
    return next((plan for plan in plans if plan and any(move.seats for move in plan.moves)), None)


def _not_behind(state: State, queue: list[Job], firsts: list[First]) -> Iterator[tuple[int, Job]]:
    """Yield the guaranteed jobs that may have nodes that none of `firsts` waits for, as that list grows."""
    seen, teams = 0, None
    for place, job in enumerate(queue):
        if len(firsts) > seen and len(_types_waited_for(firsts)) >= len(state.node_gpus):
            teams = {
                team
                for window, group in state.windows.items()
                for team, _ in window.reservations
                if _is_out_of_reach(group, firsts)
            }
        seen = len(firsts)
        if job.preemptible or teams == set():
            return
        if teams is None or job.team.name in teams:
            yield place, job


def _not_waited_for(state: State, job: Job, firsts: list[First]) -> NodeSet:
    """Return the job's nodes of the types that no earlier job waits for, and its team's that none may use."""
    nodes = nodes_for(state, job)
    if not firsts:
        return nodes
    waited = _types_waited_for(firsts)
    own = tuple(group for group in reserved_for(state, job.team) if _is_out_of_reach(group, firsts))
    return nodes.where(
        (First, waited, own), lambda node: node.rack.gpu_type not in waited or any(node in it for it in own)
    )


def _types_waited_for(firsts: list[First]) -> frozenset[str]:
    return frozenset[str]().union(*(first.nodes.gpu_types for first in firsts))


def _is_out_of_reach(group: frozenset[Node], firsts: list[First]) -> bool:
    return not any(first.nodes.only(group).racks for first in firsts)


def _as_first(state: State, job: Job, nodes: NodeSet) -> First:
    """Have a job that could use several types wait for the one where it can start soonest."""
    if len(nodes.gpu_types) > 1:
        nodes = nodes.of_types(frozenset(rack.gpu_type for rack in reserve_for(state, job, nodes).allowance))
    return First(job, nodes)


def _evict_for(state: State, job: Job, nodes: NodeSet) -> bool:
    return preempt_on_a_shared_node(state, job, nodes, NO_LIMITS) or take_room(
        state, defrag.room_by_eviction(state, job, nodes, job.slices)
    )


def _defragment_for(state: State, job: Job, nodes: NodeSet, firsts: list[First], behind: list[Job]) -> bool:
    if not defrag.may_defragment_for(state, job) or defrag.nodes_within_reach(state, job, nodes) < job.nodes:
        return False
    if not job.displaced:
        # Scattered nodes that shorter jobs can use as they are need no moves, so backfill has them first.
        shorter = (other for other in behind if other.time_left_s < job.time_left_s)
        Backfill(state, [*firsts, _as_first(state, job, nodes)]).fill_gaps(shorter)
    return take_room(state, _plan_worth_running(state, job, nodes, firsts))


def _plan_worth_running(state: State, job: Job, nodes: NodeSet, firsts: list[First]) -> Plan | None:
    # Movers keep their type, so only an earlier job of that type could lose nodes to them.
    kept = [reserve_for(state, *it).allowance for it in firsts if it.nodes.gpu_types & nodes.gpu_types]
    plan = defrag.room_by_moves(state, job, nodes, job.slices, strictest(kept))
    return plan if plan and is_cheaper_than_waiting(state, plan, job, nodes) else None
