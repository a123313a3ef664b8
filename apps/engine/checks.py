"""Starts each node check on the repaired node that it is for. A check never joins the queue."""

from apps.engine.maintenance import is_closed_to
from apps.engine.model import Health, Job, Node, Outcome
from apps.engine.state import State, by_id


def start(state: State) -> None:
    for job in sorted(state.checks, key=by_id):
        if job.running or job.checked_node is None:
            continue
        if job.attempt:
            state.finish(job, Outcome.FAILED, "it could not run on its node")
        elif not obstacle(state, job, job.checked_node):
            state.start(job, {0: job.checked_node.whole})


def obstacle(state: State, job: Job, node: Node) -> str:
    """Say why the check cannot start now. Empty if it can."""
    if state.policy.paused:
        return "scheduling is paused"
    if node.owners or node.next_owners or node.stuck:
        return "other work is still on the node"
    if node.health is not Health.SUSPECT:
        return "the node is not ready, or its rack is down"
    if node.held or is_closed_to(state, job, node.window._replace(reservations=())):
        return node.blocked_by or "the node is on hold, or its maintenance is near"
    return ""
