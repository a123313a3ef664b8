"""What plans promise, and what they are found to have gained when they end."""

import pytest

from apps.control.models import Plan
from apps.control.services import plans
from apps.insight.overview import overview
from tests.cluster import ACTOR

MARKS = {"mover": "m", "room": "o", "working": "#", "idle": ".", "held": "h", "failed": "x"}


@pytest.fixture
def movers(cluster):
    """A runs two movable 3s and B an unmovable 5. One move at a time, and movers are slow to go."""
    cluster.racks(18, 18)
    cluster.policy(moves_at_once=1)
    cluster.five = cluster.submit(5, on="B")
    jobs = [cluster.submit(3, on="A", movable=True) for _ in range(2)]
    for job in jobs:
        job.linger()
    return jobs


def start(cluster, **target):
    plans.apply(plans.propose(ACTOR, 16, **target), ACTOR)
    cluster.settle()


def let_one_go(movers):
    next(job for job in movers if job.state == "stopping").exit(0, attempt__number=1)


def gains():
    plan = Plan.objects.get()
    return plan.state, plan.gain_slices, plan.real_slices, plan.fell_short


def drawn(view):
    return ["".join(MARKS[use] for use, _ in getattr(rack, view)) for rack in Plan.objects.get().racks.all()]


def test_a_plan_that_runs_undisturbed_leaves_the_fleet_as_it_promised(cluster, movers):
    start(cluster)
    let_one_go(movers)
    assert gains() == ("running", 1, None, False)
    let_one_go(movers)
    assert gains() == ("done", 1, 1, False)
    assert Plan.objects.get().after == overview(16).figures.as_data()
    assert drawn("before") == ["mmmmmm............", "#####............."]
    assert drawn("real") == drawn("after")
    assert (drawn("real")[0].count("o"), drawn("real")[1]) == (16, "#####mmmmmm.......")


def test_an_automatic_plan_is_measured_though_its_job_takes_the_room_at_once(cluster, movers):
    before = overview(16).figures.as_data()
    big = cluster.submit(16)
    let_one_go(movers)
    let_one_go(movers)
    plan = Plan.objects.get()
    assert (big.state, plan.automatic, plan.real_nodes, gains()) == (
        "running",
        True,
        16,
        ("done", 1, 1, False),
    )
    assert (plan.before, plan.after["slices"]) == (before, 1)
    assert drawn("before") == ["mmmmmm............", "#####............."]


def test_an_aborted_plan_gains_less_and_shows_who_stayed(cluster, movers):
    start(cluster)
    plans.abort(Plan.objects.get(), ACTOR)
    cluster.settle()
    assert gains() == ("aborted", 1, 0, True)
    assert [rack.count("m") for rack in drawn("real")] == [3, 3]


def test_a_plan_aborted_after_its_last_stop_still_gains(cluster, movers):
    start(cluster)
    let_one_go(movers)
    plans.abort(Plan.objects.get(), ACTOR)
    cluster.settle()
    assert gains() == ("aborted", 1, 1, False)


@pytest.mark.parametrize(("failed", "real"), [(["a9"], 1), (["a9", "a10", "a11"], 0)])
def test_failures_spoil_the_room_once_the_rack_cannot_make_up_for_them(cluster, movers, failed, real):
    start(cluster)
    let_one_go(movers)
    cluster.fail(*failed)
    let_one_go(movers)
    assert gains() == ("done", 1, real, not real)
    assert drawn("real")[0].count("x") == len(failed)


def test_room_that_another_job_leaves_meanwhile_is_not_the_plans_gain(cluster):
    cluster.racks(18, 18)
    twelve, mover = cluster.submit(12, on="B"), cluster.submit(2, on="A", movable=True)
    mover.linger()
    start(cluster, rack=cluster.equipment("A"))
    twelve.exit(0)
    let_one_go([mover])
    assert (overview(16).figures.slices, gains()) == (2, ("done", 0, 0, False))


def test_emptying_a_rack_is_measured_in_nodes(cluster, movers):
    start(cluster, rack=cluster.equipment("A"))
    plans.abort(Plan.objects.get(), ACTOR)
    cluster.settle()
    plan = Plan.objects.get()
    assert (plan.gain_nodes, plan.real_nodes, plan.fell_short) == (18, 15, True)


def test_a_plan_from_before_racks_were_stored_ends_unmeasured(cluster, movers):
    start(cluster)
    Plan.objects.get().racks.all().delete()
    let_one_go(movers)
    let_one_go(movers)
    assert gains() == ("done", 1, None, False)
