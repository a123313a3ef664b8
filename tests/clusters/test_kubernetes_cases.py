"""Faults from the field, through a real console, on four NVLink domains of nine nodes."""

import pytest

from rackconsole.client import ClientError
from tests.clusters.kube_lab import CLIQUE, PODS
from tests.clusters.kube_site import kube_site
from tests.harness import Console, job_when
from tests.servers import eventually

pytestmark = pytest.mark.slow

DOMAINS = ["U1.32766", "U2.32766", "U3.1", "U3.2"]
NODES = {f"n{number:02}": DOMAINS[number % 4] for number in range(36)}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with kube_site(tmp_path_factory.mktemp("site"), NODES) as site:
        yield site


@pytest.fixture(scope="module")
def client(site, tmp_path_factory):
    with Console(tmp_path_factory.mktemp("console"), **site.env) as console:
        console.start()
        client = console.client()
        client.request("POST", "profiles/", {"name": "default", "options": site.profile | site.job_fields})
        eventually(lambda: client.request("GET", "fleet/")["idle_nodes"] == len(NODES))
        yield client


def node(client, name):
    return client.request("GET", f"nodes/{name}/")


def test_labels_that_share_a_part_are_different_racks(client):
    assert sorted(rack["name"] for rack in client.request("GET", "racks/")["results"]) == DOMAINS
    with pytest.raises(ClientError, match="slice_nodes"):
        client.submit(nodes=16, slice_nodes=16)


def test_a_job_waits_for_pods_that_hold_the_cpu_and_its_reason_names_them(client, site):
    container = {"name": "c", "image": "theirs", "resources": {"requests": {"cpu": "120"}}}
    crowded = list(NODES)[:4]
    for name in crowded:
        spec = {"nodeName": name, "containers": [container]}
        site.lab.call("POST", PODS, {"metadata": {"name": f"etl-{name}"}, "spec": spec})
    eventually(lambda: all(node(client, name)["blocked_by"] for name in crowded))
    job = client.submit(nodes=9, run="true")
    eventually(lambda: "training/etl-n0" in client.job(job["id"])["reason"])
    assert client.job(job["id"])["state"] == "queued"
    site.lab.call("DELETE", f"{PODS}?gracePeriodSeconds=0")
    job_when(client, job, "succeeded")


def test_a_spare_that_has_lost_its_label_stays_listed_and_is_not_used(client, site):
    job = job_when(client, client.submit(nodes=7), "running")
    used, rack = [place["node"] for place in job["placement"]], job["placement"][0]["rack"]
    unlabelled, spare = (name for name, domain in NODES.items() if domain == rack and name not in used)
    site.lab.call("PATCH", f"/api/v1/nodes/{unlabelled}", {"metadata": {"labels": {CLIQUE: None}}})
    site.break_node(used[0])
    after = job_when(client, job, "running", attempt=2)
    assert [place["node"] for place in after["placement"]] == [spare, *used[1:]]
    assert (node(client, unlabelled)["rack"], node(client, unlabelled)["condition"]) == (rack, "off_fabric")
    client.cancel(job["id"])


def test_a_job_goes_on_without_a_pod_that_stays_terminating(client, site):
    client.request("PATCH", "policy/", {"stuck_after_s": 2})
    fails = site.lab.folder / "fail"
    run = f'until [ -e {fails} ] && [ "$RACKCONSOLE_ATTEMPT$PET_NODE_RANK" = 10 ]; do sleep 0.2; done; exit 1'
    job = job_when(client, client.submit(nodes=2, run=run, retries=1, grace_s=1), "running")
    stuck = job["placement"][1]["node"]
    site.kubelet.silent.add(stuck)
    fails.touch()
    after = job_when(client, job, "running", attempt=2)
    assert stuck not in [place["node"] for place in after["placement"]]
    pods = f"{PODS}?labelSelector=rackconsole/job={job['id']}"
    eventually(lambda: len(site.lab.items(pods)) == 3)
    assert len({pod["spec"]["subdomain"] for pod in site.lab.items(pods)}) == 2
    site.kubelet.silent.clear()
    eventually(lambda: len(site.lab.items(pods)) == 2)
    assert (client.job(job["id"])["state"], client.job(job["id"])["attempt"]) == ("running", 2)
    client.cancel(job["id"])


def test_a_hold_cordons_the_node_until_it_is_released(client, site):
    def is_cordoned():
        return site.lab.call("GET", "/api/v1/nodes/n35")["spec"].get("unschedulable")

    client.request("POST", "nodes/n35/hold/", {"reason": "new cables"})
    eventually(is_cordoned)
    client.request("POST", "nodes/n35/release/", {})
    eventually(lambda: not is_cordoned())
