from datetime import timedelta

import pytest
from django.utils import timezone

from tests.api.conftest import Api

HOUR = 3600


def window(hours):
    start = timezone.now() + timedelta(hours=hours)
    return {"starts_at": start, "ends_at": start + timedelta(hours=1)}


@pytest.fixture
def tenants(api, cluster):
    return cluster.submit(4, on="A", movable=True, grace_s=300), cluster.submit(4, on="A")


def test_a_drain_is_previewed_and_then_moves_only_movable_jobs(api, cluster, tenants):
    movable, fixed = tenants
    assert api.post("racks/A/drain/?dry_run=1").data == {
        "movable": [movable.id],
        "unmovable": [fixed.id],
        "staying": [],
        "effects": [
            {"job": movable.id, "fate": "moves", "racks": ["B"], "makes_room": False},
            {"job": fixed.id, "fate": "stays", "racks": [], "makes_room": False},
        ],
        "warnings": [],
    }
    cluster.settle()
    assert movable.attempt == 1

    assert api.post("racks/A/drain/", {"reason": "firmware"}).status_code == 201
    cluster.settle()
    assert (movable.racks, cluster.backend.graces[movable.id]) == ("BBBB", 300)
    assert (fixed.racks, fixed.attempt) == ("AAAA", 1)


def test_unmovable_jobs_leave_only_when_each_is_confirmed(api, cluster, tenants):
    _, fixed = tenants
    latecomer = cluster.submit(2, on="A")
    assert api.post("racks/A/drain/", {"confirm": [fixed.id]}).status_code == 409
    assert api.get("racks/A/").data["holds"] == []

    api.post("racks/A/drain/", {"confirm": [fixed.id, latecomer.id]})
    cluster.settle()
    assert (fixed.racks, fixed.state, fixed.retries_used) == ("BBBB", "running", 0)


def test_no_unmovable_job_starts_that_would_run_into_a_window(api, cluster):
    for rack in "ABC":
        api.post(f"racks/{rack}/hold/", window(2))
    long, endless = cluster.submit(4, time_limit_s=2 * HOUR + 1), cluster.submit(4)
    assert cluster.submit(4, time_limit_s=2 * HOUR).state == "running"
    assert (long.state, endless.state, long.waiting.estimated_start) == (
        "queued",
        "queued",
        window(2)["ends_at"],
    )
    assert "maintenance" in long.waiting.reason
    cluster.wait(3 * HOUR)
    assert (long.state, endless.state) == ("running", "running")


def test_a_movable_job_starts_and_is_gone_before_the_window(api, cluster):
    api.post("racks/A/hold/", window(2))
    job = cluster.submit(16, movable=True, grace_s=300)
    cluster.wait(2 * HOUR - 400)
    assert (job.racks, job.attempt) == ("A" * 16, 1)
    cluster.wait(50)
    assert (job.racks, job.attempt) == ("B" * 16, 2)


def test_a_job_that_ends_before_the_window_is_left_alone(api, cluster):
    job = cluster.submit(4, movable=True, time_limit_s=HOUR - 1)
    assert api.post("racks/A/drain/", window(1)).data["movable"] == []
    cluster.wait(HOUR - 2)
    assert (job.state, job.attempt) == ("running", 1)


def test_a_window_that_ends_before_it_starts_is_refused(api):
    backwards = {"starts_at": window(2)["ends_at"], "ends_at": window(2)["starts_at"]}
    assert list(api.post("nodes/a1/drain/", backwards).data["errors"]) == ["ends_at"]


def test_one_switch_pauses_all_automatic_action_but_not_cancels(api, cluster, tenants):
    hurt, cancelled = tenants
    assert Api("op", "operator").patch("policy/", {"paused": True}).status_code == 403
    assert api.patch("policy/", {"paused": True}).data["paused"]
    new = cluster.submit(1)
    cluster.fail(hurt.on[0])
    cancelled.cancel()
    assert (new.waiting.reason, hurt.attempt, cancelled.state) == ("scheduling is paused", 1, "cancelled")

    api.patch("policy/", {"paused": False})
    cluster.settle()
    assert (new.state, hurt.attempt) == ("running", 2)


@pytest.mark.parametrize(
    "change", [{"moves_at_once": 0}, {"restart_s": 2**31}, {"defrag_mode": "eager"}, {"pause": True}]
)
def test_a_bad_policy_is_refused_by_field(api, change):
    assert list(api.patch("policy/", change).data["errors"]) == list(change)


def test_a_drain_asks_about_a_job_that_is_between_attempts(api, cluster):
    job = cluster.submit(16, time_limit_s=24 * HOUR)
    cluster.submit(2, on="A", preemptible=True).linger()
    cluster.fail("a1")
    assert job.state == "starting"
    assert api.post("racks/A/drain/?dry_run=1", window(1)).data["unmovable"] == [job.id]


def test_a_distant_window_does_not_keep_a_job_from_its_spares(api, cluster):
    job = cluster.submit(16)
    api.post("racks/A/hold/", window(30 * 24))
    cluster.fail("a1")
    assert job.on[0] == "a17"


def test_rolling_maintenance_moves_a_job_once(api, cluster):
    job = cluster.submit(16, movable=True)
    api.post("racks/A/hold/", window(1))
    api.post("racks/B/hold/", window(1.5))
    cluster.wait(HOUR - 100)
    assert job.racks == "C" * 16


def test_plans_keep_clear_of_maintenance_that_is_about_to_begin(api, cluster):
    cluster.submit(18, on="C")
    for rack in "AB":
        cluster.submit(4, on=rack, movable=True)
    early = api.post("defrag-plans/", {"rack": "A"}).data
    api.post("racks/B/hold/", window(0.1))
    assert "maintenance" in api.post(f"defrag-plans/{early['id']}/apply/").data["detail"]
    assert api.post("defrag-plans/", {"rack": "A"}).data["moves"] == []
