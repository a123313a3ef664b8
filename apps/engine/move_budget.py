"""The budget of moves. Each new job adds to it, and the further it is overspent, the more a move must gain.

Amounts are for each rack, since a larger fleet's moves come in larger bursts.
"""

from collections.abc import Iterable

from apps.engine.actions import Action, Start, Stop
from apps.engine.model import Cause
from apps.engine.policy import Policy

FREE_MOVES = 10
"""How far the budget may be overspent at no price, so that a new fleet need not earn its first moves."""
PRICE_GPU_S = 40 * 3600
"""What a move must gain, beyond its cost, for each move that each rack is overspent by."""
MOST_FOR_EACH_RACK = 10
"""Neither savings nor overspending grow past this many moves, so both are forgotten in time."""


def overspent_after(overspent: float, decided: Iterable[Action], policy: Policy, racks: int) -> float:
    """Return by how many moves the budget is overspent after these actions. Savings are negative."""
    most = MOST_FOR_EACH_RACK * racks
    for action in decided:
        if isinstance(action, Start) and action.is_new_attempt and action.attempt == 1:
            overspent = max(overspent - policy.moves_per_100_jobs / 100, -most)
        elif isinstance(action, Stop) and action.cause is Cause.MOVE:
            overspent = min(overspent + 1, FREE_MOVES + most)
    return overspent


def price_gpu_s(overspent: float, racks: int) -> float:
    """Return the waiting that each move must save beyond its cost."""
    return PRICE_GPU_S * max(0, overspent - FREE_MOVES) / max(racks, 1)
