"""When maintenance or a team's reservation closes a node to a job, and when a job must leave ahead of one."""

from math import inf

from apps.engine.model import Job, Rack, Window
from apps.engine.state import State


def end_s(state: State, job: Job) -> float:
    """Return the latest that the job can end, if it runs from now on."""
    return job.ends_s if job.running else state.now_s + job.time_left_s


def must_leave(state: State, job: Job, window: Window) -> bool:
    return leaves_s(state, job, window) <= state.now_s


def leaves_s(state: State, job: Job, window: Window) -> float:
    """Return when the job is to be stopped for the window. Infinite if it stays, or ends first."""
    if job.stays or (job.is_steered and not job.yields):
        return inf
    begins_s = _begins_s(job, window)
    return _last_call_s(state, job, begins_s) if begins_s < end_s(state, job) else inf


def runs_into(state: State, job: Job, window: Window) -> bool:
    return window.closes_s(job) < end_s(state, job)


def is_closed_to(state: State, job: Job, window: Window) -> bool:
    """Say whether the job would run into the window, and cannot work a while before it and then move."""
    return runs_into(state, job, window) and not can_move_before(state, job, window.closes_s(job))


def can_move_before(state: State, job: Job, closes_s: float) -> bool:
    """Say whether the job could start now, work a while and be gone by then."""
    return job.yields and state.now_s + state.policy.restart_s < _last_call_s(state, job, closes_s)


def may_have_leavers(state: State, rack: Rack) -> bool:
    """Say whether a window begins within the grace of any job in the rack that it applies to."""
    first_call_s: float | None = rack.memo.get(Window)
    if first_call_s is None:
        calls_s = (_begins_s(job, node.window) - job.grace_s for node in rack.nodes for job in node.owners)
        first_call_s = rack.memo[Window] = min(calls_s, default=inf)
    return first_call_s - state.policy.stuck_after_s <= state.now_s


def last_start_s(state: State, job: Job, closes_s: float) -> float:
    """Return the last moment at which a node that closes then is still open to the job."""
    to_move_s = _last_call_s(state, job, closes_s) - state.policy.restart_s if job.yields else -inf
    return max(closes_s - job.time_left_s, to_move_s)


def _begins_s(job: Job, window: Window) -> float:
    return window.closes_s(job) if job.yields else window.evict_s


def _last_call_s(state: State, job: Job, begins_s: float) -> float:
    """Return when a stop must begin for the job to be gone before the window does."""
    return begins_s - job.grace_s - state.policy.stuck_after_s
