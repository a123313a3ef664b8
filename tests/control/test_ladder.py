"""The steps of recovery, and its three modes."""

from tests.cluster import names


def test_idle_room_elsewhere_comes_before_a_movable_borrower_when_all_ranks_restart(cluster):
    cluster.racks(18, 18)
    job, borrower = cluster.submit(16), cluster.submit(2, movable=True)
    cluster.fail("a1")
    assert (job.racks, borrower.attempt) == ("B" * 16, 1)


def test_a_movable_borrower_is_recalled_past_its_move_limit_and_with_its_full_grace(cluster):
    cluster.racks(18, 4)
    cluster.policy(moves_per_job=0)
    job, borrower = cluster.submit(16), cluster.submit(2, movable=True, grace_s=600)
    cluster.fail("a1")
    assert (job.on[0], borrower.racks, cluster.backend.graces[borrower.id]) == ("a17", "BB", 600)


def test_another_rack_is_defragmented_for_a_slice_with_no_spares_left(cluster):
    cluster.racks(18, 18)
    job, mover = cluster.submit(16, on="A"), cluster.submit(8, on="B", movable=True)
    cluster.fail("a1", "a2", "a3")
    assert (job.racks, mover.racks, job.attempt) == ("B" * 16, "A" * 8, 2)


def test_nodes_failing_together_in_several_slices_cost_one_restart(cluster):
    cluster.racks(18, 18)
    job = cluster.submit(32)
    cluster.fail("a2", "a3", "b16")
    assert job.on == ["a1", "a17", "a18", *names("a", 4, 16), *names("b", 1, 15), "b17"]
    assert job.attempt == 2


def test_no_spare_is_recalled_for_a_recovery_that_cannot_be_completed(cluster):
    cluster.racks(18, 18)
    job = cluster.submit(32)
    borrower = cluster.submit(2, on="A", preemptible=True)
    cluster.fail("a1", "b1", "b2", "b3")
    assert (job.state, borrower.state, borrower.attempt) == ("queued", "running", 1)


def test_a_spare_that_fails_during_the_handover_is_replaced_too(cluster):
    cluster.racks(18)
    job = cluster.submit(16)
    job.linger()
    cluster.fail("a1")
    cluster.fail("a17")
    job.exit(143)
    assert (job.on[0], job.attempt) == ("a18", 2)


def test_replace_launches_only_the_lost_rank(cluster):
    cluster.racks(18, 18)
    job, borrower = cluster.submit(16, recovery="replace"), cluster.submit(2, movable=True)
    cluster.fail("a5")
    assert (job.state, job.attempt, job.on[4], job.launches.count()) == ("running", 1, "a17", 17)
    assert list(job.launches.filter(state="gone").values_list("rank", flat=True)) == [4]
    assert borrower.racks == "BB"
    assert [spec.node for spec in cluster.backend.attempts[-2].ranks] == job.on


def test_replace_moves_one_slice_while_the_others_keep_running(cluster):
    cluster.racks(18, 18, 18)
    job = cluster.submit(32, recovery="replace")
    cluster.fail("A")
    assert (job.racks, job.attempt) == ("C" * 16 + "B" * 16, 1)
    assert job.launches.filter(rank__gte=16, state="running").count() == 16


def test_none_fails_the_job(cluster):
    cluster.racks(18)
    job = cluster.submit(2, recovery="none", retries=3)
    cluster.fail("a2")
    assert (job.state, job.reason) == ("failed", "node a2 failed")
