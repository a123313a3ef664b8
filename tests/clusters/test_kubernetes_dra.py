"""GPUs by DRA on a real API server, with the real resource-claim controller and scheduler."""

import pytest

from apps.backends.base import AttemptSpec, LaunchRef, RankSpec
from apps.backends.kubernetes import KubernetesBackend, mirror
from apps.backends.kubernetes import backend as backend_module
from apps.clusters.kubernetes import dra
from apps.clusters.kubernetes.saved import read_objects
from apps.clusters.kubernetes.view import view_of
from apps.clusters.view import Condition
from tests.clusters.kube_lab import NAMESPACE, PODS, kube_lab
from tests.kube_objects import CHANNELS, GPU, GPUS, claiming, dra_object, gpu_slice, request, template
from tests.servers import eventually

pytestmark = pytest.mark.slow

API = "/apis/resource.k8s.io/v1"
TEMPLATES = f"{API}/namespaces/{NAMESPACE}/resourceclaimtemplates"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Three nodes with the site's taint: d1 and d2 offer their GPUs by DRA, and p1 by the device plugin."""
    with kube_lab(tmp_path_factory.mktemp("lab")) as lab, pytest.MonkeyPatch.context() as patch:
        for driver in GPUS, CHANNELS:
            spec = {"selectors": [{"cel": {"expression": f"device.driver == '{driver}'"}}]}
            lab.call("POST", f"{API}/deviceclasses", dra_object("DeviceClass", driver, spec))
        lab.add_node("p1", "U.1", taints=["sku"])
        for name in "d1", "d2":
            lab.add_node(name, "U.1", taints=["sku"])
            no_plugin = {"capacity": {GPU: None}, "allocatable": {GPU: None}}
            lab.call("PATCH", f"/api/v1/nodes/{name}/status", {"status": no_plugin})
            for driver in GPUS, CHANNELS:
                lab.call("POST", f"{API}/resourceslices", gpu_slice(name, driver=driver))
        lab.call("POST", TEMPLATES, template("three", request(3)))
        lab.call("POST", TEMPLATES, template("channel", request(1, deviceClassName=CHANNELS)))
        patch.setenv("KUBECONFIG", str(lab.grant("manage")))
        yield lab


@pytest.fixture
def backend(lab, tmp_path):
    yield KubernetesBackend(manages=True, rack_label="", pool="", folder=tmp_path)
    lab.call("DELETE", f"{PODS}?gracePeriodSeconds=0")
    eventually(lambda: not lab.items(f"{API}/resourceclaims"))


def start_theirs(lab, *names):
    for name in names:
        spec = {"containers": [{"name": "c", "image": "theirs"}], "tolerations": [{"operator": "Exists"}]}
        spec |= claiming(templates=["three", "channel"])
        lab.call("POST", PODS, {"metadata": {"name": name}, "spec": spec})


def nodes_with_pods(lab):
    return sorted(pod["spec"]["nodeName"] for pod in lab.items(PODS) if "nodeName" in pod["spec"])


def launch(backend, job_id, nodes, **profile):
    ranks = tuple(RankSpec(rank, node, "U.1", (0, 1, 2, 3)) for rank, node in enumerate(nodes))
    profile |= {"namespace": NAMESPACE, "image": "trainer"}
    launches = [LaunchRef(job_id * 10 + it.rank, job_id, 1, it.rank, it.node) for it in ranks]
    backend.launch(AttemptSpec(job_id, 1, "job", len(nodes), ranks, 1, profile=profile), launches)
    return launches


def test_claims_count_as_the_scheduler_allocated_them_live_and_saved(lab, backend):
    backend.survey()
    start_theirs(lab, "x", "y", "z")
    expected = [(3, ()), (3, (("d1", 3),)), (3, (("d2", 3),))]
    eventually(lambda: sorted((job.gpus, job.seats) for job in backend.survey().jobs) == expected)
    view = backend.survey()
    assert [(it.gpus, it.gpu_type, it.blocked_by) for it in view.nodes] == [(4, "GB200", "")] * 2 + [
        (4, "", "")
    ]
    for style in "json", "yaml":
        kinds = f"nodes,pods,{dra.SLICES},{dra.CLAIMS},{dra.TEMPLATES}"
        saved = view_of(read_objects(lab.kubectl("get", kinds, "-A", "-o", style)))
        assert (saved.nodes, saved.jobs, saved.warnings) == (view.nodes, view.jobs, ())


def test_our_pods_ask_as_each_node_offers_and_tolerate_the_site_s_taint(lab, backend, monkeypatch):
    launches = launch(backend, 1, ["d1", "p1"])
    eventually(lambda: nodes_with_pods(lab) == ["d1", "p1"])
    [claim] = lab.items(f"{API}/resourceclaims")
    assert [it["pool"] for it in claim["status"]["allocation"]["devices"]["results"]] == ["d1"] * 4
    limits = [pod["spec"]["containers"][0]["resources"].get("limits") for pod in lab.items(PODS)]
    assert limits == [None, {GPU: "4"}]
    view = backend.survey()
    assert (view.jobs, {it.blocked_by for it in view.nodes}) == ((), {""})
    monkeypatch.setattr(backend_module, "ORPHAN_AGE_S", -5)
    backend.sweep(launches)
    assert len(lab.items(TEMPLATES)) == 3
    backend.sweep([])
    assert [it["metadata"]["name"] for it in lab.items(TEMPLATES)] == ["channel", "three"]


def test_a_profile_s_tolerations_and_selector_reach_the_scheduler(lab, backend):
    lab.kubectl("label", "node", "d1", "fast=yes")
    lab.kubectl("taint", "node", "d1", "odd=1:NoSchedule")
    profile = {"tolerations": [{"key": "odd", "value": "1"}], "node_selector": {"fast": "yes"}}
    backend.check_profile({"namespace": NAMESPACE, **profile})
    _, refused = launch(backend, 2, ["d1", "p1"], **profile)
    assert "p1 cannot take its pod" in eventually(
        lambda: backend.observe([refused])[refused.id].misplaced, 20
    )
    assert nodes_with_pods(lab) == ["d1"]
    lab.kubectl("taint", "node", "d1", "odd-")


def test_an_account_that_may_not_read_claims_is_warned_until_it_may(lab, backend, monkeypatch):
    monkeypatch.setattr(mirror, "ASK_AGAIN_S", 0)
    rules = [{"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list", "watch"]}]
    lab.call("PATCH", "/apis/rbac.authorization.k8s.io/v1/clusterroles/rackconsole-observe", {"rules": rules})
    eventually(lambda: lab.request("GET", f"{API}/resourceslices", token=lab.console_token).status == 403)
    view = backend.survey()
    assert [it.condition for it in view.nodes] == [Condition.UNCOUNTED] * 2 + [Condition.READY]
    assert "apply deploy/kubernetes/observe.yaml" in view.warnings[0]
    lab.grant("manage")
    eventually(lambda: {it.condition for it in backend.survey().nodes} == {Condition.READY})


@pytest.mark.parametrize(("versions", "gpus"), [(["v0"], 0), (["v0", "v1"], 4)])
def test_the_first_version_that_is_served_is_used_and_none_is_no_fault(
    lab, tmp_path, monkeypatch, versions, gpus
):
    monkeypatch.setattr(dra, "VERSIONS", versions)
    view = KubernetesBackend(manages=False, rack_label="", pool="", folder=tmp_path).survey()
    assert ([it.gpus for it in view.nodes], view.warnings) == ([gpus, gpus, 4], ())
