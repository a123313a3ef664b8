"""Once the budget of moves is overspent, a move must save more than its cost. A node has 4 GPUs."""

from dataclasses import replace

import pytest

from apps.engine.actions import Start, Stop
from apps.engine.forecast import largest_job_now
from apps.engine.model import Cause, Job, Team
from apps.engine.move_budget import overspent_after
from apps.engine.policy import Policy
from apps.engine.queue import suggestion
from tests.engine.world import World

HOUR = 3600


def overspent(*racks, gpu_hours=40):
    """A world whose budget is so overspent that a move must save this much. New jobs add nothing to it."""
    world = World(*racks, moves_per_100_jobs=0)
    world.state.overspent_moves = 10 + len(racks) * gpu_hours / 40
    return world


def scattered(movers, limit_s, **price):
    """A has `movers` small jobs in a 16's way, and B has room for them."""
    world = overspent(18, 18, 10, **price)
    world.put("A", 2, time_limit_s=limit_s), world.put("B", 10, time_limit_s=limit_s)
    for _ in range(movers):
        world.put("A", 1, movable=True, time_limit_s=limit_s)
    return world


@pytest.mark.parametrize(
    ("movers", "wait_s", "price", "starts"),
    [
        (1, 2300, {}, False),  # 41 GPU-hours, less the grace and the cost.
        (1, HOUR, {}, True),
        (2, HOUR, {}, False),
        (2, 2 * HOUR, {}, True),
        (5, 2 * HOUR, {}, False),
        (5, 2 * HOUR, {"gpu_hours": 20}, True),
        (5, HOUR // 2, {"gpu_hours": 0}, True),
        (5, 200, {"gpu_hours": 0}, False),  # The cost still counts.
    ],
)
def test_each_move_for_the_first_job_must_pay(movers, wait_s, price, starts):
    world = scattered(movers, wait_s, **price)
    first = world.job(16)
    assert (suggestion(world.state) is not None) == starts
    world.settle()
    assert first.running == starts
    assert sum(job.moves for job in world.state.jobs.values() if job.movable) == (movers if starts else 0)


def test_new_jobs_add_to_the_budget_and_moves_spend_it():
    world = World(18, 18)
    world.put("A", 2), world.put("B", 10), world.put("A", 1, movable=True)
    world.settle()
    before = world.state.overspent_moves
    assert world.submit(16).running
    assert world.state.overspent_moves - before == pytest.approx(
        1 - 0.09
    )  # The mover's restart adds nothing.


def test_the_bar_falls_as_new_jobs_start():
    world = scattered(5, HOUR // 2)
    world.settle()
    world.state.policy = replace(world.state.policy, moves_per_100_jobs=100)
    first = world.submit(16)
    assert not first.running
    for _ in range(3):
        world.end(world.submit(1, time_limit_s=60))
    assert first.running


def test_savings_and_overspending_are_both_limited():
    job = Job(1, 1, 1, 4, Team(""))
    starts, moves = [Start(job, 1, {}, True)] * 1000, [Stop(job, 1, Cause.MOVE, 0, "", None)] * 1000
    assert [overspent_after(0, each, Policy(), racks=2) for each in (starts, moves)] == [-20, 30]


def test_a_job_that_a_fault_sent_back_needs_only_to_cover_the_cost():
    assert scattered(5, HOUR // 2).submit(16, displaced=True).running


@pytest.mark.parametrize(("wait_s", "starts"), [(HOUR, False), (2 * HOUR, True)])
def test_a_move_for_a_later_job_must_pay(wait_s, starts):
    world = overspent(18, 18, 18)
    world.put("A", 18, time_limit_s=wait_s - 1)
    for rack in "BC":
        world.put(rack, 10), world.put(rack, 4, movable=True)
    world.submit(16)
    assert world.submit(8).running == starts


def test_one_large_move_is_found_where_cheaper_small_ones_would_not_pay():
    world = overspent(18, 18, 18)
    world.put("A", 2, time_limit_s=HOUR), world.put("B", 2, time_limit_s=HOUR), world.put("C", 8)
    for _ in range(3):
        world.put("A", 1, movable=True, time_limit_s=HOUR * 7 // 6)
    large = world.put("B", 10, movable=True, time_limit_s=HOUR * 7 // 6)
    world.state.now_s = 1000
    assert world.submit(16).running
    assert [job for job in world.state.jobs.values() if job.movable and job.moves] == [large]


@pytest.mark.parametrize(("nodes", "starts"), [(9, False), (10, True)])
def test_a_job_is_let_in_only_if_its_work_until_the_reservation_pays_for_its_stop(nodes, starts):
    world = overspent(18)
    world.put("A", 18 - nodes, time_limit_s=HOUR)
    world.submit(16)
    like = Job(99, 1, 1, 4, world.team, movable=True)
    assert largest_job_now(world.state, like, None).nodes == (nodes if starts else 2)
    assert world.submit(nodes, movable=True).running == starts
