"""Signals whose meaning is in their words, node conditions, and floods."""

from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.accounts.models import Role, User
from apps.audit.services import history, record
from apps.clusters.kubernetes.conditions import chosen
from apps.clusters.kubernetes.view import view_of
from apps.control.models import Policy
from apps.control.reconciler.observing import record_view
from apps.health import brake, triage, xids
from apps.health.models import Incident, Signal, XidRule
from rackconsole.cli.inspect_report import report_on
from tests.cluster import names
from tests.formats.test_kubernetes import CLIQUE, node
from tests.health.conftest import alert, nodes

XID = "NVRM: Xid (PCI:0009:01:00): "
ACTION = XID + "154, GPU recovery action changed from {} to {}\n"
RESET = ACTION.format("0x0 (None)", "0x1 (GPU Reset Required)")
OFF_THE_BUS = """[ 9.308145] NVRM: The NVIDIA GPU 0009:01:00.0
    NVRM: (PCI ID: 10de:2941) installed in this system has
    NVRM: fallen off the bus and is not responding to commands."""


@pytest.mark.parametrize(
    ("log", "out"),
    [
        (OFF_THE_BUS, ["a1"]),
        (RESET, ["a1"]),
        (ACTION.format("0x1 (GPU Reset Required)", "0x0 (None)"), []),
        (ACTION.format("0x1 (GPU Reset Required)", "0x0 (None)") + RESET, ["a1"]),
        (XID + "145, RLW_RXPIPE  Fatal   XC0 i0 Link 13", ["a1"]),
        (XID + "145, RLW_RXPIPE Nonfatal XC0 i0 Link 13", []),
        *((f"{XID}{xid}, error", ["a1"]) for xid in (46, 151, 159)),
    ],
)
def test_a_kernel_log_is_judged_by_its_words(cluster, api, log, out):
    api.log("a1", log)
    cluster.wait(5)
    assert nodes("failed") == out


def test_a_rack_whose_links_fail_and_ask_for_resets_is_one_incident(cluster, api):
    for name in names("a", 1, 9):
        api.log(name, XID + "149, NETIR Fatal XC0 i0 Link -1\n" + RESET)
    cluster.wait(5)
    assert [(incident["rack"], incident["node"]) for incident in api.incidents] == [("A", None)]


@pytest.mark.parametrize(("edited", "action"), [(False, "as_asked"), (True, "record")])
def test_an_upgrade_adds_xids_and_undoes_no_edit(db, edited, action):
    XidRule.objects.filter(xid__in=[46, 79, 159]).delete()
    XidRule.objects.filter(xid__in=[151, 154]).update(action="record")
    record("boss", "deleted", "Xid rule", "Xid 159")
    if edited:
        record("boss", "changed", "Xid rule", "Xid 154")
    import_module("apps.health.migrations.0005_new_xids").add_new_xids(apps, None)
    xids.add_defaults()
    rules = XidRule.objects.filter(xid__in=[46, 79, 151, 154, 159])
    assert dict(rules.values_list("xid", "action")) == {46: "take_out", 151: "record", 154: action}


@pytest.mark.parametrize(
    ("kind", "status", "setting", "out"),
    [
        ("SysLogsXIDError", "True", "", ["a1"]),
        ("SysLogsXIDError", "False", "", []),
        ("KernelDeadlock", "True", "none", []),
        ("KernelDeadlock", "True", "", ["a1"]),
        ("ReadonlyFilesystem", "True", "", []),
        ("Ours", "True", "default,Ours", ["a1"]),
    ],
)
def test_a_node_condition_fails_its_node_once(cluster, kind, status, setting, out):
    sick, well = node("a1", {CLIQUE: "A"}), node("a2", {CLIQUE: "A"})
    message = "ErrorCode:79 PCI:0009:01:00 Recommended Action=RESTART_BM;"
    sick["status"]["conditions"].append({"type": kind, "status": status, "message": message})
    view = view_of([sick, well], conditions=chosen(setting))
    record_view(view)
    record_view(view)
    assert (nodes("failed"), Incident.objects.count(), Signal.objects.count()) == (out, len(out), len(out))
    assert report_on(view, None, [])["gpus"]["failed"] == 4 * len(out)


def test_a_flood_takes_few_queries_and_the_fatal_xid_at_its_end_comes_first(api):
    flood = [alert(node="a2", xid="45", line=number) for number in range(5000)]
    with CaptureQueriesContext(connection) as queries:
        assert api.alerts(*flood, alert(node="a3", xid="79"))["new"] == 5001
    assert (nodes("failed"), nodes("suspect"), Signal.objects.earliest("id").xid) == (["a3"], [], 79)
    assert len(queries) < 250


def test_a_reset_of_the_brake_gives_each_node_its_own_evidence_and_history(cluster, api):
    sick = [*names("a", 1, 6), *names("b", 1, 6), *names("c", 1, 6)]
    api.alerts(*(alert(node=name, xid="79", gpu=gpu) for name in sick for gpu in range(4)))
    assert nodes("failed") == []
    brake.reset(User.objects.create(username="chief", role=Role.ADMIN))
    triage.run(Policy.current().for_health())
    for name in sick:
        evidence = Incident.objects.get(node__name=name).evidence
        assert list(evidence.values_list("host", "outcome")) == [(name, "acted")] * 4
        assert history("node", name)[0].action == "failed"


def test_every_copy_in_a_flood_of_echoes_is_judged(cluster, api):
    api.alerts(*(alert(node="a2", xid="145", line=n) for n in range(1200)), alert(node="a9", xid="149"))
    cluster.wait(5)
    assert (nodes("failed"), Incident.objects.get().evidence.count()) == (["a9"], 1201)
