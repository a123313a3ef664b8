"""The planner against the true optimum, and its speed. Run as `python -m benchmarks.planner`."""

import statistics
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from random import Random

import highspy

from apps.engine import defrag
from apps.engine.eviction import stop_cost_gpu_s
from apps.engine.model import Cause, Exit, Health, Job, Plan, Team
from apps.engine.state import State
from benchmarks.engine import empty_fleet

FLEETS = 200
# Nodes, slice size and how often. The odd sizes are there to make packing hard.
SHAPES = [(1, 1, 30), (2, 2, 20), (3, 3, 6), (4, 4, 16), (5, 5, 2), (6, 6, 4), (8, 8, 10), (12, 12, 2)]
SHAPES += [(16, 16, 3), (4, 2, 3), (8, 4, 3), (16, 8, 1)]


def play_out(state: State, plan: Plan) -> None:
    """Carry out every move at once, so that the gain is counted and not taken on trust."""
    for move in plan.moves:
        state.reserve(move.job, move.seats)
        state.stop(move.job, Cause.MOVE, 0, "")
    for job in [job for job in state.jobs.values() if job.cause]:
        state.report_exits(job, dict.fromkeys(job.seats, Exit.STOPPED))
        state.end_attempt(job)
    for move in plan.moves:
        if move.seats:
            state.start(move.job, move.seats)


def scattered_fleet(seed: int, racks: int) -> State:
    """Build a fleet that is 50% to 90% full of randomly placed jobs, most of them movable."""
    random, team = Random(seed), Team("")
    state = empty_fleet(racks)
    nodes = [node for rack in state.racks for node in rack.nodes]
    for node in nodes:
        node.health = Health.FAILED if random.random() < 0.02 else Health.HEALTHY
    state.nodes_changed(nodes)
    idle_wanted, movable_share = len(nodes) * random.uniform(0.1, 0.5), random.choice([0.7, 0.85, 1])
    while state.idle_nodes > idle_wanted:
        size, slice_nodes, _ = random.choices(SHAPES, [shape[-1] for shape in SHAPES])[0]
        roomy = [rack for rack in state.racks if len(rack.idle) >= slice_nodes]
        if len(roomy) >= size // slice_nodes:
            job = Job(len(state.jobs), size, slice_nodes, 4 * size, team)
            job.movable = random.random() < movable_share
            state.submit(job)
            chosen = [node for rack in random.sample(roomy, job.slices) for node in rack.idle[:slice_nodes]]
            state.start(job, {rank: node.whole for rank, node in enumerate(chosen)})
            job.checkpoint_s = -random.uniform(0, 3600)
    return state


def optimum(state: State, slice_nodes: int, slices: int) -> tuple[int, float]:
    """The most slices that any reshuffle of movable jobs opens, and the least that `slices` can cost."""
    model = highspy.Highs()
    model.silent()
    model.setOptionValue("mip_rel_gap", 0)
    model.setOptionValue("threads", 1)
    room = {rack: model.expr(len(rack.idle)) for rack in state.racks}
    leaving, cost = defaultdict(list), model.expr(0)
    for job in state.jobs.values():
        if job.movable:
            is_moved = model.addBinary()
            cost += stop_cost_gpu_s(state, job) * is_moved
            for first in range(0, job.nodes, job.slice_nodes):
                leaves = model.addBinary()
                model.addConstr(leaves <= is_moved)
                room[job.seats[first].node.rack] += job.slice_nodes * leaves
                leaving[job.slice_nodes].append(leaves)
    for size, pieces in leaving.items():
        arriving = [model.addIntegral() for _ in state.racks]
        model.addConstr(model.qsum(arriving) == model.qsum(pieces))
        for rack, arrivals in zip(state.racks, arriving, strict=True):
            room[rack] -= size * arrivals
    opened = [model.addIntegral() for _ in state.racks]
    for rack, its_slices in zip(state.racks, opened, strict=True):
        model.addConstr(room[rack] - slice_nodes * its_slices >= 0)

    model.maximize(model.qsum(opened))
    most = round(model.getObjectiveValue())
    model.addConstr(model.qsum(opened) >= slices)
    model.minimize(cost)
    return most, model.getObjectiveValue()


def compare(seed: int) -> tuple[bool, float, float]:
    """Return whether the planner opens the most slices, its plan's cost, and the least cost of as many."""
    racks, slice_nodes = 4 + seed % 13, 8 if seed % 4 == 0 else 16
    state = scattered_fleet(seed, racks)
    plan = defrag.open_slices(state, slice_nodes)
    play_out(state, plan)
    slices = state.everywhere.census().slices_that_fit(slice_nodes)
    most, least_gpu_s = optimum(scattered_fleet(seed, racks), slice_nodes, slices)
    return slices == most, plan.cost_gpu_s, least_gpu_s


def preview_s(seed: int) -> float:
    state = scattered_fleet(seed, 278)
    began = time.perf_counter()
    defrag.open_slices(state, 16)
    return time.perf_counter() - began


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(compare, range(FLEETS)))
    excess = [cost / least - 1 for _, cost, least in results if cost]
    print(f"as many slices as the optimum on {sum(same for same, *_ in results)} of {FLEETS} fleets")
    print(f"extra cost of {len(excess)} plans: mean {statistics.mean(excess):.1%}, most {max(excess):.0%}")
    print(f"slowest of 8 previews at 278 racks: {max(map(preview_s, range(8))):.1f} s")
