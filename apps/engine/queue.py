"""One pass over the queue: jobs start in order, and later ones fill in around the first that cannot.

Each GPU type has a first waiting job of its own, and so have a team's reserved nodes.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from apps.engine import defrag
from apps.engine.admission import (
    fits_when_emptied,
    is_over_quota,
    preempt_on_a_shared_node,
    start_on_idle_nodes,
    take_room,
)
from apps.engine.backfill import Backfill
from apps.engine.eligibility import nodes_for, reserved_for
from apps.engine.model import Job, Node, Plan
from apps.engine.node_sets import NodeSet
from apps.engine.payoff import plan_that_pays
from apps.engine.placement import NO_LIMITS
from apps.engine.reservation import First, reserve_for, strictest
from apps.engine.sieve import Sieve
from apps.engine.state import State


def schedule(state: State, most_starts: int | None = None) -> None:
    """Give nodes to at most `most_starts` waiting jobs."""
    if state.policy.paused:
        return
    queue, firsts = list(state.queue), list[First]()
    # No job joins the queue during a pass, so its length tells how many have been given nodes.
    stop_at_queued = 0 if most_starts is None else max(0, len(queue) - most_starts)
    backfill_from = _count_guaranteed(queue)
    for job, nodes in _contenders(state, queue, firsts):
        if len(state.queue) <= stop_at_queued:
            return
        if start_on_idle_nodes(state, job, nodes, NO_LIMITS):
            continue
        if firsts:  # A gap among the nodes that others wait for is better than stopping someone.
            Backfill(state, firsts).fill_gaps([job])
        if not job.is_queued or _evict_for(state, job, nodes):
            continue
        behind = queue.index(job) + 1
        if not _defragment_for(state, job, nodes, firsts, islice(queue, behind, None), stop_at_queued):
            firsts.append(_as_first(state, job, nodes))
            backfill_from = min(backfill_from, behind)
    Backfill(state, firsts, stop_at_queued).run(queue[backfill_from:])


def firsts_waiting(state: State) -> list[First]:
    """Return the jobs that hold a reservation, in queue order."""
    firsts: list[First] = []
    for job, nodes in _contenders(state, state.queue, firsts):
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


def _count_guaranteed(queue: list[Job]) -> int:
    return bisect_left(queue, True, key=lambda job: job.preemptible)


def _contenders(state: State, queue: list[Job], firsts: list[First]) -> Iterator[tuple[Job, NodeSet]]:
    """Yield the guaranteed jobs that could run on nodes that none of `firsts` waits for, with those nodes.

    The caller adds to `firsts` as it goes.
    """
    sieve, teams = Sieve(state), None
    for job in sieve.sift(islice(queue, _count_guaranteed(queue))):
        if not job.is_queued:
            continue
        if (teams is not None and job.team.name not in teams) or is_over_quota(state, job):
            sieve.refuse_kind(job)
            continue
        nodes = _not_waited_for(state, job, firsts)
        if not fits_when_emptied(state, job, nodes):
            sieve.refuse(job, and_longer=True)
            continue
        seen = len(firsts)
        yield job, nodes
        sieve.forget()
        if len(firsts) > seen and len(_types_waited_for(firsts)) >= len(state.node_gpus):
            teams = {
                team
                for window, group in state.windows.items()
                for team, _ in window.reservations
                if _is_out_of_reach(group, firsts)
            }
            if not teams:
                return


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


def _defragment_for(
    state: State, job: Job, nodes: NodeSet, firsts: list[First], behind: Iterable[Job], stop_at_queued: int
) -> bool:
    if not defrag.may_defragment_for(state, job) or defrag.nodes_within_reach(state, job, nodes) < job.nodes:
        return False
    if not job.displaced:
        # Scattered nodes that shorter jobs can use as they are need no moves, so backfill has them first.
        shorter = (other for other in behind if other.time_left_s < job.time_left_s)
        Backfill(state, [*firsts, _as_first(state, job, nodes)], stop_at_queued).fill_gaps(shorter)
    if len(state.queue) <= stop_at_queued:
        return False
    return take_room(state, _plan_worth_running(state, job, nodes, firsts))


def _plan_worth_running(state: State, job: Job, nodes: NodeSet, firsts: list[First]) -> Plan | None:
    # Movers keep their type, so only an earlier job of that type could lose nodes to them.
    kept = [reserve_for(state, *it).allowance for it in firsts if it.nodes.gpu_types & nodes.gpu_types]
    search = partial(defrag.room_by_moves, state, job, nodes, job.slices, strictest(kept))
    return plan_that_pays(state, job, nodes, search)
