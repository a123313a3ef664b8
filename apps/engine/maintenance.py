"""Keeping jobs clear of maintenance windows, by hiding nodes from placement for a while."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from math import inf

from apps.engine.model import Job, Node
from apps.engine.state import State


def end_s(state: State, job: Job) -> float:
    """Return the latest that the job can end, if it runs from now on."""
    return job.ends_s if job.running else state.now_s + job.time_left_s


def must_leave(state: State, job: Job, node: Node) -> bool:
    begins_s = node.vacate_s if job.yields else node.evict_s
    return begins_s < end_s(state, job) and _last_call_s(state, job, begins_s) <= state.now_s


def is_closed_to(state: State, job: Job, node: Node) -> bool:
    """Whether the job would run into the node's maintenance, and cannot work there a while and then move."""
    worth_starting_s = state.now_s + state.policy.restart_s
    can_move_in_time = job.yields and worth_starting_s < _last_call_s(state, job, node.vacate_s)
    return node.vacate_s < end_s(state, job) and not can_move_in_time


def avoiding_maintenance(state: State, job: Job) -> AbstractContextManager[None]:
    return _hiding(state, lambda node: is_closed_to(state, job, node))


def avoiding_any_window(state: State, job: Job) -> AbstractContextManager[None]:
    return _hiding(state, lambda node: node.vacate_s < end_s(state, job))


def avoiding_earlier_maintenance(state: State, job: Job) -> AbstractContextManager[None]:
    """Hide the nodes whose maintenance comes before any that the job stays through. Recovery uses this."""
    staying_from_s = (
        inf if job.yields else min((node.vacate_s for node, _ in job.seats.values()), default=inf)
    )

    def is_hidden(node: Node) -> bool:
        is_no_worse = node.vacate_s >= staying_from_s and node.evict_s == inf
        return is_closed_to(state, job, node) and not is_no_worse

    return _hiding(state, is_hidden)


def avoiding_imminent_maintenance(state: State) -> AbstractContextManager[None]:
    """Hide from plans the nodes that a mover might have to leave again before its cool-down is over."""
    policy = state.policy
    movers = state.jobs.values() if state.maintained_nodes else ()
    grace_s = max((job.grace_s for job in movers if job.movable), default=0)
    until_s = state.now_s + 2 * grace_s + policy.stuck_after_s + policy.restart_s + policy.move_cooldown_s
    return _hiding(state, lambda node: node.vacate_s <= until_s)


def _last_call_s(state: State, job: Job, maintenance_s: float) -> float:
    """Return when a stop must begin for the job to be gone before maintenance starts."""
    return maintenance_s - job.grace_s - state.policy.stuck_after_s


@contextmanager
def _hiding(state: State, is_hidden: Callable[[Node], bool]) -> Iterator[None]:
    hidden = [node for node in state.maintained_nodes if not node.held and is_hidden(node)]
    _hold(state, hidden, True)
    try:
        yield
    finally:
        _hold(state, hidden, False)


def _hold(state: State, nodes: list[Node], held: bool) -> None:
    if nodes:
        for node in nodes:
            node.held = held
        state.nodes_changed(nodes)
