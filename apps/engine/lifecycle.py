"""What becomes of a job when its launches end, and when its next seats are handed over."""

from heapq import heappop

from apps.engine import blame, steered
from apps.engine.eligibility import avoid, nodes_for
from apps.engine.model import Cause, Exit, Health, Job, Node, Outcome
from apps.engine.placement import place
from apps.engine.state import State, by_id

MOST_RECOVERED_ATTEMPTS = 1000
"""From this attempt on, a listed exit code is an error like any other, so that a crash loop ends."""


def settle(state: State) -> None:
    for job in sorted(state.unsettled, key=by_id):
        (steered.settle if job.is_steered else _settle)(state, job)
    while state.time_limits and state.time_limits[0][0] <= state.now_s:
        _, job_id = heappop(state.time_limits)
        late = state.jobs.get(job_id)
        if late and late.running and late.cause is None and late.ends_s <= state.now_s:
            stop_for_good(state, late, Cause.TIME_LIMIT, "it reached its time limit")


def hand_over(state: State) -> None:
    """Start every job whose next seats have all been left by their last owners."""
    for job in sorted(state.expecting, key=by_id):
        if job.cause or job.leaving or job.awaits_move:
            continue
        if _seats_are_clear(job):
            state.start(job, job.next_seats)
            continue
        # A first start has no reason to wait for a slow leaver if other room has come free.
        is_first_start = not (job.seats or job.attempt or state.policy.paused)
        if is_first_start and (seats := place(state, job, nodes_for(state, job))):
            state.start(job, seats)


def live_nodes(job: Job) -> dict[int, Node]:
    """Return the nodes that the running attempt still depends on, by rank."""
    return {
        rank: node
        for rank, (node, _) in job.seats.items()
        if rank not in job.leaving and job.exits.get(rank) is not Exit.OK
    }


def _seats_are_clear(job: Job) -> bool:
    return all(
        node.health is not Health.FAILED
        and not node.stuck
        and not any(owned & gpus for owner, owned in node.owners.items() if owner is not job)
        for node, gpus in job.next_seats.values()
    )


def _settle(state: State, job: Job) -> None:
    if len(job.exits) == job.nodes and all(how is Exit.OK for how in job.exits.values()):
        state.finish(job, Outcome.SUCCEEDED)
        return
    if not job.running:
        if job.cancelled:
            state.finish(job, Outcome.CANCELLED, job.ends_because)
        return
    if job.cause is None:
        _stop_if_need_be(state, job)
    elif job.cancelled and job.next_seats:
        state.reserve(job, {})

    over = state.ranks_that_are_over(job)
    if job.cause is None:
        if over:
            state.release_ranks(job, over)
    elif len(over) == len(job.leaving):
        _conclude(state, job, job.cause)


def _stop_if_need_be(state: State, job: Job) -> None:
    policy = state.policy
    ended = {rank: how for rank, how in job.exits.items() if how is not Exit.OK and rank not in job.leaving}
    # Ranks die when a peer does, so where hardware is to blame, recovery deals with them all.
    has_fault = Exit.VANISHED in ended.values() or any(
        node.health is Health.FAILED for node in live_nodes(job).values()
    )
    if job.cancelled:
        stop_for_good(state, job, Cause.CANCEL, job.ends_because or "it was cancelled")
    elif policy.paused or has_fault or job.misplaced or blame.doubted_ranks(state, job):
        return
    elif ended:
        _after_an_error(state, job, next(iter(ended)))
    elif job.heartbeat_s is not None and state.now_s - job.heartbeat_s >= policy.stall_after_s:
        why = f"it stalled: no heartbeat for {(state.now_s - job.heartbeat_s) / 60:.0f} minutes"
        job.stalls += 1
        if job.stalls <= policy.stall_restarts:
            _restart_in_place(state, job, Cause.STALL, why)
        else:
            stop_for_good(state, job, Cause.STALL, why)


def _after_an_error(state: State, job: Job, rank: int) -> None:
    """Retry at once if the rank can have another node. Otherwise wait for an alert first."""
    why, node = f"rank {rank} exited with an error", job.seats[rank].node
    is_free = job.error_is_recoverable and job.attempt < MOST_RECOVERED_ATTEMPTS
    restarts = is_free or job.retries_left > 0
    elsewhere = blame.other_seat(state, job, rank) if restarts else {}
    if not elsewhere and state.now_s < blame.verdict_s(state, job):
        if not job.awaits_alert:
            job.awaits_alert = True
            wait = f"it waits up to {state.policy.alert_wait_s} s for a health signal that would explain it"
            state.note(job, "awaiting_alert", f"{why}; {wait}")
    elif restarts:
        if elsewhere:
            avoid(state, job, [node], f"{why} on {node}")
        if is_free:
            why += " that the job recovers on"
        else:
            job.retries_left -= 1
        state.reserve(job, job.seats | job.next_seats | elsewhere)
        state.stop(job, Cause.ERROR, why, node, is_free_restart=is_free)
    else:
        stop_for_good(state, job, Cause.ERROR, why, node)


def _restart_in_place(state: State, job: Job, cause: Cause, why: str) -> None:
    state.reserve(job, job.seats | job.next_seats)
    state.stop(job, cause, why)


def stop_for_good(state: State, job: Job, cause: Cause, why: str, failed_on: Node | None = None) -> None:
    job.ends_because = why
    state.reserve(job, {})
    state.stop(job, cause, why, failed_on)


def _conclude(state: State, job: Job, cause: Cause) -> None:
    if job.cancelled:
        state.finish(job, Outcome.CANCELLED, job.ends_because)
    elif cause is Cause.TIME_LIMIT or job.ends_s <= state.now_s:
        state.finish(
            job, Outcome.SUCCEEDED if job.holds_only else Outcome.FAILED, "it reached its time limit"
        )
    elif job.ends_because:
        state.finish(job, Outcome.FAILED, job.ends_because)
    else:
        state.end_attempt(job)
