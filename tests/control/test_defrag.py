import pytest

from apps.control.models import Plan
from apps.control.services import plans
from apps.errors import Conflict
from apps.insight.overview import overview
from tests.cluster import ACTOR


@pytest.fixture
def eights(cluster):
    cluster.racks(18, 18)
    return [cluster.submit(8, on=rack, movable=True, grace_s=300) for rack in "AB"]


def test_exactly_one_8_moves_for_a_waiting_16(cluster, eights):
    big = cluster.submit(16)
    assert big.state == "running"
    assert sorted(job.attempt for job in eights) == [1, 2]
    assert [(plan.state, plan.for_job_id) for plan in Plan.objects.all()] == [("done", big.id)]


def test_a_moved_job_keeps_its_nodes_while_it_saves_and_resumes_though_it_exits_0(cluster, eights):
    for job in eights:
        job.linger()
    big = cluster.submit(16)
    (mover,) = [job for job in eights if job.state == "stopping"]
    source = mover.racks
    cluster.wait(120)
    assert (mover.racks, big.launches.count(), cluster.backend.graces[mover.id]) == (source, 0, 300)

    mover.exit(0)
    assert (mover.state, mover.attempt, big.state) == ("running", 2, "running")
    assert mover.racks != source


def test_a_preview_changes_nothing_and_applying_it_opens_a_rack(cluster, eights):
    plan = plans.propose(ACTOR, 16)
    cluster.settle()
    assert [job.attempt for job in eights] == [1, 1]
    assert (plan.gain_slices, plan.moves.count(), plan.cost_gpu_hours) == (1, 1, 32 * 300 / 3600)

    plans.apply(plan, ACTOR)
    cluster.settle()
    plan.refresh_from_db()
    figures = overview(16).figures
    assert (plan.state, figures.slices, figures.usable_ratio) == ("done", 1, plan.after["usable_ratio"])
    assert not plans.propose(ACTOR, 16).moves.exists()


def test_a_plan_whose_room_was_taken_is_refused_and_stops_nothing(cluster, eights):
    plan = plans.propose(ACTOR, 16)
    cluster.submit(4)
    with pytest.raises(Conflict, match="no longer holds"):
        plans.apply(plan, ACTOR)
    cluster.settle()
    plan.refresh_from_db()
    assert (plan.state, [job.attempt for job in eights]) == ("proposed", [1, 1])


def test_a_plan_runs_once(cluster, eights):
    plan = plans.propose(ACTOR, 16)
    plans.apply(plan, ACTOR)
    with pytest.raises(Conflict, match="already running"):
        plans.apply(plan, ACTOR)
