"""Whether a move pays, going by the time limits. The bar rises as the budget of moves is overspent."""

from collections.abc import Callable, Iterable
from math import inf

from apps.engine.eviction import may_move
from apps.engine.model import Job, Plan
from apps.engine.move_budget import price_gpu_s
from apps.engine.node_sets import NodeSet
from apps.engine.policy import DefragMode
from apps.engine.reservation import Reservation, has_room_by, reserve_for
from apps.engine.state import State


def plan_that_pays(
    state: State, job: Job, nodes: NodeSet, search: Callable[[float], Plan | None]
) -> Plan | None:
    """Return the plan that `search` finds, if it pays. `search` is told how many moves could."""
    # A job that a fault or maintenance sent back was running, so any gain beyond the cost is enough.
    least_gain_gpu_s = 0 if job.displaced else price_gpu_s(state.overspent_moves, len(state.racks))
    if has_room_by(state, job, nodes, state.now_s + least_gain_gpu_s / job.gpus):
        return None
    wait_s = reserve_for(state, job, nodes).start_s - state.now_s
    if not (plan := search(job.gpus * wait_s / least_gain_gpu_s if least_gain_gpu_s else inf)):
        return None
    saved_gpu_s = job.gpus * (wait_s - max((move.job.grace_s for move in plan.moves), default=0))
    movers = sum(bool(move.seats) for move in plan.moves)
    return plan if saved_gpu_s > plan.cost_gpu_s + movers * least_gain_gpu_s else None


def may_pass(state: State, job: Job, nodes: NodeSet, reservations: Iterable[Reservation]) -> bool:
    """Whether the job may start on reserved nodes, and so be stopped when they are needed.

    For a guaranteed job that stop is a move, which the work that it can do until then must pay for.
    """
    if job.preemptible:
        return True
    if state.policy.defrag_mode is not DefragMode.AUTOMATIC or not may_move(state, job):
        return False
    in_the_way = (it for it in reservations if any(rack in nodes.racks for rack in it.allowance))
    needed_s = min((it.start_s for it in in_the_way), default=inf)
    return job.gpus * (needed_s - state.now_s) >= price_gpu_s(state.overspent_moves, len(state.racks))
