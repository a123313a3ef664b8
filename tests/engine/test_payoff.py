"""Once many jobs have been moved, a move must save 40 GPU-hours beyond its cost. A node has 4 GPUs."""

import pytest

from apps.engine.forecast import largest_job_now
from apps.engine.model import Job
from apps.engine.queue import suggestion
from tests.engine.world import World

HOUR = 3600


def scattered(movers, limit_s, **policy):
    """A has `movers` small jobs in a 16's way, and B has room for them. One job has been moved before."""
    world = World(18, 18, 10, **policy)
    world.put("A", 2, time_limit_s=limit_s, moves=1), world.put("B", 10, time_limit_s=limit_s)
    for _ in range(movers):
        world.put("A", 1, movable=True, time_limit_s=limit_s)
    return world


@pytest.mark.parametrize(
    ("movers", "wait_s", "policy", "starts"),
    [
        (1, 2300, {}, False),  # 41 GPU-hours, less the grace and the cost.
        (1, HOUR, {}, True),
        (2, HOUR, {}, False),
        (2, 2 * HOUR, {}, True),
        (5, 2 * HOUR, {}, False),
        (5, 2 * HOUR, {"move_gain_gpu_hours": 20}, True),
        (5, HOUR // 2, {"move_gain_gpu_hours": 0}, True),
        (5, 200, {"move_gain_gpu_hours": 0}, False),  # The cost still counts.
    ],
)
def test_each_move_for_the_first_job_must_pay(movers, wait_s, policy, starts):
    world = scattered(movers, wait_s, **policy)
    first = world.job(16)
    assert (suggestion(world.state) is not None) == starts
    world.settle()
    assert first.running == starts
    assert sum(job.moves for job in world.state.jobs.values() if job.movable) == (movers if starts else 0)


@pytest.mark.parametrize(("others", "starts"), [(9, False), (10, True)])
def test_a_move_need_only_cover_its_cost_while_few_jobs_have_been_moved(others, starts):
    world = scattered(5, HOUR // 2)
    for _ in range(others):
        world.put("C", 1)
    assert world.submit(16).running == starts  # 1 in 16 is over 6%, and 1 in 17 is not.


def test_the_bar_falls_when_the_moved_jobs_end():
    world = scattered(5, HOUR // 2)
    first = world.submit(16)
    assert not first.running
    world.end(world.state.jobs[1])  # Three of the five still have to go.
    assert (first.running, len(world.state.moved_jobs)) == (True, 3)


def test_a_job_that_a_fault_sent_back_needs_only_to_cover_the_cost():
    assert scattered(5, HOUR // 2).submit(16, displaced=True).running


@pytest.mark.parametrize(("wait_s", "starts"), [(HOUR, False), (2 * HOUR, True)])
def test_a_move_for_a_later_job_must_pay(wait_s, starts):
    world = World(18, 18, 18)
    world.put("A", 18, time_limit_s=wait_s - 1, moves=1)
    for rack in "BC":
        world.put(rack, 10), world.put(rack, 4, movable=True)
    world.submit(16)
    assert world.submit(8).running == starts


def test_one_large_move_is_found_where_cheaper_small_ones_would_not_pay():
    world = World(18, 18, 18)
    world.put("A", 2, time_limit_s=HOUR), world.put("B", 2, time_limit_s=HOUR), world.put("C", 8, moves=1)
    for _ in range(3):
        world.put("A", 1, movable=True, time_limit_s=HOUR * 7 // 6)
    large = world.put("B", 10, movable=True, time_limit_s=HOUR * 7 // 6)
    world.state.now_s = 1000
    assert world.submit(16).running
    assert [job for job in world.state.jobs.values() if job.movable and job.moves] == [large]


@pytest.mark.parametrize(("nodes", "starts"), [(9, False), (10, True)])
def test_a_job_is_let_in_only_if_its_work_until_the_reservation_pays_for_its_stop(nodes, starts):
    world = World(18)
    world.put("A", 18 - nodes, time_limit_s=HOUR, moves=1)
    world.submit(16)
    like = Job(99, 1, 1, 4, world.team, movable=True)
    assert largest_job_now(world.state, like, None).nodes == (nodes if starts else 2)
    assert world.submit(nodes, movable=True).running == starts
