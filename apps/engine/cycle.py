"""The order of decisions. The live loops and the simulator both come in here."""

from apps.engine import checks, lifecycle, plans, queue, recovery
from apps.engine.state import State

LONGEST_REST_S = 30
"""Fair share, and whether a move beats waiting, drift with no date. So a queue is looked at this often."""


def recover(state: State) -> None:
    """Look after the jobs that have nodes: endings, faults and handovers."""
    lifecycle.settle(state)
    recovery.repair(state)
    lifecycle.hand_over(state)
    checks.start(state)


def defrag(state: State) -> None:
    """Take the next steps of the plans that are running."""
    if state.plans and plans.advance(state):
        recovery.reseat(state)


def schedule(state: State, most_starts: int | None = None) -> None:
    """Give nodes to waiting jobs, opening room for the first of them where that pays.

    It stops at `most_starts` jobs. A job that room is opened for counts as a start. The searches for room
    that fail are limited to one for each first job and the policy's `backfill_depth` for each choice of GPU
    types, so they are bounded too.
    """
    queue.schedule(state, most_starts)


def decide(state: State) -> None:
    recover(state)
    defrag(state)
    schedule(state)


def rests_until_s(state: State) -> float:
    """Return how long the engine can rest, if there is no news, after a pass that decided nothing."""
    if state.unsettled or state.expecting or state.plans or state.checks or state.windows:
        return state.now_s
    dates_s = [state.now_s + LONGEST_REST_S, *(ends_s for ends_s, _ in state.time_limits[:1])]
    for job in state.jobs.values():
        if job.attempt or job.defrag_after_s > state.now_s:
            dates_s += (job.defrag_after_s, job.moved_s + state.policy.move_cooldown_s)
            dates_s += (each.until_s for each in job.avoided)
    return min(date_s for date_s in dates_s if date_s > state.now_s)
