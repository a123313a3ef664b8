"""The admission policy, the way out of steering, and one console at a time, on a real API server."""

import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.clusters.kube_lab import NAMESPACE, PODS, RBAC, kube_lab
from tests.clusters.kube_site import POOL
from tests.harness import Console
from tests.kube_objects import GPU, claiming
from tests.servers import eventually

pytestmark = pytest.mark.slow

GATE, THEIRS = "rackconsole/placement", "kueue.x-k8s.io/admission"
SUSPENDED = "rackconsole/suspended"
JOBS = f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/rackconsole/leases"
DAEMON = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "burn-in", "uid": "1", "controller": True}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with kube_lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.add_namespace("plain")
        lab.steer_namespace(NAMESPACE)
        yield lab


def container(name="main", **resources):
    return {"name": name, "image": "trainer", "resources": resources}


def pod(name="one", resources=None, gates=(), metadata=None, **spec):
    main = container(**({"limits": {GPU: 4}} if resources is None else resources))
    spec = {"containers": [main], "schedulingGates": [{"name": gate} for gate in gates], **spec}
    return {"metadata": {"name": name, **(metadata or {})}, "spec": spec}


def gates_of(found):
    return [gate["name"] for gate in found["spec"].get("schedulingGates", ())]


ADMISSIONS = {
    "device plugin": (pod(), [GATE]),
    "time-sliced": (pod(resources={"limits": {f"{GPU}.shared": "1"}}), [GATE]),
    "claim": (pod(resources={"claims": [{"name": "gpus"}]}, **claiming(templates=["gpus"])), [GATE]),
    "second container": (pod(containers=[container("proxy"), container(limits={GPU: 1})]), [GATE]),
    "init container": (pod(resources={}, initContainers=[container("warm", limits={GPU: 1})]), [GATE]),
    "another's gate": (pod(gates=[THEIRS]), [THEIRS, GATE]),
    "gated already": (pod(gates=[GATE]), [GATE]),
    "launcher": (pod(resources={}), []),
    "only CPUs": (pod(resources={"limits": {"cpu": "2"}}), []),
    "zero GPUs": (pod(resources={"limits": {GPU: 0}}), []),
    "daemon": (pod(metadata={"ownerReferences": [DAEMON]}), []),
    "named node": (pod(nodeName="a1"), []),
    "our launch": (pod(metadata={"labels": {"app.kubernetes.io/managed-by": "rackconsole"}}), []),
    "Helm's pod": (pod(metadata={"labels": {"app.kubernetes.io/managed-by": "Helm"}}), [GATE]),
}


@pytest.mark.parametrize("case", ADMISSIONS)
def test_the_policy_gates_gpu_pods_that_a_scheduler_would_place(lab, case):
    asked, expected = ADMISSIONS[case]
    assert sorted(gates_of(lab.call("POST", f"{PODS}?dryRun=All", asked))) == expected


def test_the_policy_leaves_other_namespaces_alone(lab):
    assert gates_of(lab.call("POST", "/api/v1/namespaces/plain/pods?dryRun=All", pod())) == []


@pytest.fixture
def consoles(lab, tmp_path):
    """Makes consoles that manage the lab, each with a database of its own."""
    env = {"RACKCONSOLE_BACKEND": "kubernetes", "RACKCONSOLE_MODE": "manage", "RACKCONSOLE_POOL": POOL}
    env["KUBECONFIG"] = str(lab.grant("steer"))
    lab.kubectl("delete", "lease", "-n", "rackconsole", "--all")

    def make(name):
        (tmp_path / name).mkdir()
        return Console(tmp_path / name, **env)

    return make


def job(name, **metadata):
    template = {"spec": {"restartPolicy": "Never", "containers": [container(limits={GPU: 4})]}}
    spec = {"completions": 2, "parallelism": 2, "completionMode": "Indexed", "backoffLimit": 0}
    return {"metadata": {"name": name, **metadata}, "spec": {**spec, "suspend": True, "template": template}}


def test_unsteer_releases_what_waits_for_us_and_nothing_else(lab, consoles):
    lab.add_node("a1", "a.1", taints=[POOL])
    ours = lab.call("POST", JOBS, job("moving", annotations={SUSPENDED: "1"}))["metadata"]
    lab.call("POST", JOBS, job("paused"))
    saving = {"labels": {"batch.kubernetes.io/job-name": ours["name"]}}
    lab.call("POST", PODS, pod("saving", {}, metadata=saving, nodeName="a1"))
    lab.call("DELETE", f"{PODS}/saving")  # With no kubelet, it stays Terminating.
    lab.call("POST", PODS, pod("waiting"))
    lab.call("POST", PODS, pod("unadmitted", gates=[THEIRS]))
    lab.call("POST", "/api/v1/namespaces/plain/pods", pod("theirs", gates=[THEIRS]))
    console, before = consoles("none"), lab.items("/api/v1/pods")

    tried = console.run("unsteer", "--dry-run")
    assert tried.stdout.splitlines() == [
        "Would release pod training/unadmitted.",
        "Would release pod training/waiting.",
        "Would resume Job training/moving.",
    ], tried.stderr
    assert lab.items("/api/v1/pods") == before

    with ThreadPoolExecutor() as threads:
        running = threads.submit(console.run, "unsteer")
        eventually(lambda: lab.call("GET", f"{PODS}/waiting")["spec"].get("nodeName") == "a1")
        with pytest.raises(TimeoutError):
            running.result(timeout=2)
        assert lab.call("GET", f"{JOBS}/moving")["spec"]["suspend"]
        lab.call("DELETE", f"{PODS}/saving?gracePeriodSeconds=0")
    done = running.result()
    assert (done.returncode, done.stdout.count("Released pod training/moving-")) == (0, 2), done.stderr
    assert "Waiting for the old pods of Job training/moving" in done.stderr
    assert "get the gate whenever our admission policy is installed" in done.stderr
    assert "kubectl label namespace training rackconsole/steer-" in done.stderr
    jobs = {it["metadata"]["name"]: it for it in lab.items(JOBS)}
    assert {name: it["spec"]["suspend"] for name, it in jobs.items()} == {"moving": False, "paused": True}
    assert SUSPENDED not in jobs["moving"]["metadata"].get("annotations", {})
    gated = {it["metadata"]["name"]: gates_of(it) for it in lab.items("/api/v1/pods") if gates_of(it)}
    assert gated == {"theirs": [THEIRS], "unadmitted": [THEIRS]}
    assert lab.items("/api/v1/namespaces/plain/pods") == before[:1]

    assert console.run("unsteer").stdout == "Nothing is waiting for the console.\n"
    assert not console.data_dir.exists()


def test_unsteer_says_what_it_may_not_do(lab, consoles):
    console = consoles("none")
    lab.call("POST", PODS, pod("refused"))
    lab.kubectl("delete", "-f", RBAC / "steer.yaml")
    eventually(lambda: lab.request("GET", "/api/v1/namespaces", token=lab.console_token).status == 403)
    done = console.run("unsteer")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Could not change pod training/refused. Kubernetes refused" in done.stderr


def holder(lab):
    return [lease["spec"]["holderIdentity"] for lease in lab.items(LEASES)]


def age_the_lease(lab):
    """Have the console in charge replace its token now."""
    before = holder(lab)
    lab.call("PATCH", f"{LEASES}/manager", {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})
    eventually(lambda: holder(lab) != before)


def test_one_console_at_a_time_manages_a_cluster(lab, consoles, tmp_path):
    with consoles("first") as first, consoles("second") as second, consoles("copy") as copy:
        first.start()
        eventually(lambda: holder(lab))
        assert first.run("backup", tmp_path / "backup").returncode == 0
        for _ in range(3):
            age_the_lease(lab)
        first.stop()
        assert copy.run("restore", tmp_path / "backup").returncode == 0
        for other in second, copy:
            refused = other.run("serve", "--port", 0)
            assert refused.returncode == 1
            assert f"Error: Another console manages this cluster: {first.url} on " in refused.stderr
        first.start()
        age_the_lease(lab)

        first.process.send_signal(signal.SIGSTOP)
        lab.kubectl(*refused.stderr.split("`")[1].split()[1:])
        copy.start()
        eventually(lambda: holder(lab))
        taken, client = holder(lab), copy.client()
        first.process.send_signal(signal.SIGCONT)
        displaced = first.client()
        eventually(lambda: copy.url in displaced.cluster()["problem"])
        assert "Another console manages this cluster" in first.output

        # A hold is cordoned by one console, and would be uncordoned by the other.
        lab.add_node("b1", "b.1", taints=[POOL])
        eventually(lambda: "b1" in [node["name"] for node in client.request("GET", "nodes/")["results"]])
        client.request("POST", "nodes/b1/hold/", {"reason": "cabling"})
        eventually(lambda: lab.call("GET", "/api/v1/nodes/b1")["spec"].get("unschedulable"))
        copy.stop()
        passes = sync_passes(first)
        eventually(lambda: sync_passes(first) > passes + 3)
        assert (lab.call("GET", "/api/v1/nodes/b1")["spec"].get("unschedulable"), holder(lab)) == (
            True,
            taken,
        )


def sync_passes(console):
    with closing(sqlite3.connect(console.data_dir / "rackconsole.sqlite3", timeout=60)) as database:
        return database.execute("SELECT epoch FROM loops_lease WHERE name = 'sync'").fetchone()[0]


def test_without_the_right_to_the_lease_it_manages_with_a_warning(lab, consoles):
    lab.kubectl("delete", "rolebinding", "-n", "rackconsole", "rackconsole-manager")
    with consoles("released") as console:
        console.start()
        client = console.client()
        eventually(lambda: any("a second console" in warning for warning in client.cluster()["warnings"]))
        assert (client.cluster()["problem"], holder(lab)) == ("", [])
