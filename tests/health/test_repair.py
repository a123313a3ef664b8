"""A repaired node passes the policy's check before it returns."""

import pytest

from apps.clusters.view import Condition
from apps.control.reconciler import observing
from apps.control.services import repairs
from apps.fleet import holds
from apps.fleet import services as fleet
from apps.jobs.models import Job
from tests.api.conftest import Api
from tests.cluster import ACTOR, LiveJob, names
from tests.health.conftest import nodes


def repair(api, cluster, **body):
    assert api.post("nodes/a1/repair/", body).status_code == 200
    cluster.settle()
    return LiveJob(cluster, Job.objects.first())


@pytest.fixture
def broken(api, cluster, settings):
    settings.LOCAL_COMMANDS = True
    cluster.policy(node_check="dcgmi diag -r 3", node_check_limit_s=600)
    api.event("a1", xid=79)


@pytest.fixture
def check(api, cluster, broken):
    return repair(api, cluster)


def verdicts(api):
    return [(each["verdict"], each["why"]) for each in api.incidents[0]["checks"]]


def test_a_check_outlasts_a_moment_in_which_its_node_does_not_answer(api, cluster, check):
    cluster.report(Condition.NOT_READY, "a1")
    cluster.report(Condition.READY, "a1")
    check.exit(0)
    cluster.settle()
    assert verdicts(api) == [("passed", "")]


def test_only_the_check_runs_on_the_node_and_it_returns_when_that_passes(api, cluster, check):
    assert (check.state, check.on, check.run) == ("running", ["a1"], "dcgmi diag -r 3")
    assert repair(api, cluster).id == check.id
    everything = cluster.submit(54, slice_nodes=18)
    assert (everything.state, nodes("failed"), api.incidents[0]["ended_at"]) == ("queued", ["a1"], None)
    check.exit(0)
    cluster.settle()
    assert (everything.state, nodes("failed"), verdicts(api)) == ("running", [], [("passed", "")])
    assert api.incidents[0]["ended_by"] == "boss"


def test_a_failed_check_leaves_the_node_out_with_its_log_and_can_be_run_again(api, cluster, check):
    check.exit(1)
    cluster.wait(60)
    (failed,) = api.incidents[0]["checks"]
    assert (nodes("failed"), failed["verdict"], failed["log"]) == (["a1"], "failed", "attempt 1 rank 0 on a1")
    assert failed["why"] == "the command exited with code 1"
    assert Api("viewer", "viewer").get("incidents/").data["results"][0]["checks"][0]["log"] is None
    repair(api, cluster).exit(0)
    assert (nodes("failed"), len(api.incidents)) == ([], 1)


@pytest.mark.parametrize(
    ("trouble", "why"),
    [
        (lambda api, cluster, check: cluster.wait(601), "time limit"),
        (lambda api, cluster, check: check.cancel(), "cancelled by test"),
        (lambda api, cluster, check: check.exit(None), "vanished"),
        (lambda api, cluster, check: check.launches.update(misplaced="taken"), "could not run on its node"),
        (lambda api, cluster, check: api.event("a1", xid=79), "alarmed again (Xid 79)"),
        (lambda api, cluster, check: api.post("nodes/a1/fail/"), "boss marked the node failed"),
        (lambda api, cluster, check: cluster.report(Condition.DOWN, "a1"), "a1 failed"),
        (lambda api, cluster, check: cluster.fail("A"), "a1 failed"),
    ],
)
def test_a_check_that_cannot_finish_leaves_the_node_out_and_runs_nowhere_else(
    api, cluster, check, trouble, why
):
    trouble(api, cluster, check)
    cluster.settle()
    cluster.wait(1)
    (failed,) = api.get("incidents/?node=a1").data["results"][0]["checks"]
    assert (failed["verdict"], nodes("failed"), check.attempt) == ("failed", ["a1"], 1)
    assert why in failed["why"]
    assert check.finished_at


def test_an_alarm_that_is_still_being_judged_holds_back_a_pass(api, cluster, check):
    api.event("a1", kind="fabric")
    check.exit(0)
    assert verdicts(api) == [("pending", "")]
    cluster.wait(121)
    assert (nodes("failed"), verdicts(api)[0][0]) == (["a1"], "failed")


def test_skipping_returns_the_node_and_cancels_its_check(api, cluster, check):
    repair(api, cluster, skip_check=True)
    assert (nodes("failed"), check.state, verdicts(api)[0][0]) == ([], "cancelled", "skipped")


def test_a_check_waits_for_a_hold_and_holds_up_nobody(api, cluster, broken):
    hold = cluster.hold("a1")
    check = repair(api, cluster)
    assert (check.on, cluster.submit(2).state) == ([], "running")
    assert api.get(f"jobs/{check.id}/").status_code == 200
    holds.release(hold.node, ACTOR)
    cluster.settle()
    assert check.on == ["a1"]


def test_a_job_that_was_on_the_node_is_recovered_before_the_check(api, cluster, broken):
    job = cluster.submit(2, on="A")
    node = cluster.equipment(job.on[0])
    fleet.fail(node, ACTOR)
    repairs.repair(node, ACTOR)
    cluster.settle()
    assert (job.attempt, node.name in job.on) == (2, False)
    assert LiveJob(cluster, Job.objects.first()).on == [node.name]


def test_a_check_that_cannot_be_submitted_refuses_the_repair(api, broken, settings):
    settings.LOCAL_COMMANDS = False
    refusal = api.post("nodes/a1/repair/")
    assert (refusal.status_code, nodes("failed")) == (409, ["a1"])
    assert "skip the check" in refusal.text


def test_a_console_that_only_observes_runs_no_check(cluster, broken, settings):
    settings.BACKEND, settings.MANAGES = "kubernetes", False
    repairs.repair(cluster.equipment("a1"), ACTOR)
    assert (nodes("failed"), Job.objects.count()) == ([], 0)


def test_failed_nodes_and_racks_are_cordoned_but_not_what_the_cluster_calls_down(api, cluster, check):
    cluster.fail("B")
    cluster.report(Condition.DOWN, "c1")
    assert set(observing._failed_nodes()) == {"a1", *names("b", 1, 18)}


def test_an_incident_takes_notes_and_only_a_web_address_as_its_ticket(api, cluster, broken):
    route = f"incidents/{api.incidents[0]['id']}"
    assert api.post(f"{route}/notes/", {"text": "tray ordered"}).status_code == 201
    for good in "https://help.example.com/T-1?a=b", "", "http://jira/T-1":
        assert api.post(f"{route}/ticket/", {"ticket_url": good}).data["ticket_url"] == good
    for bad in (
        "javascript:alert(1)",
        "javascript://x.com/%0aalert(1)",
        "//x.com",
        "ftp://x.com",
        "http://",
        "http://[",
    ):
        assert api.post(f"{route}/ticket/", {"ticket_url": bad}).status_code == 400
    cluster.wait(90)
    (incident,) = api.incidents
    assert (incident["ticket_url"], round(incident["out_s"])) == ("http://jira/T-1", 90)
    assert [(note["author"], note["text"]) for note in incident["notes"]] == [("boss", "tray ordered")]
