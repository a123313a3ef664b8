"""What becomes of a steered job's nodes. Its cluster owns its life, so we never fail or retry it."""

from apps.engine import plans
from apps.engine.eligibility import nodes_for_recovery
from apps.engine.model import Cause, Health, Job, Seats
from apps.engine.placement import flagged_last, pick_slice, seats_on
from apps.engine.state import State
from apps.words import count, listing

NO_NODE = "no node yet for "
"""How the reason of a running job that has newcomers begins."""


def settle(state: State, job: Job) -> None:
    # A stop that was refused may have gone through when it was asked for again.
    if job.stop_refusal and job.leaving.keys() - job.exits.keys():
        plans.abort_moving(state, job, f"{job} could not be stopped: {job.stop_refusal}")
        state.unstop(job)
    over = state.ranks_that_are_over(job)
    if job.outcome:
        if job.seats.keys() <= {*over, *job.exits} or not job.running:
            state.finish(job, job.outcome, job.ends_because)
        elif job.next_seats or not job.cause:
            state.reserve(job, {})
            if not job.cause:
                state.stop(job, Cause.ENDED, job.ends_because or "it has ended on the cluster")
    elif job.cause:
        if len(over) == len(job.leaving):
            state.end_attempt(job)
    elif job.running:
        _let_go_of(state, job, over)
        _seat_newcomers(state, job)


def _let_go_of(state: State, job: Job, over: list[int]) -> None:
    """Free the nodes of the ranks that we stopped, and of those that went and were not replaced in time."""
    # Recovery keeps a job's other nodes for it, so after a fault they are its to deal with.
    has_fault = job.can_stop and any(
        node.health is Health.FAILED for rank, (node, _) in job.seats.items() if rank not in job.leaving
    )
    gone = {*over} if has_fault else {*over, *job.exits}
    if gone == job.seats.keys():
        state.reserve(job, {})
        state.note(job, "withdrawn", "none of its ranks is left, so its nodes are free again")
        state.end_attempt(job)
    elif gone:
        state.release_ranks(job, gone)


def why_newcomers_wait(state: State, job: Job) -> str:
    """Say why some ranks of a running job have no node. Empty if all that want one have it."""
    if not (ranks := _newcomers(job)):
        return ""
    first_slice = job.slice_of(ranks[0])
    if state.policy.paused:
        why = "scheduling is paused"
    elif _is_over_quota(job):
        why = f"team {job.team.name} would be over its quota"
    elif peer := next((job.seats[rank] for rank in first_slice if rank in job.seats), None):
        idle = count(len(nodes_for_recovery(state, job).idle_in(peer.node.rack)), "idle node")
        why = f"the rest of the slice is in rack {peer.node.rack}, which has {idle} that it may use"
    else:
        why = f"they need {count(job.slice_nodes, 'idle node')} in one rack"
    return f"{NO_NODE}rank{'s' * (len(ranks) > 1)} {listing([str(rank) for rank in ranks])}: {why}"


def _newcomers(job: Job) -> list[int]:
    if not job.running or job.next_seats or job.leaving:
        return []
    return sorted(rank for rank in job.wanted_ranks - job.seats.keys() if rank < job.nodes)


def _is_over_quota(job: Job) -> bool:
    return job.team.guaranteed_gpus > job.team.quota_gpus and not job.preemptible


def _seat_newcomers(state: State, job: Job) -> None:
    """Find idle nodes for the ranks that came back late, or that it has grown by."""
    if state.policy.paused or _is_over_quota(job):
        return
    wanted = _newcomers(job)
    for first in sorted({job.slice_of(rank)[0] for rank in wanted}):
        if seats := _seats_in_slice(state, job, [rank for rank in wanted if rank in job.slice_of(first)]):
            state.start(job, seats)


def _seats_in_slice(state: State, job: Job, ranks: list[int]) -> Seats:
    nodes = nodes_for_recovery(state, job)
    peers = [job.seats[rank].node for rank in job.slice_of(ranks[0]) if rank in job.seats]
    found = flagged_last(nodes.idle_in(peers[0].rack)) if peers else pick_slice(state, job, nodes) or []
    return seats_on(job, ranks, found[: len(ranks)]) if len(found) >= len(ranks) else {}
