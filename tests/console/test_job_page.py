"""What a job's page tells an engineer about its request, its attempts and its output."""

import pytest
from playwright.sync_api import expect

from apps.backends.base import LogChunk
from apps.insight.timeline import timeline
from apps.jobs.models import Job
from tests.api.conftest import Api
from tests.console.conftest import Visitor, serious_findings, words


def test_checkpoints_are_believed_and_a_new_policy_leaves_the_past_alone(admin, cluster):
    cluster.racks(18)
    job = cluster.submit(2, run="train")
    cluster.wait(1000)
    cluster.fail(job.on[0])
    for _ in range(2):
        cluster.wait(30)
        job.saved()
    cluster.wait(60)
    cluster.fail(job.on[0])
    cluster.wait(97)
    job.exit(0, gone_at=None)
    cluster.policy(restart_s=5, assumed_checkpoint_s=5)
    assert job.state == "succeeded"
    assert timeline(job.row).totals_s == {"restarting": 30, "running": 30 + 97, "lost": 1000 + 60}
    assert "last checkpoint 1 min before its end" in admin.read(f"/jobs/{job.id}/")


def test_a_replaced_node_and_each_attempts_nodes_are_shown_after_the_end(admin, cluster):
    cluster.racks(18, 18)
    job = cluster.submit(2, on="A", run="serve", recovery="replace")
    job.linger("a2")
    cluster.fail("a2")
    cluster.wait(20)
    job.exit(143, node__name="a2")
    cluster.fail("A")
    job.cancel()
    path = f"/jobs/{job.id}/"
    first = admin.read(path, attempt=1)
    assert "Rank 1 lost node a2 at 2030-01-01 00:00:00 UTC, and started again on a3 after 20 s." in first
    assert "A Slice 1 a1 0 a2 1 a3 1 this job left early" in first
    assert "Slices of attempt 2" in admin.read(path)
    assert "B Slice 1 b1 0 b2 1 this job" in admin.read(path)
    runs = Api("ada", "viewer").get(f"jobs/{job.id}/timeline/").data["runs"]
    assert [(run["racks"], [it["new_node"] for it in run["replacements"]]) for run in runs] == [
        (["A"], ["a3"]),
        (["B"], []),
    ]


def test_the_request_is_whole_and_its_variables_are_for_its_team(cluster):
    teammate, stranger = Visitor("viewer", team="ours"), Visitor("submitter", team="theirs")
    cluster.racks(18)
    job = cluster.submit(1, team="ours", env={"items": "<hush>"}, recovery="none", grace_s=97)
    assert "Variables items=<hush>" in teammate.read(f"/jobs/{job.id}/")
    page = stranger.read(f"/jobs/{job.id}/")
    assert "Recovery none: after a fault, it fails Grace 1 min 37 s" in page
    assert "hush" not in page


def test_a_finished_job_offers_no_cancel(admin, cluster):
    cluster.racks(18)
    job = cluster.submit(1, run="true")
    job.exit(0)
    page = words(admin.get(f"/jobs/{job.id}/cancel/", follow=True))
    assert f"Job {job.id} has already succeeded." in page
    assert "Cancel" not in page


def test_a_job_that_waits_for_an_alert_is_not_called_running(admin, cluster):
    cluster.racks(18)
    job = cluster.submit(1, run="train", name="hurt")
    Job.objects.update(awaits_alert=True, reason="rank 0 exited with an error")
    for path in "/jobs/", f"/jobs/{job.id}/":
        assert "hurt failing" in admin.read(path)
        assert "Rank 0 exited with an error." in admin.read(path)


@pytest.mark.parametrize(
    ("field", "fits", "too_long"),
    [
        ("run", "é" * 25_000, "é" * 25_001),
        ("run", "'" * 25_000, "'" * 27_000),
        ("env", {"A": "語" * 33_333}, {"A": "語" * 33_334}),
    ],
    ids=["run", "quoted", "env"],
)
def test_what_a_process_is_given_is_limited_in_bytes(cluster, field, fits, too_long):
    api = Api("ada", "operator")
    assert api.post("jobs/", {"nodes": 1, field: fits}).status_code == 201
    refusal = api.post("jobs/", {"nodes": 1, field: too_long})
    assert (refusal.status_code, "bytes" in refusal.text) == (400, True)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_logs_sorts_and_replaced_previews_in_a_browser(eights, page, cluster, errors):
    colours = "".join(f"\x1b[{30 + ink};{40 + paper}mab" for ink in range(8) for paper in (0, 1, 4))
    log = [f"{colours}\x1b[0m\n\x1b[31m<script>oops</script>\x1b[0m\n10%"]
    cluster.backend.logs = lambda *_: LogChunk("".join(log), 100)
    job = cluster.submit(1, run="train", priority=3, name="urgent")
    page.goto(f"/jobs/{job.id}/")
    expect(page.get_by_text("<script>oops</script>")).to_have_css("color", "rgb(163, 22, 43)")
    log.append("\r\x1b[K99%")
    expect(page.locator("#log")).to_contain_text("</script> 99%")
    assert serious_findings(page) == []

    page.goto("/jobs/")
    for first in "urgent", "eight-A":
        page.get_by_role("link", name="Priority").click()
        expect(page.locator("tbody tr").first).to_contain_text(first)

    page.goto("/jobs/new/")
    page.route("**/jobs/new/", lambda route: None)  # No preview is ever answered.
    nodes = page.get_by_label("Nodes", exact=True)
    with page.expect_request("**/jobs/new/"):
        nodes.fill("1")
    with page.expect_event("requestfailed"):
        nodes.fill("2")
    assert page.locator("#silence").is_hidden()
    assert [error.partition(",")[0] for error in errors] == ["htmx:afterRequest", "htmx:sendAbort"]
    errors.clear()  # htmx logs every request that it replaces.
