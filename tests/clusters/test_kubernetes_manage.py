"""The backend in manage mode, against a real API server and scheduler, under the RBAC that we ship."""

import itertools
import time
from dataclasses import replace

import pytest

from apps.backends.base import AttemptSpec, LaunchRef, LaunchStatus, Phase, RankSpec, StopRequest
from apps.backends.kubernetes import KubernetesBackend, events, pods
from apps.backends.kubernetes import backend as backend_module
from apps.loops.lease import LeaseLost
from tests.cluster import replaced
from tests.clusters.kube_lab import NAMESPACE, PODS
from tests.clusters.kube_site import POOL, kube_site
from tests.clusters.kubelet import path_of
from tests.servers import eventually

pytestmark = pytest.mark.slow

IDS = itertools.count(1)
FOREVER = "echo ready; sleep 600"
DEAF = "trap '' TERM; echo ready; sleep 600"


class Job:
    def __init__(self, backend, site, nodes, run, profile=(), **fields):
        self.backend, self.lab, job_id = backend, site.lab, next(IDS)
        ranks = tuple(RankSpec(rank, node, node[0], (0, 1, 2, 3)) for rank, node in enumerate(nodes))
        fields = {"run": run, "image": "trainer", "profile": site.profile | dict(profile), **fields}
        self.attempt = AttemptSpec(job_id, 1, "job", len(nodes), ranks, 60, **fields)
        self.launches = [LaunchRef(next(IDS), job_id, 1, rank.rank, rank.node) for rank in ranks]
        backend.launch(self.attempt, self.launches)

    def status(self, rank=0):
        return self.backend.observe(self.launches).get(self.launches[rank].id)

    def end(self, rank=0):
        return eventually(lambda: (status := self.status(rank)).phase is Phase.GONE and status)

    def log(self, rank=0, offset=0, limit=10_000):
        return self.backend.logs(self.launches[rank], offset, limit).text

    def stop(self, grace_s):
        self.backend.stop([StopRequest(launch, grace_s) for launch in self.launches])

    def pod(self, rank=0):
        (pod,) = self.lab.items(f"{PODS}?labelSelector=rackconsole/launch={self.launches[rank].id}")
        return pod

    def bound_pod(self):
        return eventually(lambda: (pod := self.pod())["spec"].get("nodeName") and pod)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with kube_site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def new_backend(site, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", site.env["KUBECONFIG"])
    yield lambda pool=POOL: KubernetesBackend(manages=True, rack_label="", pool=pool, folder=tmp_path)
    site.kubelet.silent.clear()
    site.lab.call("DELETE", f"{PODS}?gracePeriodSeconds=0")
    site.lab.call("DELETE", f"/api/v1/namespaces/{NAMESPACE}/services")


@pytest.fixture
def backend(new_backend):
    return new_backend()


@pytest.fixture
def start(backend, site):
    return lambda nodes, run=FOREVER, **fields: Job(backend, site, nodes, run, **fields)


def test_ranks_run_once_on_their_nodes_and_their_logs_outlive_the_clean_up(start, backend, new_backend, site):
    job = start(["b2", "a1"], 'echo "$PET_MASTER_ADDR"; exit "$PET_NODE_RANK"')
    new_backend().launch(job.attempt, job.launches)
    assert [job.end(rank).exit_code for rank in (0, 1)] == [0, 1]
    assert [pod["spec"]["nodeName"] for pod in site.lab.items(PODS)] == ["b2", "a1"]
    (service,) = site.lab.items(f"/api/v1/namespaces/{NAMESPACE}/services")
    assert service["spec"]["selector"].items() <= job.pod()["metadata"]["labels"].items()
    assert job.pod()["spec"]["subdomain"] == service["metadata"]["name"]
    address = f"{job.pod()['spec']['hostname']}.{service['metadata']['name']}.{NAMESPACE}.svc\n"
    assert (job.log(1), job.log(1, 2, 4), job.log(1, -4)) == (address, "nk-0", "svc\n")
    backend.sweep([])
    assert site.leftovers() == []
    assert new_backend().logs(job.launches[1], 0, 1000).text == address


def test_a_users_text_is_not_expanded_and_secrets_arrive_by_name(start, site):
    secret = {"metadata": {"name": "hub"}, "stringData": {"TOKEN": "sesame"}}
    site.lab.call("POST", f"/api/v1/namespaces/{NAMESPACE}/secrets", secret)
    env = {"TEXT": "$(TOKEN) $$ $", "NVIDIA_VISIBLE_DEVICES": "all"}
    run = """echo "$TEXT" '$(TOKEN)' "$TOKEN" "$PWD" $NVIDIA_VISIBLE_DEVICES"""
    job = start(["a1"], run, env=env, secrets=("hub",), workdir="/usr")
    assert job.end().exit_code == 0
    assert job.log() == "$(TOKEN) $$ $ $(TOKEN) sesame /usr\n"
    assert "sesame" not in str(job.pod())


def test_term_reaches_a_trainer_under_a_shell_and_its_save_is_waited_for(start, site):
    trainer = "trap 'sleep 1; echo saved; exit' TERM; echo ready; while :; do sleep 0.1; done 2>/dev/null"
    job = start(["a1"], 'bash -c "$TRAINER"; echo never', env={"TRAINER": trainer})
    eventually(job.log)
    job.stop(60)
    assert job.end() == LaunchStatus(Phase.GONE, signalled=True)
    eventually(lambda: not site.leftovers())
    assert job.log() == "ready\nsaved\n"


def test_a_later_stop_can_only_shorten_the_grace(start):
    job = start(["a1"], DEAF)
    eventually(job.log)
    for grace_s in 300, 600:
        job.stop(grace_s)
        assert job.pod()["metadata"]["deletionGracePeriodSeconds"] == 300
    assert job.status().phase is Phase.RUNNING
    job.stop(0)
    assert job.end().signalled


def test_a_pod_stuck_terminating_is_never_forced_and_never_called_gone(start, backend, site, monkeypatch):
    monkeypatch.setattr(backend_module, "ORPHAN_AGE_S", -5)
    job = start(["a1"])
    eventually(job.log)
    site.kubelet.silent.add("a1")
    job.stop(0)
    job.stop(0)
    backend.sweep([])
    assert job.pod()["metadata"]["deletionGracePeriodSeconds"] == 1
    assert job.status().phase is Phase.RUNNING


def test_a_stop_that_comes_too_late_keeps_the_exit_code(start):
    job = start(["a1"], "exit 7")
    job.end()
    job.stop(30)
    assert job.status() == LaunchStatus(Phase.GONE, 7)


def test_a_launch_that_was_stopped_before_it_began_never_begins(start, backend, site):
    job = start(["a1"])
    late = replace(job.launches[0], id=next(IDS))
    backend.stop([StopRequest(late, 30)])
    backend.launch(job.attempt, [late])
    assert backend.observe([late])[late.id].phase is Phase.GONE
    assert len(site.leftovers()) == 1


def test_a_pod_that_someone_else_deletes_has_no_exit_code(start, site):
    job = start(["a1"], "trap 'exit 0' TERM; echo ready; sleep 600 & wait")
    eventually(job.log)
    path = path_of(job.pod())
    site.lab.call("PATCH", path, {"metadata": {"finalizers": ["example.com/linger"]}})
    site.lab.call("DELETE", path)
    assert job.end() == LaunchStatus(Phase.GONE, message="its pod was deleted")
    site.lab.call("PATCH", path, {"metadata": {"finalizers": None}})
    eventually(lambda: job.status() is None)


def test_a_node_that_someone_else_took_first_is_misplaced_and_left_to_them(start, backend, site, monkeypatch):
    monkeypatch.setattr(pods, "UNSCHEDULABLE_S", 0)
    container = {"name": "c", "image": "theirs", "resources": {"limits": {"nvidia.com/gpu": 1}}}
    theirs = {"metadata": {"name": "theirs"}, "spec": {"nodeName": "a2", "containers": [container]}}
    site.lab.call("POST", PODS, theirs)
    eventually(lambda: [other.name for other in backend.survey().jobs] == ["training/theirs"])
    job = start(["a1", "a2"])
    assert "Insufficient nvidia.com/gpu" in eventually(lambda: job.status(1).misplaced)
    job.stop(0)
    assert job.end(0).signalled == job.end(1).signalled is True
    backend.sweep([])
    eventually(lambda: site.leftovers() == ["theirs"])


def test_a_pod_that_is_bound_to_another_node_is_misplaced(start, site):
    job = start(["unknown"])
    binding = {"metadata": {"name": job.pod()["metadata"]["name"]}, "target": {"name": "b1"}}
    site.lab.call("POST", f"{path_of(job.pod())}/binding", binding)
    assert job.status().misplaced == "its pod is on b1, not on unknown"


def test_a_pod_that_the_kubelet_rejects_is_misplaced(start, site):
    site.kubelet.silent.add("a1")
    job = start(["a1"])
    site.kubelet.report(job.bound_pod(), "Failed", reason="OutOfnvidia.com/gpu", message="none left")
    assert job.status().misplaced == "the kubelet rejected its pod (OutOfnvidia.com/gpu: none left)"


def test_an_image_that_cannot_be_pulled_is_retried_and_then_ends_the_launch(start, site, monkeypatch):
    site.kubelet.silent.add("a1")
    job = start(["a1"])
    waiting = {"reason": "ImagePullBackOff", "message": "no such image"}
    site.kubelet.report(job.bound_pod(), "Pending", {"waiting": waiting})
    assert job.status().phase is Phase.PENDING
    monkeypatch.setattr(pods, "RETRYING_S", 0)
    assert job.status() == LaunchStatus(Phase.GONE, 126, message="ImagePullBackOff: no such image")


@pytest.mark.parametrize("nodes", [["a1"], ["a1", "a2"]])
def test_a_namespace_that_was_not_granted_refuses_the_launch(start, nodes):
    status = start(nodes, profile={"namespace": "default"}).status()
    assert (status.phase, status.exit_code) == (Phase.GONE, 126)
    assert "forbidden" in status.message


def test_a_profile_shapes_the_pod(start, backend, site):
    site.kubelet.silent.add("a1")
    profile = {
        "namespace": NAMESPACE,
        "image": "default",
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        "volume_mounts": [{"name": "data", "mountPath": "/data"}],
        "host_network": True,
        "annotations": {"networks": "rdma"},
        "resources": {"example.com/nic": 4},
    }
    backend.check_profile(profile)
    job = start(["a1"], profile=profile, image="")
    pod = job.pod()
    spec, (container,) = pod["spec"], pod["spec"]["containers"]
    assert (spec["hostNetwork"], spec["automountServiceAccountToken"]) == (True, False)
    assert (container["image"], pod["metadata"]["annotations"]["networks"]) == ("default", "rdma")
    assert container["resources"]["requests"] == {"example.com/nic": "4", "nvidia.com/gpu": "4"}
    assert [mount["mountPath"] for mount in container["volumeMounts"]] == ["/data", "/dev/shm"]
    assert eventually(lambda: '"data" not found' in job.status().message)


def test_a_sweep_ends_orphans_but_not_what_is_listed_or_new(start, new_backend, site, monkeypatch):
    orphan, kept = start(["a1", "a2"]), start(["b1", "b2"])
    eventually(lambda: len(site.running()) == 4)
    new_backend().sweep(kept.launches)
    monkeypatch.setattr(backend_module, "ORPHAN_AGE_S", -5)
    with pytest.raises(LeaseLost):
        new_backend().sweep(kept.launches, fence=replaced)
    assert "deletionTimestamp" not in orphan.pod()["metadata"]
    new_backend().sweep(kept.launches)
    eventually(lambda: len(site.leftovers()) == 3)
    assert [node for _, _, node in site.running()] == ["b1", "b2"]


def test_a_compute_domain_is_made_only_where_the_cluster_has_the_crd(start, backend, site, monkeypatch):
    without = start(["b1", "b2"], profile={"compute_domain": True})
    assert "resourceClaims" not in without.pod()["spec"]
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definition = {
        "metadata": {"name": "computedomains.resource.nvidia.com"},
        "spec": {
            "group": "resource.nvidia.com",
            "scope": "Namespaced",
            "names": {"plural": "computedomains", "kind": "ComputeDomain"},
            "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
        },
    }
    site.lab.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    domains = "/apis/resource.nvidia.com/v1beta1/computedomains"
    eventually(lambda: site.lab.request("GET", domains).status == 200)

    job = start(["a1", "a2"], profile={"compute_domain": True})
    (domain,) = site.lab.items(domains)
    spec = job.pod(1)["spec"]
    (claim,) = spec["resourceClaims"]
    template = {"name": claim["resourceClaimTemplateName"]}
    assert domain["spec"] == {"numNodes": 2, "channel": {"resourceClaimTemplate": template}}
    assert spec["containers"][0]["resources"]["claims"] == [{"name": claim["name"]}]
    assert job.status().phase is Phase.PENDING  # With no driver, its claim never comes to exist.
    monkeypatch.setattr(pods, "RETRYING_S", 0)
    assert (job.status().exit_code, template["name"] in job.status().message) == (126, True)
    job.stop(0)
    job.end()
    backend.sweep(without.launches)
    assert site.lab.items(domains) == []


def test_only_our_own_cordons_are_undone(backend, new_backend, site):
    def cordoned():
        nodes = site.lab.items("/api/v1/nodes")
        return [node["metadata"]["name"] for node in nodes if node["spec"].get("unschedulable")]

    backend.survey()
    site.lab.kubectl("cordon", "b6")  # After the survey, so the backend has not seen it.
    backend.cordon({"b5": "new cables", "b6": "new cables"})
    assert cordoned() == ["b5", "b6"]
    restarted = new_backend()
    blocked = {node.name: node.blocked_by for node in restarted.survey().nodes if node.blocked_by}
    assert blocked == {"b6": "cordoned by someone else"}
    restarted.cordon({})
    assert cordoned() == ["b6"]
    assert "annotations" not in site.lab.call("GET", "/api/v1/nodes/b5")["metadata"]
    site.lab.kubectl("uncordon", "b6")


def test_without_a_pool_the_survey_says_that_spares_are_unprotected(new_backend):
    assert new_backend().survey().warnings == ()
    assert "Spares are unprotected" in new_backend(pool="").survey().warnings[0]


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", f"/api/v1/namespaces/{NAMESPACE}/secrets"),
        ("DELETE", "/api/v1/nodes/a1"),
        ("DELETE", "/api/v1/namespaces/default/pods/theirs"),
        ("GET", "/api/v1/namespaces/default/pods/theirs/log"),
    ],
)
def test_the_account_can_do_no_more_than_it_needs(site, method, path):
    assert site.lab.request(method, path, token=site.lab.console_token).status == 403


def test_an_end_is_dated_to_the_second(start):
    before_s = time.time()
    ended = start(["a1"], "exit 3").end().ended
    assert (before_s - 1 < ended.at_s <= time.time(), ended.within_s) == (True, 1)


@pytest.mark.parametrize(
    ("waiting", "reason", "message", "phase", "misplaced"),
    [
        ("ContainerCreating", "Pulling", 'Pulling image "private"', Phase.PENDING, False),
        ("ErrImagePull", "Pulling", 'Pulling image "private"', Phase.PENDING, False),
        ("ContainerCreating", "FailedCreatePodSandBox", "no address for private", Phase.PENDING, True),
        ("ContainerCreating", "FailedMount", 'secret "private" not found', Phase.GONE, False),
    ],
)
def test_events_tell_a_long_pull_from_a_stuck_node_and_from_a_hopeless_pod(
    start, site, monkeypatch, waiting, reason, message, phase, misplaced
):
    site.kubelet.silent.add("a1")
    job = start(["a1", "a2"])
    pod = job.bound_pod()
    site.kubelet.report(pod, "Pending", {"waiting": {"reason": waiting}})
    about = {"kind": "Pod"} | {key: pod["metadata"][key] for key in ("namespace", "name", "uid")}
    event = {"metadata": {"generateName": "e"}, "involvedObject": about, "reason": reason, "message": message}
    event["type"] = "Normal" if reason == "Pulling" else "Warning"
    site.lab.call("POST", f"/api/v1/namespaces/{NAMESPACE}/events", event)
    eventually(lambda: job.status(1).phase is Phase.RUNNING)
    monkeypatch.setattr(events, "ASK_AFTER_S", 0)
    assert (job.status().phase, job.status().misplaced) == (Phase.PENDING, "")

    monkeypatch.setattr(events, "STUCK_S", 0)
    monkeypatch.setattr(pods, "RETRYING_S", 0)
    status = job.status()
    assert (status.phase, job.status(1).misplaced) == (phase, "")
    assert status.misplaced == (f"a1 did not start its pod ({reason})" if misplaced else "")
    assert status.message == (waiting if waiting == "ErrImagePull" else f"{reason}: {message}")


def test_a_claim_that_one_node_cannot_serve_is_that_nodes_trouble(start, site, monkeypatch):
    monkeypatch.setattr(pods, "UNSCHEDULABLE_S", 0)
    api = "/apis/resource.k8s.io/v1"
    site.lab.call("POST", f"{api}/deviceclasses", {"metadata": {"name": "channel"}, "spec": {}})
    wanted = {"devices": {"requests": [{"name": "one", "exactly": {"deviceClassName": "channel"}}]}}
    claim = {"metadata": {"name": "link"}, "spec": wanted}
    site.lab.call("POST", f"{api}/namespaces/{NAMESPACE}/resourceclaims", claim)
    plain = backend_module.manifests.pod

    def with_claim(*arguments, **options):
        pod = plain(*arguments, **options)
        pod["spec"]["resourceClaims"] = [{"name": "link", "resourceClaimName": "link"}]
        return pod

    monkeypatch.setattr(backend_module.manifests, "pod", with_claim)
    job = start(["a1"])
    assert "cannot allocate all claims" in eventually(lambda: job.status().misplaced, 20)
