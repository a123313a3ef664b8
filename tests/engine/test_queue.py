from math import inf

import pytest

from apps.engine.estimates import starts_s
from apps.engine.model import Team
from apps.engine.policy import DefragMode
from tests.engine.world import World, racks_of

HOUR = 3600


@pytest.fixture
def reserved():
    """A: a 10 that ends in an hour, and 8 idle nodes. A 16 waits for it."""
    world = World(18)
    world.blocker = world.put("A", 10, time_limit_s=HOUR)
    world.first = world.submit(16)
    return world


@pytest.mark.parametrize(
    ("job", "starts"),
    [
        ({"nodes": 8, "time_limit_s": HOUR}, True),  # It ends in time.
        ({"nodes": 8, "time_limit_s": HOUR + 1}, False),
        ({"nodes": 2}, True),  # The 16 leaves two nodes over.
        ({"nodes": 3}, False),
        ({"nodes": 8, "movable": True}, True),  # It can give way.
        ({"nodes": 8, "movable": True, "moves": 3}, False),
        ({"nodes": 8, "preemptible": True}, True),
    ],
)
def test_backfill_never_delays_the_first_waiting_job(reserved, job, starts):
    assert reserved.submit(**job).running == starts
    reserved.state.now_s = HOUR - 1
    reserved.end(reserved.blocker)
    reserved.wait(1)
    assert reserved.first.running


def test_a_job_that_ends_in_time_comes_before_one_that_would_have_to_give_way(reserved):
    short = reserved.submit(8, time_limit_s=HOUR // 2)
    long = reserved.submit(8, movable=True)
    next_short = reserved.submit(8, time_limit_s=HOUR // 2)
    reserved.end(short)
    reserved.wait(1)
    assert next_short.running
    assert long.attempt == 0


def test_with_defragmentation_off_nobody_is_let_in_on_condition():
    world = World(18, defrag_mode=DefragMode.OFF)
    world.put("A", 10)
    world.submit(16)
    assert not world.submit(8, movable=True).running


def test_a_job_that_was_let_in_does_not_give_way_to_one_that_came_later(reserved):
    passer = reserved.submit(8, movable=True)
    reserved.state.cancel(reserved.first)
    reserved.wait(1)
    assert not reserved.submit(8, priority=5).running
    assert passer.attempt == 1


def test_a_job_too_big_for_today_s_fleet_blocks_nobody():
    world = World(18)
    world.fail("a1")
    whole_rack = world.submit(18)
    assert (whole_rack.running, world.submit(16).running) == (False, True)


def test_the_cheapest_preemptible_set_is_stopped():
    world = World(18, 18)
    world.put("A", 10), world.put("B", 10)
    jobs = [world.put(rack, nodes, preemptible=True) for rack, nodes in [("A", 8), ("B", 5), ("B", 3)]]
    assert racks_of(world.submit(3)) == "BBB"
    assert [job.running for job in jobs] == [True, True, False]


def test_no_priority_stops_a_job_that_is_not_preemptible():
    world = World(18)
    running = world.put("A", 18, movable=True)
    assert not world.submit(1, priority=1000).running
    assert running.attempt == 1


def test_nothing_is_preempted_in_vain():
    world = World(18)
    world.put("A", 3)
    borrower = world.put("A", 15, preemptible=True)
    world.submit(16)
    assert (borrower.running, borrower.attempt) == (True, 1)


def test_a_job_behind_the_first_may_preempt_outside_the_reserved_racks():
    world = World(18, 18)
    world.put("A", 18, time_limit_s=HOUR), world.put("B", 10)
    world.put("B", 8, preemptible=True)
    world.submit(16)
    assert racks_of(world.submit(8)) == "B" * 8


def test_a_move_is_made_for_a_job_behind_the_first_too():
    world = World(18, 18, 18)
    world.put("A", 18, time_limit_s=HOUR)
    for rack in "BC":
        world.put(rack, 10), world.put(rack, 4, movable=True)
    world.submit(16)
    assert world.submit(8).running


def test_a_team_s_small_jobs_do_not_use_up_the_quota_of_its_first():
    world, team = World(18), Team("vision", quota_gpus=64)
    blocker = world.put("A", 10, time_limit_s=HOUR)
    first, small = world.submit(16, team=team), world.submit(2, team=team)
    world.end(blocker)
    assert (first.running, small.running) == (True, False)


def test_a_job_that_was_let_in_gives_way_though_fair_share_has_turned(reserved):
    reserved.submit(8, movable=True, team=Team("light user", recent_gpu_s=-1), priority=-1).priority = 0
    reserved.end(reserved.blocker)
    assert reserved.first.running


def test_only_as_many_sharers_are_preempted_as_are_needed():
    world = World(1)
    world.submit(1, gpus=1)
    borrowers = [world.submit(1, gpus=1, preemptible=True) for _ in range(3)]
    assert world.submit(1, gpus=2).running
    assert [(job.running, job.attempt) for job in borrowers] == [(False, 1), (False, 1), (True, 1)]


def test_a_victim_of_many_slices_is_priced_once():
    world = World(18, 18)
    world.put("A", 14), world.put("B", 6)
    small, large = world.put("A", 4, slice_nodes=1, preemptible=True), world.put("B", 12, preemptible=True)
    world.submit(4)
    assert (small.running, large.attempt, large.running) == (False, 1, True)


def test_a_victim_that_turns_out_not_to_be_needed_is_left_alone():
    world = World(18)
    world.put("A", 9)
    one, _ = world.put("A", 1, preemptible=True), world.put("A", 8, preemptible=True)
    assert world.submit(4, slice_nodes=1).running
    assert one.attempt == 1


def test_a_long_run_of_blocked_jobs_does_not_hide_those_behind_it():
    world = World(18, 18, 18, backfill_depth=5)
    for rack in "ABC":
        world.put(rack, 10, time_limit_s=HOUR)
    for _ in range(20):
        world.job(16)
    assert world.submit(1, time_limit_s=60).running


def test_estimates_know_of_shared_nodes_and_of_what_a_preemptible_job_cannot_take():
    world = World(1, 1)
    world.put("A", 1, time_limit_s=HOUR), world.put("B", 1)
    sharers = [world.submit(1, gpus=2, time_limit_s=HOUR) for _ in range(3)]
    assert list(starts_s(world.state, sharers).values()) == [HOUR + 120, HOUR + 120, 2 * (HOUR + 120)]

    world = World(2)
    world.put("A", 1), world.put("A", 1, preemptible=True)
    waiting = [world.submit(2), world.submit(1, preemptible=True)]
    assert starts_s(world.state, waiting)[waiting[1]] == inf
