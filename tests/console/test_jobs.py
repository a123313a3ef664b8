import pytest
from playwright.sync_api import expect

from apps.backends.local.logs import read_chunk
from apps.insight.timeline import timeline
from apps.jobs import services
from apps.jobs.models import Job
from apps.jobs.selectors import placements, spec_of
from tests.cluster import ACTOR
from tests.console.conftest import Visitor, serious_findings, words


def test_two_slices_of_16_sent_through_the_form_skip_the_rack_with_14_free(admin, cluster):
    cluster.racks(18, 18, 18)
    cluster.submit(4, on="B")
    cluster.submit(2, on="C")
    job = admin.send("/jobs/new/", nodes=32, slice_nodes=16).context["job"]
    cluster.settle()
    racks = "".join(place["rack"] for place in placements([job])[job.id])
    assert racks in ("A" * 16 + "C" * 16, "C" * 16 + "A" * 16)
    assert f"{racks[-1]} Slice 2" in admin.read(f"/jobs/{job.id}/")


def test_the_form_keeps_zeros_and_gives_scripts_unix_line_ends(admin):
    admin.send("/jobs/new/", nodes=1, grace_s=0, movable="on", run="cd /\r\nls", env="A=b=c\r\n\r\nD=")
    job = Job.objects.get()
    assert (job.grace_s, job.movable, job.run, job.env) == (0, True, "cd /\nls", {"A": "b=c", "D": ""})


@pytest.mark.parametrize(
    ("data", "field", "error"),
    [
        ({}, "nodes", "Give the job&#x27;s size"),
        ({"nodes": "many"}, "nodes", "whole number"),
        ({"nodes": 0}, "nodes", "Must be from 1"),
        ({"nodes": 20, "slice_nodes": 20}, "slice_nodes", "fits no rack"),
        ({"nodes": 20, "slice_nodes": 16}, "slice_nodes", "do not divide"),
        ({"nodes": 1, "env": "A=1\noops"}, "env", "Line 2"),
        ({"nodes": 1, "env": "9=1"}, "env", "not a variable name"),
        ({"nodes": 1, "team": "nobody"}, "team", "valid choice"),
    ],
)
def test_a_mistake_is_shown_beside_its_field_and_loses_nothing(admin, data, field, error):
    response = admin.send("/jobs/new/", name="typed with care", **data)
    assert error in response.text.partition(f'id="id_{field}_error"')[2].partition("</ul>")[0]
    assert 'value="typed with care"' in response.text
    assert not Job.objects.exists()


def test_a_job_shows_each_attempt_with_its_cause_and_its_logs(admin, cluster):
    cluster.racks(18)
    job = cluster.submit(2, run="train")
    cluster.fail("a1")
    assert "Fault. Node a1" in admin.read(f"/jobs/{job.id}/")
    assert "attempt 2 rank 1 on a2" in admin.read(f"/jobs/{job.id}/", rank=1)
    assert "attempt 1 rank 0 on a1" in admin.read(f"/jobs/{job.id}/", attempt=1)
    for query in f"rank={10**30}", "attempt=3":
        assert admin.get(f"/jobs/{job.id}/?{query}").status_code == 400


def test_command_logs_and_cancelling_are_for_the_jobs_team(cluster):
    cluster.racks(18)
    teammate, stranger = Visitor("submitter", team="ours"), Visitor("submitter", team="theirs")
    job = cluster.submit(1, team="ours", run="secret-command")
    for private in "secret-command", "rank 0 on a1", "Cancel job", "Resubmit", "Mark movable":
        assert private in teammate.read(f"/jobs/{job.id}/")
        assert private not in stranger.read(f"/jobs/{job.id}/")
    for action in "cancel", "change", "resubmit", "log":
        assert stranger.send(f"/jobs/{job.id}/{action}/", nodes=1, priority=1).status_code == 403
    assert stranger.get(f"/jobs/{job.id}/resubmit/").status_code == 403


def test_cancelling_asks_first(admin, cluster, eights):
    job, path = eights[0], f"/jobs/{eights[0].id}/cancel/"
    assert "Cancel this job? eight-A" in admin.read(path)
    assert not job.cancel_requested
    assert "wrong data" in words(admin.send(path, reason="wrong data"))
    cluster.settle()
    assert job.state == "cancelled"


def test_the_timeline_accounts_for_every_second_and_says_which_losses_are_assumed(admin, cluster):
    cluster.racks(18)
    cluster.policy(restart_s=60, assumed_checkpoint_s=1200)
    blocker, job = cluster.submit(18), cluster.submit(2)
    cluster.wait(300)
    assert "1st in the queue. It needs 2 nodes, and no node is idle. There is no estimate" in admin.read(
        f"/jobs/{job.id}/"
    )
    blocker.cancel()
    cluster.wait(3000)
    job.saved()
    cluster.wait(600)
    cluster.fail(job.on[0])
    cluster.wait(3600)
    cluster.fail(job.on[0])
    cluster.wait(120)
    assert timeline(job.row).totals_s == {"waiting": 300, "restarting": 120, "running": 5400, "lost": 1800}
    page = admin.read(f"/jobs/{job.id}/")
    assert "Lost 10 min of work (1.3 GPU-hours) since its last checkpoint." in page
    assert "Lost 20 min of work (2.7 GPU-hours), assumed" in page
    assert "on its nodes for 2 min, of which 1 min counts as restarting" in page
    assert page.count("counts as restarting") == 2
    trays = admin.get(f"/jobs/{job.id}/").context["seating"].cabinets[0].trays
    assert {tray.rank: tray.node.name for tray in trays if tray.look == "own"} == dict(enumerate(job.on))
    assert [tray.look for tray in trays].count("failed") == 2


def test_the_first_failure_is_on_top_and_the_ranks_that_we_stopped_are_not_blamed(admin, cluster):
    cluster.racks(18)
    job = cluster.submit(4, run="train", retries=1)
    assert "fail" not in admin.read(f"/jobs/{job.id}/")
    job.exit(7, rank=2)
    page = admin.read(f"/jobs/{job.id}/")
    assert "Rank 2 failed first, with exit code 7" in page
    assert page.index("attempt 1 rank 2 on a3") < page.index("Timeline")
    assert "Failed later" not in page
    job.exit(1, rank__in=[1, 3])
    page = admin.read(f"/jobs/{job.id}/")
    assert "Rank 1 was among the first to fail" in page
    assert "at the same moment: rank 3" in page
    assert "Rank 2 failed first" in admin.read(f"/jobs/{job.id}/", attempt=1)


def test_the_whole_log_comes_as_plain_text(admin, cluster, tmp_path, monkeypatch):
    cluster.racks(18)
    job, log = cluster.submit(1, run="train"), tmp_path / "log"
    log.write_text("<b>é" * 30_000)
    monkeypatch.setattr("apps.insight.logs.DOWNLOAD_CHUNK_BYTES", 10_004)
    cluster.backend.logs = lambda _, offset, limit: read_chunk(log, offset, limit, complete=False)
    assert "This is only its end" in admin.read(f"/jobs/{job.id}/")
    response = admin.get(f"/jobs/{job.id}/log/")
    assert response["Content-Type"] == "text/plain; charset=utf-8"
    assert response.getvalue() == log.read_bytes()


def test_priority_and_movable_change_one_at_a_time_until_the_job_ends(admin, eights):
    job, path = eights[0], f"/jobs/{eights[0].id}/change/"
    assert "It has priority 5, and is movable." in words(admin.send(path, priority=5))
    assert "It has priority 5, and is not movable." in words(admin.send(path, movable="false"))
    assert "Priority: Must be from" in words(admin.send(path, priority=10**9))
    job.cancel()
    assert "has finished. Nothing was changed." in words(admin.send(path, priority=6))
    assert (job.priority, job.movable) == (5, False)


@pytest.mark.parametrize("size", [{"gpus": 2}, {"nodes": 4, "slice_nodes": 2}])
def test_a_resubmitted_job_is_the_same_but_for_what_was_edited(cluster, size):
    visitor = Visitor("submitter", team="ml")
    job = cluster.submit(
        **size,
        team="ml",
        run="a\nb",
        env={"KEY": "two\nlines"},
        grace_s=0,
        movable=True,
        recover_on_exit_codes=[3, 4],
    )
    assert spec_of(services.resubmit(job.row, ACTOR), ACTOR) == spec_of(job.row, ACTOR)

    path = f"/jobs/{job.id}/resubmit/"
    form = visitor.get(path).context["form"]
    shown = {field.name: field.value() for field in form if field.value() is not None}
    copy = visitor.send(path, **shown | {"priority": 3}).context["job"]
    assert (copy.owner, copy.priority) == (visitor.user, 3)
    copy.priority = 0
    assert spec_of(copy, ACTOR) == spec_of(job.row, ACTOR)
    assert f"Resubmitted as job {copy.id}" in visitor.read(f"/jobs/{job.id}/")


def test_a_preview_says_where_or_why_and_submits_nothing(admin, cluster):
    cluster.racks(18, 18)
    cluster.submit(8, on="A", time_limit_s=3600)

    def preview(**data):
        return words(admin.send("/jobs/new/", preview=1, **data))

    assert "Give a size" in preview(name="no size yet")
    assert "Would start now 16 nodes, 64 GPUs, in 1 rack. B Slice 1 b1 0" in preview(nodes=16)
    assert "leaves only 1 spare" in preview(nodes=17)
    assert "leaves no spares" in preview(nodes=18)
    waits = preview(nodes=32)
    assert "Would wait, 1st in the queue" in waits
    assert "should start by 2030-01-01 01:0" in waits
    assert "The largest job that would start now is 18 nodes." in waits
    assert Job.objects.count() == 1


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_a_job_is_previewed_as_it_is_typed_then_submitted_changed_and_resubmitted(eights, page, cluster):
    page.goto("/jobs/new/")
    page.get_by_label("Run", exact=True).fill("train")
    nodes = page.get_by_label("Nodes", exact=True)
    nodes.press_sequentially("19")
    expect(page.locator("#id_slice_nodes_error")).to_contain_text("do not divide")
    expect(nodes).to_be_focused()
    page.keyboard.press("Backspace")
    page.keyboard.type("0")
    expect(page.locator(".seat.seat-own")).to_have_count(10)
    assert serious_findings(page) == []

    page.get_by_role("button", name="Submit the job").click()
    page.get_by_role("button", name="Mark movable").click()
    expect(page.get_by_role("button", name="Mark unmovable")).to_be_visible()
    cluster.settle()
    expect(page.locator("#log")).to_contain_text("attempt 1 rank 0")
    assert serious_findings(page) == []

    page.get_by_role("link", name="Resubmit").click()
    expect(page.get_by_text("Would start now", exact=True)).to_be_visible()
    page.goto("/jobs/")
    page.get_by_label("Name, id or owner").fill("eight-b")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    with page.expect_request(lambda request: "bookmark" in request.headers):
        assert serious_findings(page) == []
