"""The one set of nodes that a job may use. Every reason to keep a job off a node narrows it here."""

from collections.abc import Callable, Iterable
from math import inf

from apps.engine.maintenance import is_closed_to, runs_into
from apps.engine.model import Avoided, Job, Node, Window
from apps.engine.node_sets import NodeSet
from apps.engine.state import State

AVOIDED_FOR_S = 600


def nodes_for(state: State, job: Job) -> NodeSet:
    if not (state.windows or job.avoided):
        return state.everywhere
    return _less_avoided(
        state, job, outside(state, state.everywhere, lambda it: is_closed_to(state, job, it))
    )


def nodes_for_recovery(state: State, job: Job) -> NodeSet:
    """Return a slightly wider set: a spare is no worse than nodes on which the job stays through a window."""
    staying_from_s = (
        inf if job.yields else min((seat.node.vacate_s for seat in job.seats.values()), default=inf)
    )

    def is_closed(window: Window) -> bool:
        is_no_worse = window.vacate_s >= staying_from_s and window.evict_s == inf
        return is_closed_to(state, job, window) and not is_no_worse

    return _less_avoided(state, job, outside(state, state.everywhere, is_closed))


def clear_of_windows(state: State, job: Job, nodes: NodeSet) -> NodeSet:
    """Leave out every node whose maintenance begins before the job ends."""
    return outside(state, nodes, lambda window: runs_into(state, job, window))


def clear_for_movers(state: State, nodes: NodeSet) -> NodeSet:
    """Leave out the nodes that some mover might have to leave again before its cool-down is over."""
    if not state.windows:
        return nodes
    policy = state.policy
    grace_s = max((job.grace_s for job in state.jobs.values() if job.movable), default=0)
    until_s = state.now_s + 2 * grace_s + policy.stuck_after_s + policy.restart_s + policy.move_cooldown_s
    return outside(state, nodes, lambda window: window.vacate_s <= until_s)


def outside(state: State, nodes: NodeSet, is_closed: Callable[[Window], bool]) -> NodeSet:
    return nodes.without(*(group for window, group in state.windows.items() if is_closed(window)))


def avoid(state: State, job: Job, nodes: Iterable[Node], why: str) -> None:
    """Keep the job off these nodes for a while."""
    job.avoided = (
        *avoided(state, job),
        *(Avoided(node.id, state.now_s + AVOIDED_FOR_S, why) for node in nodes),
    )


def avoided(state: State, job: Job) -> list[Avoided]:
    return [each for each in job.avoided if each.until_s > state.now_s]


def _less_avoided(state: State, job: Job, nodes: NodeSet) -> NodeSet:
    ids = frozenset(each.node_id for each in avoided(state, job))
    return nodes.where((Avoided, ids), lambda node: node.id not in ids) if ids else nodes
