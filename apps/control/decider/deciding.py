"""The recover, defrag and schedule loops. They share one lease, so there is one decider at a time."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from apps.control.decider import clock_steps, kept
from apps.control.decider.commit import Outdated, commit
from apps.control.decider.culprits import BLAMELESS, find_culprit
from apps.control.decider.loading import Snapshot, load
from apps.control.models import Survey
from apps.control.setting_aside import set_aside
from apps.engine import cycle
from apps.engine.state import State
from apps.errors import Conflict
from apps.jobs.backend import observes_only
from apps.loops import wakeups
from apps.loops.lease import Holder, LeaseLost, holding
from apps.loops.turns import take_turn
from apps.loops.wakeups import LoopName

logger = logging.getLogger(__name__)

LEASE = "decide"
STARTS_IN_A_PASS = 1000
STEPS: dict[LoopName, Callable[[State], None]] = {
    LoopName.RECOVER: cycle.recover,
    LoopName.DEFRAG: cycle.defrag,
    LoopName.SCHEDULE: partial(cycle.schedule, most_starts=STARTS_IN_A_PASS),
}
REQUEST_WAIT_S = 20


def run(loop: LoopName) -> None:
    """Take a turn at this loop, and at the others that are due."""
    take_turn(loop, STEPS, LEASE, decide_once)


def decide_once(holder: Holder, due: set[LoopName]) -> None:
    if observes_only() or Survey.is_stale():
        wakeups.mark_ran(due)
        return
    try:
        changed = _decide_or_set_aside(holder, due)
    except (Outdated, LeaseLost) as reason:
        logger.info("Deciding again: %r", reason)
        for loop in due:
            wakeups.mark_due(loop)
        changed = True
    if changed:
        wakeups.mark_due(LoopName.SCHEDULE)


def _decide_or_set_aside(holder: Holder, due: set[LoopName]) -> bool:
    try:
        with kept.for_deciding() as snapshot:
            changed = _decide(snapshot, holder, due)
    except BLAMELESS:
        raise
    except Exception:
        culprit = find_culprit(holder, lambda: _decide(load(), holder, set(STEPS)))
        if culprit and set_aside(*culprit, holder, "scheduler"):
            return True
        raise
    wakeups.mark_ran(due)
    return changed


def _decide(snapshot: Snapshot, holder: Holder, due: set[LoopName]) -> bool:
    """Run one pass, recovery first, unless nothing has changed. Returns True if it decided anything."""
    if clock_steps.follow(holder):  # After the snapshot has read the clock, so that no step slips between.
        raise Outdated("the clock stepped")
    state, changed = snapshot.state, False
    if state.now_s < snapshot.rests_until_s:
        return False
    for loop, step in STEPS.items():
        is_scheduling = loop is LoopName.SCHEDULE
        if is_scheduling and not (changed or loop in due):
            return False
        step(state)
        gives_way = _recovery_is_due if is_scheduling else None
        changed |= commit(snapshot, holder, f"{loop} loop", gives_way=gives_way)
    if not changed:
        snapshot.rests_until_s = cycle.rests_until_s(state)
    return changed


def _recovery_is_due() -> bool:
    return bool(wakeups.due([LoopName.RECOVER]))


@contextmanager
def as_decider() -> Iterator[Holder]:
    """Hold the decider's lease, for a request that needs its answer at once."""
    try:
        with holding(LEASE, wait_s=REQUEST_WAIT_S) as holder:
            if holder is None:
                raise Conflict("the scheduler is busy; try again")
            clock_steps.follow(holder)
            yield holder
    except (Outdated, LeaseLost):
        raise Conflict("the fleet changed meanwhile; try again") from None
    finally:
        # The tasks of loops that became due meanwhile found the lease taken.
        wakeups.after_commit(partial(wakeups.carry_on, STEPS))
    wakeups.wake(LoopName.SCHEDULE)
