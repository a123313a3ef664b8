from apps.clusters.view import ClusterView, NodeView
from apps.control.reconciler.observing import record_view
from apps.fleet.models import Condition, Node
from tests.health.conftest import nodes


def test_a_node_that_is_briefly_not_ready_keeps_its_job_and_takes_no_other(cluster, api):
    job = cluster.submit(16, on="A")
    cluster.report(Condition.NOT_READY, "a4", "b1", "c1")
    cluster.wait(40)
    whole_rack = cluster.submit(18)
    assert (nodes("suspect"), whole_rack.state) == (["a4", "b1", "c1"], "queued")
    cluster.report(Condition.READY, "a4", "b1", "c1")
    cluster.wait(600)
    assert (job.attempt, whole_rack.state, api.incidents) == (1, "running", [])


def test_a_node_that_stays_not_ready_fails_and_returns_with_the_cluster(cluster, api):
    cluster.report(Condition.NOT_READY, "a4")
    cluster.wait(119)
    cluster.report(Condition.NOT_READY, "a4")
    assert nodes("failed") == []
    cluster.wait(1)
    assert nodes("failed") == ["a4"]
    cluster.report(Condition.READY, "a4")
    assert (len(nodes("healthy")), api.incidents[0]["ended_by"]) == (54, "health")


def test_ready_does_not_return_what_a_signal_or_an_operator_took_out(cluster, api):
    cluster.report(Condition.DOWN, "a1", "a2", "a3")
    api.event("a1", xid=79)
    cluster.fail("a2")
    cluster.report(Condition.READY, "a1", "a2", "a3")
    assert (nodes("failed"), len(api.incidents)) == (["a1", "a2"], 3)


def test_a_repair_does_not_overrule_the_cluster(cluster, api):
    cluster.fail("a1")
    cluster.report(Condition.DOWN, "a1")
    cluster.repair("a1")
    assert nodes("failed") == ["a1"]
    cluster.report(Condition.READY, "a1")
    assert (nodes("failed"), api.get("incidents/?open=true").data["results"]) == ([], [])


def test_a_node_whose_gpus_cannot_be_counted_is_unknown_unless_our_job_is_on_it(cluster, api):
    job = cluster.submit(16, on="A")
    seen = [
        NodeView(name, rack, 4, Condition.UNCOUNTED, "a claim")
        if name in ("a1", "b1")
        else NodeView(name, rack, 4)
        for name, rack in Node.objects.values_list("name", "rack__name")
    ]
    record_view(ClusterView(tuple(seen)))
    cluster.settle()
    assert (nodes("unknown"), job.attempt, job.on[0]) == (["b1"], 1, "a1")


def test_a_node_off_the_fabric_stays_in_its_rack_and_is_no_spare(cluster, api):
    job = cluster.submit(16, on="A")
    cluster.report(Condition.OFF_FABRIC, "a17")
    cluster.fail("a1")
    a17 = api.get("nodes/a17/").data
    assert (job.on[0], a17["rack"], a17["health"], a17["condition"]) == ("a18", "A", "unknown", "off_fabric")
