"""The brake, the pause, maintenance windows and flags."""

from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import Team, User
from apps.audit.services import history
from apps.fleet.models import Condition
from tests.cluster import names
from tests.health.conftest import Monitor, alert, nodes, resolved

THIRTY = names("a", 1, 18) + names("b", 1, 12)


def test_after_a_storm_only_the_node_that_still_alarms_is_taken_out(cluster, api):
    job = cluster.submit(16, on="A")
    alerts = [alert(node=node, xid="79") for node in THIRTY]
    api.alerts(*alerts)
    cluster.wait(600)
    api.alerts(*map(resolved, alerts[1:]))
    assert (api.get("health/brake/").data["alarming"], nodes("failed"), job.attempt) == (["a1"], [], 1)
    assert Monitor("op", "operator").post("health/brake/reset/").status_code == 403
    assert api.post("health/brake/reset/").data["engaged"] is False
    assert (nodes("failed"), nodes("suspect")) == (["a1"], [])
    assert [event.action for event in history("brake", "brake")] == ["reset", "engaged"]


def test_a_storm_that_arrives_node_by_node_takes_out_only_the_first_few(cluster, api):
    for node in THIRTY:
        api.event(node, xid=79)
        cluster.clock.shift(2)
    cluster.wait(600)
    assert (api.braking, nodes("failed")) == (True, THIRTY[:5])
    api.post("nodes/c1/fail/", {"reason": "smoke"})
    incident = api.incidents[0]
    assert (incident["node"], incident["cause"], incident["opened_by"]) == ("c1", "smoke", "boss")


def test_the_console_shows_the_brake_and_the_admin_resets_it(cluster, api, client):
    client.force_login(User.objects.get(username="boss"))
    cluster.report(Condition.DOWN, *THIRTY)
    cluster.report(Condition.READY, *THIRTY[10:20])
    assert "30 of 54 nodes alarmed at once (20 now)" in client.get(reverse("console:fleet")).text
    client.post(reverse("admin:health_brake_changelist"), {"action": "reset", "_selected_action": 1})
    cluster.settle()
    assert (api.braking, len(nodes("failed"))) == (False, 20)


def test_one_rack_never_engages_the_brake(cluster, api):
    cluster.report(Condition.DOWN, *names("a", 1, 18))
    assert len(nodes("failed")) == 18
    api.event("b1", xid=79)
    cluster.wait(30)
    assert (api.braking, len(nodes("failed"))) == (False, 19)


def test_nor_do_a_few_nodes_of_a_tiny_fleet(cluster):
    cluster.racks(2, 2)
    cluster.report(Condition.DOWN, "a1", "a2", "b1")
    assert nodes("failed") == ["a1", "a2", "b1"]


def test_the_pause_holds_action_back_until_it_is_lifted(cluster, api):
    cluster.policy(paused=True)
    fault = alert(node="a1", xid="79")
    api.alerts(fault, resolved(fault))
    cluster.report(Condition.DOWN, "a2")
    cluster.wait(600)
    assert (nodes("suspect"), api.incidents) == (["a1", "a2"], [])
    cluster.policy(paused=False)
    cluster.settle()
    assert nodes("failed") == ["a1", "a2"]


def test_signals_in_a_window_raise_no_incident_but_a_job_leaves_a_dead_node(cluster, api):
    job = cluster.submit(16, on="A")
    for name in "a1", "B", "C":
        cluster.hold(name, ends_at=timezone.now() + timedelta(hours=1))
    api.event("a1", xid=79)
    api.post("health/events/", [{"node": node, "kind": "fabric"} for node in names("b", 1, 18)])
    cluster.report(Condition.DOWN, *names("c", 1, 18))
    cluster.report(Condition.READY, *names("c", 1, 18))
    cluster.wait(7200)
    assert (api.incidents, api.braking, nodes("failed"), "a1" in job.on) == ([], False, ["a1"], False)


def test_a_reservation_is_no_window_so_its_faults_open_incidents_and_engage_the_brake(cluster, api):
    team = Team.objects.create(name="vision")
    for rack in "ABC":
        cluster.hold(rack, team=team, ends_at=timezone.now() + timedelta(hours=1))
    api.event("c1", xid=79)
    assert len(api.incidents) == 1
    api.alerts(*(alert(node=node, xid="79") for node in THIRTY))
    assert (api.braking, nodes("failed")) == (True, ["c1"])


def test_a_node_that_fails_again_and_again_is_flagged_for_a_while(cluster, api, client):
    flags = []
    for _ in range(3):
        cluster.fail("a1")
        cluster.repair("a1")
        flags.append(api.get("nodes/a1/").data["flagged"])
    client.force_login(User.objects.get(username="boss"))
    assert "Node a1 keeps failing" in client.get(reverse("console:fleet")).text
    cluster.wait(8 * 86400)
    assert [*flags, api.get("nodes/a1/").data["flagged"]] == [False, False, True, False]
