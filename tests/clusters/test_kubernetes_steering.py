"""Steering through a real console and control plane, under the policy and RBAC that we ship."""

import pytest

from tests.clusters.kube_lab import NAMESPACE, PODS
from tests.clusters.kube_owner import JOBS, SETS, Owner
from tests.clusters.kube_site import kube_site
from tests.harness import Console, job_when
from tests.servers import eventually

pytestmark = pytest.mark.slow

NODES = {f"{rack}{tray}": f"{rack}.32766" for rack in "ab" for tray in range(1, 19)}
MOVABLE = {"movable": "true"}


class Stage(Owner):
    def __init__(self, site, console):
        super().__init__(site.lab)
        self.site, self.console, self.client = site, console, console.client()

    def row(self, name):
        def listed():
            jobs = self.client.request("GET", "jobs/?origin=steered")["results"]
            return [job for job in jobs if job["external_name"] == f"{NAMESPACE}/{name}"]

        return eventually(listed)[0]

    def running(self, name, attempt=1):
        """Return the nodes of the attempt once it runs. Its pods must be where the console says."""
        nodes = [
            place["node"] for place in job_when(self.client, self.row(name), "running", attempt)["placement"]
        ]
        assert self.nodes(name) == nodes
        return nodes

    def idle_nodes(self):
        return self.client.request("GET", "fleet/")["idle_nodes"]

    def describe(self, *what):
        return self.lab.kubectl("describe", "-n", NAMESPACE, *what)

    def empty_rack_of(self, name):
        plan = self.client.request("POST", "defrag-plans/", {"rack": self.row(name)["placement"][0]["rack"]})
        self.client.request("POST", f"defrag-plans/{plan['id']}/apply/", {})
        return lambda: self.client.request("GET", f"defrag-plans/{plan['id']}/")


@pytest.fixture(scope="module")
def running_console(tmp_path_factory):
    with (
        kube_site(tmp_path_factory.mktemp("site"), NODES, "steer") as site,
        Console(tmp_path_factory.mktemp("console"), **site.env) as console,
    ):
        console.start()
        site.lab.steer_namespace(NAMESPACE)
        yield Stage(site, console)


@pytest.fixture
def stage(running_console):
    """Each test starts on an idle cluster, and deleting its workloads must free every node."""
    stage = running_console
    eventually(lambda: stage.idle_nodes() == 36)
    yield stage
    stage.delete_all()
    eventually(lambda: all(job["finished_at"] for job in stage.client.request("GET", "jobs/")["results"]))


def racks(nodes):
    return "".join(node[0] for node in nodes)


def test_a_job_waits_whole_and_says_why_then_runs_in_slices_and_survives_a_fault(stage):
    stage.job("first", 4)
    stage.running("first")
    stage.job("train", 32, {"slice-nodes": "16"})
    reason = eventually(
        lambda: (
            len(stage.gated("train")) == 32 and "slices of 16" in (it := stage.row("train")["reason"]) and it
        )
    )
    eventually(lambda: reason in stage.describe("job", "train"), every_s=1)
    eventually(
        lambda: reason in stage.describe("pod", stage.pods("train")[-1]["metadata"]["name"]), every_s=1
    )
    assert len(stage.gated("train")) == 32

    stage.lab.call("DELETE", f"{JOBS}/first?propagationPolicy=Background")
    before = stage.running("train")
    assert racks(before) in ("a" * 16 + "b" * 16, "b" * 16 + "a" * 16)

    stage.client.request("POST", "health/events/", {"node": before[5], "xid": 79})
    after = stage.running("train", attempt=2)
    assert [rank for rank in range(32) if after[rank] != before[rank]] == [5]
    assert racks(after) == racks(before)
    stage.assert_unharmed("train")
    assert stage.client.request("GET", "incidents/")["results"]
    stage.client.request("POST", f"nodes/{before[5]}/repair/", {})


def test_a_movable_job_is_moved_for_a_large_one_and_by_an_admins_plan(stage):
    stage.job("left", 8, MOVABLE)
    rack = f"racks/{NODES[stage.running('left')[0]]}"
    stage.client.request("POST", f"{rack}/hold/", {"reason": "to spread the jobs"})
    stage.job("right", 8, MOVABLE)
    stage.running("right")
    stage.client.request("POST", f"{rack}/release/", {})
    assert stage.nodes("left")[0][0] != stage.nodes("right")[0][0]

    stage.job("large", 16)
    assert len(set(racks(stage.running("large")))) == 1
    moved, stayed = sorted(["left", "right"], key=lambda name: -stage.row(name)["moves"])
    assert racks(stage.running(moved, attempt=2)) == racks(stage.running(stayed))
    stage.assert_unharmed(moved)

    for name in "large", moved:
        stage.lab.call("DELETE", f"{JOBS}/{name}?propagationPolicy=Background")
    eventually(lambda: stage.idle_nodes() == 28)
    before = stage.nodes(stayed)
    stage.empty_rack_of(stayed)
    assert racks(stage.running(stayed, attempt=2)) != racks(before)
    stage.assert_unharmed(stayed)


def test_a_stateful_set_keeps_its_budget_and_its_nodes_and_scales_without_a_leak(stage):
    stage.stateful_set("serve", 4, MOVABLE | {"slice-nodes": "2"})
    before, uids = stage.running("serve"), stage.uids("serve")
    stage.budget("serve", may_go=1)
    plan = stage.empty_rack_of("serve")
    eventually(lambda: plan()["state"] == "aborted")
    assert "the disruption budget serve lets 1 pod go, and 4 would have to" in plan()["reason"]
    assert (stage.running("serve"), stage.uids("serve")) == (before, uids)

    stage.lab.call("DELETE", f"{PODS}/serve-1")
    eventually(lambda: len(stage.uids("serve") - uids) == 1 and stage.nodes("serve") == before)
    for size in 6, 2:
        stage.lab.call("PATCH", f"{SETS}/serve", {"spec": {"replicas": size}})
        eventually(lambda size=size: (len(stage.nodes("serve")), stage.idle_nodes()) == (size, 36 - size))
    assert stage.running("serve") == before[:2]
