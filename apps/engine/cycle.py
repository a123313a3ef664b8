"""The order of decisions. The live loops and the simulator both come in here."""

from apps.engine import checks, lifecycle, plans, queue, recovery
from apps.engine.state import State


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


def schedule(state: State, most_starts: int | None = None) -> bool:
    """Give nodes to waiting jobs, opening room for the first of them where that pays.

    Returns True if it stopped at `most_starts` jobs while others wait, so that another pass is due. A job
    that room is opened for counts as a start. The searches for room that fail are limited to one for each
    first job and the policy's `backfill_depth` for each choice of GPU types, so they are bounded too.
    """
    return queue.schedule(state, most_starts)


def decide(state: State) -> None:
    recover(state)
    defrag(state)
    schedule(state)
