"""The backend in observe mode, against a real API server, under the read-only account that we ship."""

import signal

import pytest

from apps.backends.base import BackendUnavailable
from apps.backends.kubernetes import KubernetesBackend, api
from apps.clusters.kubernetes.saved import read_objects
from apps.clusters.kubernetes.view import view_of
from apps.clusters.racks import traits_by_domain
from apps.clusters.servers import Server, find_servers
from apps.clusters.view import Condition
from tests.clusters.kube_lab import NAMESPACE, PODS, kube_lab
from tests.servers import eventually

pytestmark = pytest.mark.slow

DOMAINS = ["U1.32766", "U2.32766", "U3.1", "U3.2"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with kube_lab(tmp_path_factory.mktemp("lab")) as lab, pytest.MonkeyPatch.context() as patch:
        for number in range(36):
            lab.add_node(f"n{number:02}", DOMAINS[number % 4])
        patch.setenv("KUBECONFIG", str(lab.grant("observe")))
        yield lab


@pytest.fixture
def backend(lab, tmp_path):
    return KubernetesBackend(manages=False, rack_label="", pool="", folder=tmp_path)


def node_of(backend, name):
    return next((node for node in backend.survey().nodes if node.name == name), None)


def test_a_paged_survey_sees_what_kubectl_sees(lab, backend, monkeypatch):
    monkeypatch.setattr(api, "PAGE_SIZE", 5)
    view = backend.survey()
    assert [node.domain for node in view.nodes] == DOMAINS * 9
    for style in "json", "yaml":
        assert view == view_of(read_objects(lab.kubectl("get", "nodes,pods", "-A", "-o", style)))


def test_changes_arrive_by_watch_with_no_new_list(lab, backend, monkeypatch):
    lab.add_node("leaving", "U9.1")
    backend.survey()
    monkeypatch.setattr(backend._api, "pages", None)
    lab.call("DELETE", "/api/v1/nodes/leaving")
    lab.set_ready("n01", "Unknown")
    container = {"name": "c", "image": "theirs", "resources": {"limits": {"nvidia.com/gpu": 2}}}
    lab.call(
        "POST", PODS, {"metadata": {"name": "x"}, "spec": {"nodeName": "n02", "containers": [container]}}
    )
    view = eventually(lambda: (view := backend.survey()).jobs and view)
    assert (len(view.nodes), view.nodes[1].condition) == (36, Condition.NOT_READY)
    assert view.jobs[0].seats == (("n02", 2),)
    lab.call("PATCH", f"{PODS}/x/status", {"status": {"phase": "Succeeded"}})
    eventually(lambda: not backend.survey().jobs)


def test_an_expired_watch_is_followed_by_a_new_list(lab, backend, monkeypatch):
    watch = api.Api.watch
    with pytest.raises(api.Refusal) as expiry:
        list(watch(api.Api(writes=False), "/api/v1/nodes", resourceVersion="1"))
    assert expiry.value.code == 410
    monkeypatch.setattr(api.Api, "watch", lambda *given, **query: watch(*given, resourceVersion="1"))
    backend.survey()
    lab.set_ready("n03", "False")
    eventually(lambda: node_of(backend, "n03").condition is Condition.NOT_READY)


def test_a_frozen_server_concludes_nothing_and_is_caught_up_with(lab, backend, monkeypatch):
    backend.survey()
    lab.set_ready("n04", "False")
    lab.processes["kube-apiserver"].send_signal(signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(api, "TIMEOUT_S", 0.3)
            with pytest.raises(BackendUnavailable):
                backend.survey()
    finally:
        lab.processes["kube-apiserver"].send_signal(signal.SIGCONT)
    eventually(lambda: node_of(backend, "n04").condition is Condition.NOT_READY)


def test_the_backend_does_not_write_even_with_an_account_that_could(lab, backend, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(lab.admin_config))
    with pytest.raises(PermissionError):
        backend.cordon({"n05": "cables"})
    assert "unschedulable" not in lab.call("GET", "/api/v1/nodes/n05")["spec"]


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_the_account_is_refused_every_write(lab, method):
    for path in "/api/v1/nodes", PODS, f"/api/v1/namespaces/{NAMESPACE}/services":
        target = path if method == "POST" else f"{path}/n05"
        assert lab.request(method, target, {"metadata": {}}, token=lab.console_token).status == 403


def test_types_spines_aliases_and_servers_come_from_labels(lab, tmp_path):
    backend = KubernetesBackend(manages=False, rack_label="", pool="", folder=tmp_path, spine_label="row")
    product = "nvidia.com/gpu.product"
    lab.add_node("server", "itself.0")
    lab.kubectl("label", "node", "server", f"{product}=NVIDIA-H100-80GB-HBM3")
    lab.kubectl("label", "node", "n00", f"{product}=NVIDIA-GB200", "row=s1", "rackconsole/alias=r07")
    eventually(lambda: node_of(backend, "n00").gpu_type)
    nodes = backend.survey().nodes
    lab.call("DELETE", "/api/v1/nodes/server")
    assert traits_by_domain(nodes)[DOMAINS[0]] == ("GB200", "s1", "r07")
    assert find_servers(nodes) == [Server("server", "H100-80GB-HBM3", 4)]
