import pytest
from playwright.sync_api import expect

from apps.health.models import Incident
from apps.jobs.models import Job
from tests.cluster import LiveJob
from tests.console.conftest import serious_findings


def test_the_list_says_which_racks_have_no_spare_and_what_has_been_out_longest(admin, cluster):
    cluster.racks(18, 18, 18)
    cluster.submit(16, on="A")
    cluster.submit(16, on="B")
    cluster.submit(1, on="B", preemptible=True)
    cluster.fail("b18")
    cluster.wait(7200)
    cluster.fail("a17", "a18")
    page = admin.read("/incidents/")
    assert "no spare left 1 2 nodes out Rack A Repair a17, a18 first" in page
    assert "Out longest 2 h Node b18" in page


@pytest.mark.slow
def test_an_operator_notes_an_incident_sees_its_check_fail_and_skips_it(page, cluster, settings):
    settings.LOCAL_COMMANDS = True
    cluster.racks(18, 18)
    cluster.policy(node_check="dcgmi diag -r 3")
    cluster.submit(16, on="A")
    cluster.fail("a17", "a18")
    incident = Incident.objects.get(node__name="a17")
    path = f"/incidents/{incident.id}/"
    page.goto(f"{path}note/")
    page.get_by_label("Note").fill("<b>tray</b> ordered")
    page.get_by_label("Ticket link").fill("javascript:alert(1)")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Must be an address")).to_be_visible()
    page.get_by_label("Ticket link").fill("https://help.example.com/T-1")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("<b>tray</b> ordered")).to_have_count(1)
    page.get_by_role("link", name="Repair a17").click()
    page.get_by_role("button", name="Mark repaired").click()
    expect(page.get_by_text("returns once it passes its check")).to_be_visible()
    cluster.settle()
    LiveJob(cluster, Job.objects.first()).exit(1)
    cluster.wait(60)
    page.goto("/incidents/")
    assert serious_findings(page) == []
    page.goto(path)
    expect(page.locator("#checks")).to_contain_text("attempt 1 rank 0 on a17")
    page.get_by_role("link", name="Repair a17").click()
    page.get_by_role("button", name="Return it without the check").click()
    expect(page.get_by_text("Node a17 is marked repaired.")).to_be_visible()
    assert cluster.equipment("a17").health == "healthy"


def test_an_incidents_timeline_begins_with_the_crash_that_came_before_its_signal(admin, cluster):
    cluster.racks(18)
    job = cluster.submit(8, retries=1)
    job.exit(1, rank=3)
    cluster.wait(10)
    cluster.fail("a4")
    page = admin.read(f"/incidents/{Incident.objects.get().id}/")
    assert page.index("lost a rank, before any signal") < page.index("First signal of the fault")
