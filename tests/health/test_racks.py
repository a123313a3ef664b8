import pytest

from tests.cluster import names
from tests.health.conftest import nodes


@pytest.mark.parametrize("position", [0, 8, 16])
def test_one_bad_link_and_its_echoes_cost_one_node_and_one_restart(cluster, api, position):
    job = cluster.submit(16, on="A")
    events = [(node, 145) for node in job.on]
    events.insert(position, ("a9", 149))
    for node, xid in events:
        api.event(node, xid=xid)
        cluster.clock.shift(0.2)
    cluster.wait(5)
    [incident] = api.incidents
    assert (incident["node"], len(incident["evidence"])) == ("a9", 17)
    assert (nodes("failed"), nodes("suspect"), job.attempt, job.racks) == (["a9"], [], 2, "A" * 16)


def test_echoes_alone_drain_nothing(cluster, api):
    job = cluster.submit(16, on="A")
    api.post("health/events/", [{"node": node, "xid": 145} for node in job.on])
    api.log("a9", "NVRM: Xid (PCI:0008:01:00): 149, NETIR_BER_EVENT Nonfatal XC0 i0 Link 02 (0x0)")
    cluster.wait(600)
    assert (len(nodes("healthy")), job.attempt, api.incidents) == (54, 1, [])


def test_of_plain_link_errors_only_the_first_is_blamed(cluster, api):
    api.event("a2", xid=74, time="2029-12-31T23:59:59Z")
    api.event("a7", xid=74, time="2029-12-31T23:59:58Z")
    cluster.wait(5)
    api.event("a3", xid=74)
    cluster.wait(5)
    assert (nodes("failed"), nodes("suspect"), len(api.incidents)) == (["a7"], [], 1)


def test_half_a_rack_off_the_fabric_is_one_rack_incident(cluster, api):
    job = cluster.submit(16, on="A")
    api.event("c1", xid=79)
    for node in names("a", 1, 9):
        api.event(node, kind="fabric")
    cluster.wait(5)
    api.event("a10", kind="fabric")
    [incident] = api.get("incidents/?rack=A&open=true").data["results"]
    assert (incident["node"], incident["jobs"], len(incident["evidence"])) == (None, [job.id], 10)
    assert (job.attempt, job.racks, api.braking) == (2, "B" * 16, False)
    cluster.repair("A")
    assert (len(nodes("healthy")), api.get("incidents/?rack=A&open=true").data["results"]) == (53, [])


def test_one_node_s_fabric_gets_time_to_come_back(cluster, api):
    api.event("a1", kind="fabric")
    api.event("a2", kind="fabric")
    cluster.wait(60)
    api.event("a2", kind="fabric", resolved=True)
    assert nodes("suspect") == ["a1"]
    cluster.wait(60)
    api.event("a2", kind="fabric")
    assert (nodes("failed"), nodes("suspect")) == (["a1"], ["a2"])
