"""A loop's turn on a worker: a few passes under its lease, and then the back of the queue."""

import time
from collections.abc import Callable, Collection
from datetime import timedelta

from apps.loops import wakeups
from apps.loops.lease import TERM, Holder, holding
from apps.loops.wakeups import LoopName

TURN_S = 0.1
"""No pass begins later than this in a turn, so that triage and the other loops get the worker."""


def take_turn(
    woken: LoopName,
    loops: Collection[LoopName],
    lease: str,
    one_pass: Callable[[Holder, set[LoopName]], object],
    term: timedelta = TERM,
) -> None:
    """Run passes for the woken loop, and for whichever of the loops that share its lease are due.

    If the lease is taken, its holder runs them instead. If a pass raises, beat brings the next.
    """
    with holding(lease, term=term) as holder:
        if holder is None:
            if wakeups.mark_due(woken):  # The holder may just have looked for the last time.
                take_turn(woken, loops, lease, one_pass, term)
            return
        ends_s = time.monotonic() + TURN_S
        one_pass(holder, wakeups.take_due(loops) | {woken})
        while time.monotonic() < ends_s and (due := wakeups.take_due(loops)):
            one_pass(holder, due)
    wakeups.carry_on(loops)  # After the release, or a wake-up that found the lease taken would be lost.
