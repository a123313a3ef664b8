"""Other people's workloads under the real controllers, as the real sync loop records them."""

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.backends.kubernetes import KubernetesBackend, api
from apps.insight.cluster import other_jobs
from apps.jobs.models import Job
from tests.clusters.kube_lab import NAMESPACE, PODS, kube_lab
from tests.servers import eventually

pytestmark = pytest.mark.slow

JOBS = f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs"
STATEFUL_SETS = f"/apis/apps/v1/namespaces/{NAMESPACE}/statefulsets"
ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/rackconsole-observe"
RELEASED_RULES = [{"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list", "watch"]}]
CONTAINERS = [{"name": "c", "image": "theirs", "resources": {"limits": {"nvidia.com/gpu": 4}}}]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with kube_lab(tmp_path_factory.mktemp("lab")) as lab:
        for number in range(16):
            lab.add_node(f"n{number:02}", f"rack.{number // 8}")
        yield lab


class Console:
    """The sync loop in observe mode. It also stands in for the kubelets, and removes deleted pods."""

    def __init__(self, lab, cluster):
        self.lab, self.cluster = lab, cluster

    def pods(self, name):
        found = self.lab.items(f"{PODS}?labelSelector=app={name}&fieldSelector=status.phase=Pending")
        return [pod["metadata"]["name"] for pod in found]

    def finish(self, name, phase, at_most=None):
        for pod in self.pods(name)[:at_most]:
            self.lab.call("PATCH", f"{PODS}/{pod}/status", {"status": {"phase": phase}})

    def sees(self, name, *states, nodes=None):
        """Sync until the rows of this name are in these states, and return the last."""

        def check():
            for pod in self.lab.items(PODS):
                if pod["metadata"].get("deletionGracePeriodSeconds"):  # It exits 0 on TERM.
                    path = f"{PODS}/{pod['metadata']['name']}"
                    self.lab.request("PATCH", f"{path}/status", {"status": {"phase": "Succeeded"}})
                    self.lab.request("DELETE", f"{path}?gracePeriodSeconds=0")
            self.cluster.wait(0)
            rows = list(Job.objects.filter(external_name=f"{NAMESPACE}/{name}").order_by("id"))
            return tuple(row.state for row in rows) == states and nodes in (None, rows[-1].nodes) and rows[-1]

        return eventually(check)

    def add_job(self, name, pods=2, **spec):
        template = {
            "metadata": {"labels": {"app": name}},
            "spec": {"containers": CONTAINERS, "restartPolicy": "Never"},
        }
        spec |= {"parallelism": pods, "completions": pods, "completionMode": "Indexed", "template": template}
        return self.lab.call("POST", JOBS, {"metadata": {"name": name}, "spec": spec})["metadata"]["uid"]


@pytest.fixture
def console(request, lab, cluster, settings, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(lab.grant("observe")))
    if is_released := getattr(request, "param", "") == "released":
        lab.call("PATCH", ROLE, {"rules": RELEASED_RULES})
    eventually(lambda: (lab.request("GET", JOBS, token=lab.console_token).status == 403) == is_released)
    cluster.clock.move_to(time_machine.escape_hatch.time.time(), tick=True)  # As the controllers have it.
    settings.BACKEND, settings.MANAGES = "kubernetes", False
    backend = KubernetesBackend(manages=False, rack_label="", pool="", folder=tmp_path)
    monkeypatch.setattr("apps.jobs.backend.get_cluster", lambda: backend)
    methods, real_open = set(), api.Api.open

    def noting_open(self, method, *arguments, **options):
        methods.add(method)
        return real_open(self, method, *arguments, **options)

    monkeypatch.setattr(api.Api, "open", noting_open)
    yield Console(lab, cluster)
    lab.kubectl("delete", "-n", NAMESPACE, "jobs,statefulsets,pods", "--all", "--force", "--wait=false")
    assert methods == {"GET"}


under_both_roles = pytest.mark.parametrize("console", ["shipped", "released"], indirect=True)


def test_a_job_is_one_row_from_suspended_to_complete(console, lab):
    uid = console.add_job("train", suspend=True)
    row = console.sees("train", "queued")
    assert (row.external_id, row.team.name, row.gpus, row.reason) == (uid, NAMESPACE, 8, "it is suspended")
    assert other_jobs() == []
    for suspend, state in (False, "running"), (True, "queued"), (False, "running"):
        lab.call("PATCH", f"{JOBS}/train", {"spec": {"suspend": suspend}})
        console.sees("train", state, nodes=2)
    assert [job.name for job in other_jobs()] == [f"{NAMESPACE}/train"]

    with CaptureQueriesContext(connection) as queries:
        lab.kubectl("annotate", "-n", NAMESPACE, "pods", "--all", "note=nothing that matters")
        for _ in range(3):
            console.cluster.wait(2)
    writes = [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    assert any("control_survey" in sql for sql in writes)
    assert not [sql for sql in writes if "jobs_" in sql]

    console.finish("train", "Succeeded")
    assert console.sees("train", "succeeded").attempt == 2


def test_a_job_between_pods_has_not_ended(console):
    console.add_job("retry", pods=1, backoffLimit=1)
    console.sees("retry", "running")
    console.finish("retry", "Failed")
    assert console.sees("retry", "queued").finished_at is None
    row = console.sees("retry", "running")
    assert (row.attempt, row.seen["about"]["restarts"]) == (2, 1)
    console.finish("retry", "Failed")
    assert "BackoffLimitExceeded" in console.sees("retry", "failed").reason


@under_both_roles
def test_each_job_of_one_name_has_its_own_row_and_ending(console, lab):
    states = []
    for phase, state in ("Succeeded", "succeeded"), ("Failed", "failed"), (None, "cancelled"):
        console.add_job("again", backoffLimit=0)
        console.sees("again", *states, "running", nodes=2)
        if phase:
            console.finish("again", phase, at_most=1 if phase == "Failed" else None)
            console.sees("again", *states, state)
        lab.kubectl("delete", "-n", NAMESPACE, "job", "again", "--wait=false")
        states.append(state)
        console.sees("again", *states)


@pytest.mark.parametrize("console", ["released"], indirect=True)
def test_a_stateful_set_outlives_its_pods(console, lab):
    labels = {"app": "serve"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": CONTAINERS}}
    spec = {"replicas": 2, "podManagementPolicy": "Parallel", "selector": {"matchLabels": labels}}
    made = lab.call(
        "POST", STATEFUL_SETS, {"metadata": {"name": "serve"}, "spec": spec | {"template": template}}
    )
    console.sees("serve", "running", nodes=2)
    lab.call("PATCH", f"{STATEFUL_SETS}/serve", {"spec": {"replicas": 0}})
    console.sees("serve", "cancelled")
    lab.call("PATCH", f"{STATEFUL_SETS}/serve", {"spec": {"replicas": 9}})
    assert console.sees("serve", "running", nodes=9).external_id == made["metadata"]["uid"]
    assert [(len(job.racks), job.is_split) for job in other_jobs()] == [(2, False)]


def test_a_group_of_bare_pods_that_is_made_again_is_a_new_job(console, lab):
    labels = {"app": "group", "scheduling.x-k8s.io/pod-group": "group"}
    states = []
    for phase in "Failed", "Succeeded":
        metadata = {"generateName": "group-", "labels": labels}
        lab.call("POST", PODS, {"metadata": metadata, "spec": {"containers": CONTAINERS}})
        console.sees("group", *states, "running")
        console.finish("group", phase)
        states.append(phase.lower())
        console.sees("group", *states)


def test_steering_reads_what_the_real_controllers_make(lab, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(lab.grant("steer")))
    backend = KubernetesBackend(manages=True, rack_label="", pool="", folder=tmp_path)
    for plural, name in ("statefulsets", "in-order"), ("deployments", "replicas"):
        template = {
            "metadata": {"labels": {"app": name}, "annotations": {"rackconsole/slice-nodes": "2"}},
            "spec": {"containers": CONTAINERS, "schedulingGates": [{"name": "rackconsole/placement"}]},
        }
        spec = {"replicas": 4, "selector": {"matchLabels": {"app": name}}, "template": template}
        path = f"/apis/apps/v1/namespaces/{NAMESPACE}/{plural}"
        lab.call("POST", path, {"metadata": {"name": name}, "spec": spec})

    def shapes():
        return sorted((it.nodes, it.slice_nodes, it.waits_on) for it in backend.survey().steering.values())

    eventually(lambda: shapes() == [*[(1, 1, "")] * 4, (4, 2, "")])
