"""What comes with steering, on a real API server: its policy and RBAC, the way out, and one console at a time."""

import pytest

from tests.clusters.kube_lab import NAMESPACE, PODS, kube_lab
from tests.kube_objects import GPU, claiming

pytestmark = pytest.mark.slow

GATE, THEIRS = "rackconsole/placement", "kueue.x-k8s.io/admission"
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
