"""GPU types, spines and reservations. X and Y are types; 1, 2 and 3 are spines."""

from random import Random

import pytest

from apps.engine import defrag, estimates
from apps.engine.model import Team
from apps.engine.queue import firsts_waiting
from apps.engine.reasons import why_waiting
from tests.engine.test_properties import Storm
from tests.engine.world import World, racks_of


def racks(job):
    return "".join(dict.fromkeys(racks_of(job)))


def why(world, job):
    return why_waiting(world.state, job, firsts_waiting(world.state))


def test_a_job_never_spans_types():
    world = World(18, 18, 18, gpu_types="XYY")
    assert racks(world.submit(32, 16)) == "BC"
    world = World(18, 18, 18, gpu_types="XYY")
    world.put("B", 18)
    job = world.submit(32, 16)
    assert (job.is_queued, why(world, job)) == (
        True,
        "it needs 32 nodes of one GPU type, and 18 Y nodes are idle",
    )


def test_a_job_that_waits_for_one_type_holds_up_none_of_another():
    world = World(18, 18, gpu_types="XY")
    world.put("A", 4)
    waiting = world.submit(16, gpu_type="X")
    assert racks(world.submit(8, gpu_type="Y")) == "B"
    assert racks(world.submit(8)) == "B"
    assert (
        why(world, world.submit(8))
        == f"the idle nodes that it would take are kept for job {waiting.id}, which is ahead of it"
    )


def test_each_type_keeps_a_reservation_for_its_own_first_job():
    world = World(18, 18, gpu_types="XY")
    for rack in "AB":
        world.put(rack, 4, time_limit_s=100)
    firsts = [world.submit(16, gpu_type=name) for name in "XY"]
    assert world.submit(8, gpu_type="Y").is_queued
    assert world.submit(8, gpu_type="Y", time_limit_s=50).running
    assert estimates.starts_s(world.state, firsts) == dict.fromkeys(firsts, 100 + 120)


def test_a_job_keeps_its_type_through_recovery_and_the_queue():
    world = World(18, 18, gpu_types="XY")
    job = world.submit(18)
    world.fail("a1")
    world.settle()
    assert (job.is_queued, job.kept_gpu_type) == (True, "X")


def test_a_plan_moves_no_job_to_another_type():
    world = World(18, 18, gpu_types="XY")
    for rack in "AB":
        world.put(rack, 8, movable=True)
    assert not defrag.open_slices(world.state, 16).moves
    assert world.submit(16).is_queued


def test_a_job_of_whole_nodes_counts_the_gpus_of_the_type_that_it_gets():
    world = World(18, 8, gpu_types="XW")
    world.put("A", 18)
    assert world.submit(2, node_gpus=4).is_queued
    assert (world.submit(2).gpus, world.team.guaranteed_gpus) == (16, 72 + 16)


def test_a_job_goes_under_as_few_spines_as_it_can_without_waiting():
    world = World(*[18] * 6, spines="123323")
    assert racks(world.submit(32, 16)) == "BE"
    assert racks(world.submit(64, 16)) == "CDFA"


def test_recovery_prefers_the_jobs_spine():
    world = World(*[18] * 4, spines="1222")
    job = world.submit(36, 18)
    world.fail("b1")
    world.settle()
    assert racks(job) == "DC"


def test_a_job_that_asks_for_one_spine_waits_for_it():
    world = World(*[18] * 4, spines="1122")
    blockers = [world.put(rack, 4) for rack in "AC"]
    job = world.submit(32, 16, same_spine=True)
    assert why(world, job).startswith(
        "it asked for one spine, and none has room for more than 1 of its 2 slices"
    )
    world.end(blockers[1])
    assert racks(job) == "CD"


def test_defragmentation_opens_a_spine():
    world = World(*[18] * 4, spines="1122")
    mover = world.put("A", 8, movable=True)
    world.put("C", 4)
    assert set(racks(world.submit(32, 16, same_spine=True))) == set("AB")
    assert (mover.moves, racks(mover)) == (1, "C")


def test_a_reservation_is_for_its_team_which_uses_it_first():
    world, vision = World(18, 18), Team("vision")
    world.reserve(vision, world.racks["B"].nodes)
    assert racks(world.submit(4, team=vision)) == "B"
    assert racks(world.submit(16)) == "A"
    assert why(world, world.submit(8)) == "the nodes that it would take are reserved for team vision"
    assert racks(world.submit(8, team=vision)) == "B"


def test_a_preemptible_job_borrows_an_idle_reservation_and_gives_it_back():
    world, vision = World(18), Team("vision")
    world.reserve(vision, world.racks["A"].nodes)
    borrower = world.submit(16, preemptible=True)
    assert borrower.running
    assert (world.submit(16, team=vision).running, borrower.is_queued) == (True, True)


def test_others_do_not_run_into_a_reservation_and_movable_jobs_leave_ahead_of_it():
    world, vision = World(18), Team("vision")
    world.reserve(vision, world.racks["A"].nodes, in_s=7200)
    endless, short, movable = (
        world.submit(2),
        world.submit(2, time_limit_s=7000),
        world.submit(2, movable=True),
    )
    assert (endless.running, short.running, movable.running) == (False, True, True)
    world.wait(7020)
    assert not any(node.owners for node in world.nodes.values())


def test_a_team_has_its_reserved_nodes_in_a_rack_that_another_job_waits_for():
    world, vision = World(18), Team("vision")
    world.reserve(vision, world.racks["A"].nodes[16:])
    world.put("A", 4)
    waiting, own = world.submit(16), world.submit(2, team=vision)
    assert (waiting.is_queued, [node.name for node, _ in own.seats.values()]) == (True, ["a17", "a18"])


def test_a_teams_small_jobs_do_not_starve_its_large_one_while_another_team_waits():
    world, vision = World(18, 18), Team("vision")
    world.reserve(vision, world.racks["B"].nodes)
    world.put("A", 18)
    early = world.put("B", 4, team=vision, time_limit_s=100)
    world.submit(16)
    large, small = world.submit(16, team=vision), world.submit(4, team=vision)
    assert (
        why(world, small)
        == f"the idle nodes that it would take are kept for job {large.id}, which is ahead of it"
    )
    world.end(early)
    assert racks(large) == "B"


def test_no_job_is_moved_out_of_a_reservation_onto_nodes_that_an_earlier_job_waits_for():
    world, vision = World(18, 18, 18), Team("vision")
    world.reserve(vision, world.racks["B"].nodes + world.racks["C"].nodes)
    early, _ = world.put("A", 14, time_limit_s=100), world.put("C", 15, team=vision)
    mover = world.put("B", 4, team=vision, movable=True)
    first, _ = world.submit(16), world.submit(16, team=vision)
    world.end(early)
    assert (racks(first), mover.moves) == ("A", 0)


def test_nobody_is_stopped_for_a_job_that_fits_a_gap_in_another_type():
    world = World(18, 18, gpu_types="XY")
    world.put("A", 4, time_limit_s=100)
    borrower = world.put("B", 18, preemptible=True)
    world.submit(16, gpu_type="X", time_limit_s=10)
    assert (racks(world.submit(8, time_limit_s=50)), borrower.attempt, borrower.running) == ("A", 1, True)


def test_a_long_queue_for_one_type_does_not_use_up_backfill_for_another():
    world = World(18, 18, gpu_types="XY", backfill_depth=2)
    for rack, gpu_type in "AX", "BY":
        world.put(rack, 4, time_limit_s=100)
        world.submit(16, gpu_type=gpu_type)
    assert all(world.submit(8, gpu_type="X").is_queued for _ in range(3))
    assert world.submit(8, gpu_type="Y", time_limit_s=50).running


@pytest.mark.parametrize(
    ("fields", "when"),
    [({}, "later, and it has no time limit"), ({"time_limit_s": 9000}, "before its time limit ends")],
)
def test_a_job_is_told_of_a_time_limit_only_if_it_has_one(fields, when):
    world = World(18)
    world.reserve(Team("vision"), world.racks["A"].nodes, in_s=7200)
    assert why(world, world.submit(2, **fields)).endswith(f"reserved for team vision from {when}")


def test_a_job_is_told_of_a_booking_that_keeps_it_out_even_while_the_nodes_are_busy():
    world = World(18)
    world.submit(18, time_limit_s=60)
    world.reserve(Team("vision"), world.racks["A"].nodes, in_s=7200)
    assert why(world, world.submit(2)).endswith("team vision from later, and it has no time limit")


class MixedStorm(Storm):
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.teams = [Team("red"), Team("blue")]
        types, spines = random.choices("XXYW", k=6), random.choices("123", k=6)
        self.world = World(*[18] * 6, gpu_types=types, spines=spines, move_cooldown_s=0)
        self.state = self.world.state
        self.world.reserve(self.teams[0], random.sample(self.world.racks["A"].nodes, random.choice([5, 18])))
        self.first_types = {}

    def job_fields(self):
        random = self.random
        gpu_type = random.choice(["", "", *self.state.node_gpus])
        return {"team": random.choice(self.teams), "gpu_type": gpu_type, "same_spine": random.random() < 0.4}

    def check(self):
        for job in self.state.jobs.values():
            nodes = [node for seats in (job.seats, job.next_seats) for node, _ in seats.values()]
            if types := {node.rack.gpu_type for node in nodes}:
                assert types == {job.gpu_type or self.first_types.get(job) or min(types)}, job
            if job.running:
                self.first_types.setdefault(job, min(types))
            if job.same_spine and job.slices > 1:
                assert len({node.rack.spine for node, _ in (job.seats | job.next_seats).values()}) <= 1, job
            if job.team.name != "red" and not job.preemptible:
                assert not any(node.reservations for node in nodes), job


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 30))]
)
def test_no_job_ever_has_a_node_outside_its_set(seed):
    storm = MixedStorm(seed)
    for _ in range(200):
        storm.step()
        storm.check()
    assert len(storm.first_types) > 10
    assert all(why(storm.world, job) for job in storm.state.queue)
    assert estimates.starts_s(storm.state, storm.state.queue).keys() == set(storm.state.queue)
