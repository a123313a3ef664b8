import pytest

from apps.backends.environment import rank_environment
from apps.control.decider import deciding
from apps.fleet import services as fleet
from apps.insight.overview import overview
from apps.loops.wakeups import LoopName
from tests.cluster import ACTOR, names


def environment(attempt, rank):
    return rank_environment(attempt, rank, [spec.node for spec in attempt.ranks], 29500)


def test_a_lost_rank_0_takes_a_spare_and_the_master_address_follows(cluster):
    cluster.racks(18)
    job = cluster.submit(2)
    cluster.fail("a1")
    assert (job.state, job.attempt, job.on, job.retries_used) == ("running", 2, ["a3", "a2"], 0)
    assert environment(cluster.backend.attempts[-1], 1)["PET_MASTER_ADDR"] == "a3"


def test_one_borrower_leaves_on_a_short_grace_and_its_node_is_handed_over_once_it_has_gone(cluster):
    cluster.racks(18)
    job = cluster.submit(16)
    borrowers = [cluster.submit(1, preemptible=True, grace_s=600) for _ in range(2)]
    for borrower in borrowers:
        borrower.linger()
    cluster.fail("a5")
    leaving, staying = sorted(borrowers, key=lambda borrower: borrower.state != "stopping")
    assert (leaving.state, staying.state, cluster.backend.graces[leaving.id]) == ("stopping", "running", 30)
    assert (job.state, job.attempt) == ("starting", 1)

    spare = leaving.on[0]
    leaving.exit(143)
    assert (job.state, job.on) == ("running", [*names("a", 1, 4), spare, *names("a", 6, 16)])
    assert (leaving.state, staying.attempt) == ("queued", 1)


def test_a_stuck_rank_is_waited_for_and_then_left_behind(cluster):
    cluster.racks(18)
    job = cluster.submit(16, run="train", retries=1)
    job.linger("a9")
    job.exit(1, rank=0)
    cluster.wait(30 + 59)
    assert (job.state, job.attempt) == ("stopping", 1)

    cluster.wait(1)
    assert (job.state, job.attempt, job.on[0], job.on[8]) == ("running", 2, "a17", "a18")
    first, second = cluster.backend.attempts
    assert environment(first, 0)["PET_RDZV_ID"] != environment(second, 0)["PET_RDZV_ID"]
    assert overview().figures.gpus["held"] == 4

    job.exit(1, attempt__number=1)
    assert (job.state, job.attempt, job.retries_used) == ("running", 2, 1)
    assert overview().figures.gpus["held"] == 0


def test_ranks_that_crash_with_a_failed_node_use_no_retries(cluster):
    cluster.racks(18)
    job = cluster.submit(4, run="train")
    for launch in job.launches:
        cluster.backend.end(launch.id, 1)
    cluster.fail("a2")
    assert (job.state, job.on, job.retries_used) == ("running", ["a1", "a5", "a3", "a4"], 0)


def test_a_rank_that_vanishes_restarts_the_job_in_place(cluster):
    cluster.racks(18)
    job = cluster.submit(2, run="train")
    job.exit(None, rank=1)
    assert (job.state, job.attempt, job.on, job.retries_used) == ("running", 2, ["a1", "a2"], 0)


def test_only_the_damaged_slice_moves_when_its_rack_has_no_spares_left(cluster):
    cluster.racks(18, 18, 18)
    job = cluster.submit(32)
    cluster.fail("a1", "a2", "a3")
    assert (job.on, job.attempt) == (names("c", 1, 16) + names("b", 1, 16), 2)


def test_with_no_room_anywhere_the_job_goes_to_the_front_of_the_queue(cluster):
    cluster.racks(18)
    job = cluster.submit(18)
    urgent = cluster.submit(18, priority=9)
    cluster.fail("a1")
    assert (job.state, job.waiting.position) == ("queued", 1)
    cluster.repair("a1")
    assert (job.state, urgent.state) == ("running", "queued")


def test_no_rank_counts_as_stuck_while_the_backend_has_not_been_heard_from(cluster):
    cluster.racks(18, 18)
    job = cluster.submit(16)
    fleet.fail(cluster.equipment("a5"), ACTOR)
    deciding.run(LoopName.RECOVER)
    cluster.clock.shift(600)
    deciding.run(LoopName.RECOVER)
    assert job.attempt == 1
    cluster.settle()
    assert (job.attempt, job.racks) == (2, "A" * 16)


@pytest.mark.parametrize(("apart_s", "state"), [(1, "failed"), (3600, "running")])
def test_a_job_whose_rank_keeps_vanishing_fails(cluster, apart_s, state):
    cluster.racks(18)
    job = cluster.submit(1, run="kill -9 0")
    for _ in range(4):
        cluster.wait(apart_s)
        job.exit(None)
    assert job.state == state


def test_a_node_that_fails_after_its_rank_has_finished_harms_nothing(cluster):
    cluster.racks(18)
    job = cluster.submit(2, recovery="none")
    job.exit(0, rank=1)
    cluster.fail("a2")
    job.exit(0)
    assert job.state == "succeeded"


def test_idle_room_elsewhere_comes_before_a_spare_that_is_slow_to_be_vacated(cluster):
    cluster.racks(17, 18)
    job = cluster.submit(16, on="A")
    borrower = cluster.submit(1, on="A", movable=True, grace_s=3600)
    borrower.linger()
    borrower.cancel()
    cluster.fail("a1")
    assert (job.state, job.racks) == ("running", "B" * 16)
