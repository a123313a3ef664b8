"""Each preview is compared with what then happens."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts.models import Team
from apps.audit.models import Event
from apps.fleet.models import Hold

HOUR = 3600


def hence(seconds):
    return timezone.now() + timedelta(seconds=seconds)


def promised(preview):
    return {it["job"]: (it["fate"], it["racks"]) for it in preview.data["effects"]}


def happened(*jobs):
    def fate(job):
        if job.state in ("failed", "queued"):
            return {"failed": "fails", "queued": "queues"}[job.state], []
        return ("moves", sorted(set(job.racks))) if job.attempt > 1 else ("stays", [])

    return {job.id: fate(job) for job in jobs}


def fates(preview):
    return [it["fate"] for it in preview.data["effects"]]


@pytest.fixture
def crowded(api, cluster):
    """Rack A has four jobs of four nodes. Elsewhere there is room for one."""
    cluster.submit(18, on="B"), cluster.submit(14, on="C")
    kinds = [{"movable": True}, {"movable": True}, {"recovery": "none"}, {}]
    return [cluster.submit(4, on="A", **kind) for kind in kinds]


@pytest.mark.parametrize(
    ("confirms", "expected"),
    [(False, ["moves", "queues", "stays", "stays"]), (True, ["moves", "queues", "fails", "queues"])],
)
def test_a_drain_does_what_its_preview_said(api, cluster, crowded, confirms, expected):
    body = {"confirm": [job.id for job in crowded[2:]] if confirms else []}
    events = Event.objects.count()
    preview = api.post("racks/A/drain/?dry_run=1", body)
    assert (fates(preview), Event.objects.count(), Hold.objects.standing().count()) == (expected, events, 0)
    api.post("racks/A/drain/", body)
    cluster.settle()
    assert promised(preview) == happened(*crowded)


def test_a_failure_does_what_its_preview_said(api, cluster, crowded):
    preview = api.post("racks/A/fail-preview/")
    assert fates(preview) == ["moves", "queues", "fails", "queues"]
    cluster.fail("A")
    assert promised(preview) == happened(*crowded)


def test_a_preview_names_the_borrower_whose_spare_is_recalled(api, cluster):
    cluster.submit(18, on="B"), cluster.submit(18, on="C")
    jobs = cluster.submit(16), cluster.submit(2, preemptible=True)
    preview = api.post("nodes/a1/fail-preview/")
    assert [it["makes_room"] for it in preview.data["effects"]] == [False, True]
    cluster.fail("a1")
    assert promised(preview) == happened(*jobs)


@pytest.mark.parametrize(("hours", "fate"), [(1, "queues"), (3, "moves")])
@pytest.mark.parametrize("team", [None, "vision"])
def test_a_window_counts_on_the_room_that_there_will_be_by_then(api, cluster, hours, fate, team):
    Team.objects.create(name="vision")
    cluster.submit(18, on="B", time_limit_s=2 * HOUR), cluster.submit(18, on="C")
    job, body = cluster.submit(8, movable=True), {"starts_at": hence(hours * HOUR), "team": team}
    preview = api.post("racks/A/hold/?dry_run=1", body)
    assert fates(preview) == [fate]
    api.post("racks/A/hold/", body)
    for _ in range(hours):
        cluster.wait(HOUR)
    assert promised(preview) == happened(job)


def test_a_preview_while_paused_says_what_resuming_will_do(api, cluster, crowded):
    cluster.policy(paused=True)
    preview = api.post("racks/A/drain/?dry_run=1")
    assert "only once it resumes" in preview.data["warnings"][0]
    api.post("racks/A/drain/")
    cluster.policy(paused=False)
    cluster.settle()
    assert promised(preview) == happened(*crowded)


def test_a_job_that_sends_heartbeats_does_not_stall_in_a_preview(api, cluster):
    job = cluster.submit(4, on="A")
    job.attempts.update(heartbeat_at=timezone.now())
    assert fates(api.post("racks/A/drain/?dry_run=1", {"starts_at": hence(9 * HOUR)})) == ["stays"]


def test_doubtful_holds_are_made_with_a_warning(api, cluster):
    def warning(path, **body):
        (only,) = api.post(path, body).data["warnings"]
        return only

    Team.objects.create(name="vision", quota_gpus=8)
    cluster.submit(4, on="C", movable=True, grace_s=600)
    assert "has passed, so it begins at once" in warning("racks/A/hold/", starts_at=hence(-HOUR))
    assert "overlaps 1 other hold" in warning("racks/A/drain/")
    assert "keeps 72 GPUs for team vision, whose quota is 8" in warning("racks/B/hold/", team="vision")
    assert "before the grace of 1 job ends" in warning("racks/C/drain/?dry_run=1", starts_at=hence(300))
    assert "would be refused" in warning("racks/C/drain/?dry_run=1", ends_at=hence(-1))
    assert Hold.objects.standing().count() == 3


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"brake_percent": 500}, "can never engage"),
        ({"brake_nodes": 54}, "can never engage"),
        ({"spare_nodes": 50}, "no rack can keep 50 spares"),
        ({"large_slice_nodes": 19}, "no slice gets spares"),
        ({"stall_after_s": 1}, "a healthy job is stopped"),
    ],
)
def test_a_doubtful_setting_is_saved_with_a_warning(api, change, words):
    assert api.get("policy/").data["warnings"] == {}
    saved = api.patch("policy/", change).data
    assert {name: words in why for name, why in saved["warnings"].items()} == dict.fromkeys(change, True)
    assert api.patch("policy/", saved).data.items() >= change.items()


def test_repairing_what_has_no_fault_changes_nothing(api):
    for target in "nodes/a1", "racks/A":
        assert api.post(f"{target}/repair/").status_code == 200
    assert not Event.objects.filter(action="repaired").exists()
