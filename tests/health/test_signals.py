import json

import pytest

from apps.audit.services import history
from apps.control.services.importing import import_fleet
from apps.formats.xid import read_xids
from tests.health.conftest import Monitor, alert, nodes, resolved

OFF_THE_BUS = "[ 812.250311] NVRM: Xid (PCI:0008:01:00): 79, pid=7, name=python, off the bus\n"


def test_a_fatal_xid_takes_its_node_out_in_the_request_and_a_repair_ends_the_incident(cluster, api):
    job = cluster.submit(16, on="A")
    api.alerts(alert(node="a4", xid="79"))
    assert nodes("failed") == ["a4"]
    cluster.settle()
    assert (job.attempt, job.racks, "a4" in job.on) == (2, "A" * 16, False)
    cluster.repair("a4")
    [incident] = api.incidents
    assert (incident["node"], incident["jobs"], incident["ended_by"]) == ("a4", [job.id], "test")
    assert [signal["xid"] for signal in incident["evidence"]] == [79]
    assert [event.action for event in history("incident", incident["id"])] == ["ended", "opened"]


@pytest.mark.parametrize("xid", [13, 45, 63, 154, 9999])
def test_other_xids_are_only_recorded(cluster, api, xid):
    api.event("a1", xid=xid)
    cluster.wait(600)
    [signal] = api.get("health/signals/?node=a1&limit=5").data["results"]
    assert (signal["outcome"], len(nodes("healthy"))) == ("noted", 54)


def test_resolved_is_not_repaired_and_old_alerts_do_not_undo_a_repair(cluster, api):
    first, delayed = alert(node="a1", xid="79"), alert(node="a1", xid="48")
    api.alerts(first)
    api.alerts(resolved(first))
    assert nodes("failed") == ["a1"]
    cluster.wait(60)
    cluster.repair("a1")
    counts = api.alerts(first, delayed)
    assert (counts["repeated"], counts["late"], nodes("failed")) == (1, 1, [])
    cluster.wait(1)
    api.alerts(alert(node="a1", xid="79"))
    assert (nodes("failed"), len(api.incidents)) == (["a1"], 2)


def test_an_alarm_that_arrives_after_its_all_clear_changes_nothing(cluster, api):
    firing = alert(node="a1", xid="79")
    api.alerts(resolved(firing), firing)
    api.event("a2", kind="fabric", time="2029-12-31T23:59:30Z", resolved=True)
    api.event("a2", kind="fabric", time="2029-12-31T23:59:00Z")
    assert len(nodes("healthy")) == 54


def test_an_event_with_no_time_or_id_is_a_repeat_until_the_repair(cluster, api):
    assert [api.event("a1", xid=79)["new"] for _ in range(2)] == [1, 0]
    cluster.repair("a1")
    assert (api.event("a1", xid=79)["new"], nodes("failed")) == (1, ["a1"])


def test_junk_and_unknown_nodes_cost_a_batch_nothing(api):
    odd = {"labels": {"node": "a\0\ud800", "xid": "9" * 5000}, "startsAt": "9999-12-31T23:59:59-23:00"}
    batch = [None, 7, {"labels": []}, alert(xid="79"), odd, alert(Hostname="A2.dc.example", err_code="79")]
    answer = api.post("health/alertmanager/", json.dumps({"alerts": batch}), content_type="application/json")
    assert (answer.data["unreadable"], answer.data["unknown_node"], nodes("failed")) == (4, 1, ["a2"])
    assert len(api.get("health/signals/?outcome=unknown_node").data["results"]) == 1


def test_a_short_name_counts_only_if_one_node_has_it(api):
    import_fleet(b"BlockName=A Nodes=n1.east,n1.west,n2.east", "test")
    api.alerts(alert(hostname="n1", xid="79"), alert(hostname="n2", xid="79"))
    assert nodes("failed") == ["n2.east"]


@pytest.mark.parametrize(
    "bad", [{"node": "a2"}, {"xid": 79}, {"node": "a2", "kind": "fabrik"}, {"node": "a2", "xid": -1}, None]
)
def test_a_bad_event_is_refused_with_its_batch(api, bad):
    assert api.post("health/events/", [{"node": "a1", "xid": 79}, bad]).status_code == 400
    assert nodes("failed") == []


def test_a_kernel_log_can_be_sent_again_after_a_repair(cluster, api):
    assert api.log("a3", "[ 811.000000] eth0: link up\n\0\0\0" + OFF_THE_BUS).data["new"] == 1
    assert nodes("failed") == ["a3"]
    cluster.repair("a3")
    assert (api.log("a3", OFF_THE_BUS).data["repeated"], nodes("failed")) == (1, [])


@pytest.mark.parametrize(
    ("prefix", "stamped", "at"),
    [
        ("", False, None),
        ("[Tue Jan  1 10:00:00 2030] ", True, None),
        ("2030-01-01T10:00:00,5+0100 a1 kernel: ", True, "2030-01-01T09:00:00.500000+00:00"),
    ],
)
def test_only_a_stamp_with_a_zone_dates_a_kernel_line(prefix, stamped, at):
    [line] = read_xids(f"{prefix}NVRM: Xid (PCI:0000:01:00): 119, timeout\r\n".encode("utf-16"))
    assert (line.xid, line.stamped, line.at and line.at.isoformat()) == (119, stamped, at)


def test_an_admin_edits_the_table_and_an_operator_only_reports(api):
    operator, viewer = Monitor("op", "operator"), Monitor("viewer", "viewer")
    assert operator.put("health/xids/13/", {"action": "take_out"}).status_code == 403
    assert api.put("health/xids/13/", {"action": "explode"}).status_code == 400
    api.put("health/xids/13/", {"action": "take_out"})
    assert {"xid": 13, "action": "take_out", "note": ""} in viewer.get("health/xids/").data["results"]
    assert viewer.post("health/events/", {"node": "a2", "xid": 13}).status_code == 403
    operator.event("a1", xid=13)
    assert (nodes("failed"), history("Xid rule", "Xid 13")[0].actor) == (["a1"], "boss")
