"""Whose fault a rank's error is. On real hardware the process dies first, and the alert follows later."""

from apps.engine.eligibility import nodes_for_recovery
from apps.engine.model import Health, Job, Seats
from apps.engine.placement import flagged_last, pick_slice, seats_on
from apps.engine.state import State


def verdict_s(state: State, job: Job) -> float:
    """Return when the wait for an alert ends. It is infinite while no rank has exited with an error."""
    waits = state.expects_alerts and not job.checked_node
    return job.error_seen_s + (state.policy.alert_wait_s if waits else 0)


def doubted_ranks(state: State, job: Job) -> set[int]:
    """Return the ranks whose nodes health still has doubts about when the wait ends. They take the blame."""
    if state.now_s < verdict_s(state, job) or job.checked_node:
        return set()
    return {
        rank
        for rank, (node, _) in job.seats.items()
        if node.health in (Health.SUSPECT, Health.UNKNOWN) and rank not in job.leaving
    }


def other_seat(state: State, job: Job, rank: int) -> Seats:
    """Find an idle node for a rank that failed: in its rack, or anywhere if it is a slice by itself."""
    if job.next_seats:
        return {}
    nodes = nodes_for_recovery(state, job)
    found = flagged_last(nodes.idle_in(job.seats[rank].node.rack))[:1]
    if not found and job.slice_nodes == 1:
        found = pick_slice(state, job, nodes) or []
    return seats_on(job, [rank], found) if found else {}
