"""Limits on moves, the modes, and plans that meet trouble half way."""

import pytest

from apps.accounts.models import Team
from apps.control.models import Plan
from apps.control.services import plans
from apps.insight.overview import overview
from tests.cluster import ACTOR


@pytest.fixture
def twos(cluster):
    """A runs three movable 2s and B an unmovable 3. One move at a time, and movers are slow to go."""
    cluster.racks(18, 18)
    cluster.policy(moves_at_once=1)
    cluster.three = cluster.submit(3, on="B")
    jobs = [cluster.submit(2, on="A", movable=True) for _ in range(3)]
    for job in jobs:
        job.linger()
    return jobs


def stopping(jobs):
    return [job for job in jobs if job.state == "stopping"]


def started_plan(cluster):
    plan = plans.propose(ACTOR, 16)
    plans.apply(plan, ACTOR)
    cluster.settle()
    return plan


def waiting_mover(plan, jobs):
    return next(job for job in jobs if job.id == plan.moves.get(step="waiting").job_id)


def outcome(plan):
    plan.refresh_from_db()
    return plan.state, plan.reason


def test_two_2s_move_in_turn_and_the_room_goes_to_the_job_it_was_opened_for(cluster, twos):
    big = cluster.submit(16)
    urgent = cluster.submit(16, priority=9)
    for _ in range(2):
        (mover,) = stopping(twos)
        mover.exit(0, attempt__number=1)
    assert (big.state, urgent.state, cluster.three.attempt) == ("running", "queued", 1)
    assert sorted(job.attempt for job in twos) == [1, 2, 2]


def test_with_no_legal_plan_nothing_is_stopped(cluster, twos):
    cluster.submit(3, on="A")
    big = cluster.submit(16)
    assert (stopping(twos), big.state) == ([], "queued")
    assert big.waiting.reason.endswith("the jobs in the way cannot be moved")


def test_destinations_and_the_room_are_reserved_until_the_plan_ends(cluster, twos):
    plan = started_plan(cluster)
    latecomer = cluster.submit(12)
    assert latecomer.state == "queued"
    for _ in range(2):
        stopping(twos)[0].exit(0, attempt__number=1)
    assert (outcome(plan), latecomer.state) == (("done", ""), "running")


def test_an_abort_lets_the_stopped_job_land_and_stops_no_other(cluster, twos):
    plan = started_plan(cluster)
    plans.abort(plan, ACTOR)
    stopping(twos)[0].exit(0)
    assert (outcome(plan)[0], sorted(job.attempt for job in twos)) == ("aborted", [1, 1, 2])
    assert overview().figures.gpus["held"] == 0


def test_an_aborted_automatic_plan_is_not_made_again_at_once(cluster, twos):
    big = cluster.submit(16)
    plans.abort(Plan.objects.get(), ACTOR)
    stopping(twos)[0].exit(0)
    assert (big.state, stopping(twos)) == ("queued", [])
    cluster.wait(600)
    assert len(stopping(twos)) == 1


def test_a_mover_that_ends_before_its_turn_is_skipped(cluster, twos):
    plan = started_plan(cluster)
    waiting_mover(plan, twos).exit(0)
    stopping(twos)[0].exit(0)
    assert (outcome(plan), overview(16).figures.slices) == (("done", ""), 1)


def test_a_plan_whose_room_loses_a_node_stops_nobody_else(cluster, twos):
    plan = started_plan(cluster)
    waiting = waiting_mover(plan, twos)
    cluster.fail("a18")
    stopping(twos)[0].exit(0)
    assert (outcome(plan), waiting.attempt) == (("aborted", "node a18 can no longer take work"), 1)


def test_a_stopped_mover_whose_destination_fails_lands_elsewhere(cluster, twos):
    plan = started_plan(cluster)
    (mover,) = stopping(twos)
    lost = plan.moves.get(job=mover.id).destination[0]["node"]
    cluster.fail(lost)
    mover.exit(0)
    assert (mover.state, mover.racks) == ("running", "BB")
    assert lost not in mover.on


def test_cancelling_the_waiting_job_ends_its_plan(cluster, twos):
    cluster.submit(16).cancel()
    stopping(twos)[0].exit(0)
    assert sorted(job.attempt for job in twos) == [1, 1, 2]


@pytest.mark.parametrize(("mode", "proposals"), [("off", 0), ("suggest", 1)])
def test_other_modes_move_nothing_and_suggest_keeps_one_proposal(cluster, twos, mode, proposals):
    cluster.policy(defrag_mode=mode)
    big = cluster.submit(16)
    for _ in range(2):
        plans.suggest()
    assert (stopping(twos), Plan.objects.filter(for_job=big.id).count()) == ([], proposals)


def test_applying_a_suggestion_gives_the_room_to_its_job(cluster, twos):
    cluster.policy(defrag_mode="suggest", moves_at_once=2)
    big = cluster.submit(16)
    plans.suggest()
    plans.apply(Plan.objects.get(), ACTOR)
    for job in stopping(twos):
        job.exit(0)
    assert big.state == "running"


def test_nothing_moves_for_a_job_blocked_by_capacity_or_quota(cluster, twos):
    Team.objects.create(name="small", quota_gpus=8)
    cluster.submit(16, team="small")
    cluster.submit(32)
    assert stopping(twos) == []


@pytest.mark.parametrize(("limit_s", "moves"), [(300, 0), (7200, 1)])
def test_nothing_moves_when_waiting_is_cheaper(cluster, limit_s, moves):
    cluster.racks(18, 18)
    eights = [cluster.submit(8, on=rack, movable=True, time_limit_s=limit_s, grace_s=200) for rack in "AB"]
    cluster.submit(16)
    assert sum(job.moves for job in eights) == moves


def test_a_job_rests_between_moves_and_has_only_so_many(cluster):
    cluster.racks(18, 18)
    cluster.policy(moves_per_job=2)
    job = cluster.submit(4, movable=True)

    def is_moved():
        plan = plans.propose(ACTOR, rack=cluster.equipment(job.racks[0]))
        plans.apply(plan, ACTOR)
        cluster.settle()
        return plan.moves.exists()

    assert [is_moved(), is_moved()] == [True, False]
    cluster.wait(600)
    assert is_moved()
    cluster.wait(600)
    assert not is_moved()


def test_an_admin_can_ask_for_so_many_slices(cluster):
    cluster.racks(18, 18, 18, 18)
    for rack in "ABCD":
        cluster.submit(4, on=rack, movable=True)
    assert [plans.propose(ACTOR, 16, slices=wanted).gain_slices for wanted in (1, 2, 9, None)] == [1, 2, 3, 3]


def test_jobs_that_share_a_node_may_move_in_turn(cluster):
    cluster.racks(4, 4)
    cluster.policy(moves_at_once=1)
    cluster.submit(2, on="B")
    sharers = [cluster.submit(gpus=1, on="A", movable=True) for _ in range(3)]
    plan = plans.propose(ACTOR, 4)
    plans.apply(plan, ACTOR)
    cluster.settle()
    assert (outcome(plan), {job.racks for job in sharers}) == (("done", ""), {"B"})


def test_a_suggestion_that_an_operator_applies_runs_though_the_policy_is_paused(cluster, twos):
    cluster.policy(defrag_mode="suggest")
    cluster.submit(16)
    plans.suggest()
    cluster.policy(paused=True)
    plans.apply(Plan.objects.get(), ACTOR)
    assert len(stopping(twos)) == 1
