"""The steerer's hard cases: the real loops in this process, on a real control plane."""

import threading
import time

import pytest
import time_machine

from apps.backends.base import BackendUnavailable
from apps.backends.kubernetes import KubernetesBackend, api, charge, steerer
from apps.control.reconciler.observing import observe_once
from apps.fleet import services as fleet
from apps.jobs.models import Claim, Job, Launch
from tests.cluster import ACTOR, LiveJob
from tests.clusters.kube_lab import NAMESPACE, PODS
from tests.clusters.kube_owner import JOBS, Owner, template
from tests.clusters.kube_site import POOL, kube_site
from tests.servers import eventually

pytestmark = pytest.mark.slow


class Killed(BaseException):
    """Nothing catches it, as nothing would catch SIGKILL."""


class Stage(Owner):
    def __init__(self, site, cluster, folder):
        super().__init__(site.lab)
        self.site, self.cluster, self.folder = site, cluster, folder
        self.writes, self.is_dead, self.dies_after_each_write = [], False, False
        self.restart()

    def restart(self):
        self.backend = KubernetesBackend(manages=True, rack_label="", pool=POOL, folder=self.folder)
        self.is_dead = False

    def until(self, probe):
        def step():
            try:
                observe_once()
                self.cluster.settle()
            except Killed:
                self.restart()
            return probe()

        return eventually(step, 40)

    def row(self, name):
        rows = Job.objects.filter(external_name=f"{NAMESPACE}/{name}")
        return LiveJob(self.cluster, self.until(rows.first))

    def members(self):
        """Return the steered pods, as the last survey had them."""
        return [pod for it in self.backend._reader.latest.workloads.values() for pod in it.members]

    def running(self, name, attempt=1):
        job = self.row(name)
        self.until(lambda: (job.state, job.attempt) == ("running", attempt))
        assert self.nodes(name) == job.on
        return job


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with kube_site(tmp_path_factory.mktemp("site"), mode="steer") as site:
        site.lab.steer_namespace(NAMESPACE)
        yield site


@pytest.fixture
def stage(site, cluster, settings, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", site.env["KUBECONFIG"])
    cluster.clock.move_to(time_machine.escape_hatch.time.time(), tick=True)  # As the controllers have it.
    settings.BACKEND, settings.MANAGES = "kubernetes", True
    stage, real_json, one_at_a_time = Stage(site, cluster, tmp_path), api.Api._json, threading.Lock()

    def mortal_json(self, method, path, *arguments, **options):
        if method == "GET":
            return real_json(self, method, path, *arguments, **options)
        with one_at_a_time:
            if stage.is_dead:
                raise Killed
            answer = real_json(self, method, path, *arguments, **options)
            if path.startswith((PODS, JOBS)):
                stage.writes.append(path.removeprefix(PODS).removeprefix(JOBS))
                if stage.dies_after_each_write:
                    stage.is_dead = True
                    raise Killed
            return answer

    monkeypatch.setattr(api.Api, "_json", mortal_json)
    monkeypatch.setattr("apps.jobs.backend.get_cluster", lambda: stage.backend)
    yield stage
    stage.delete_all()
    stage.until(lambda: not Claim.objects.exists())
    stage.backend.cordon({})
    site.lab.call("DELETE", f"{charge.LEASES}/{charge.NAME}")  # The next test has another database.


def test_killed_after_each_write_in_turn_it_leaves_the_gang_whole_and_nothing_suspended(stage):
    stage.dies_after_each_write = True
    stage.job("train", 4)
    before = stage.running("train").on
    fleet.fail(stage.cluster.equipment(before[2]), ACTOR)
    after = stage.running("train", attempt=2).on
    assert [rank for rank in range(4) if after[rank] != before[rank]] == [2]
    stage.assert_unharmed("train")
    assert [path == "/train" for path in stage.writes] == [False] * 4 + [True] * 2 + [False] * 4


def test_a_pod_that_never_leaves_a_silent_node_costs_only_that_node(stage):
    stage.cluster.policy(stuck_after_s=2)
    stage.job("train", 3, terminationGracePeriodSeconds=1)
    before = stage.running("train").on
    stage.site.kubelet.silent.add(before[0])
    try:
        stage.cluster.fail(before[0])
        after = stage.running("train", attempt=2).on
    finally:
        stage.site.kubelet.silent.clear()
    assert (after[0] in before, after[1:]) == (False, before[1:])
    stage.assert_unharmed("train")


def test_a_pods_own_terms_and_anothers_gate_hold_and_a_launcher_is_let_go(stage):
    in_b = {"matchExpressions": [{"key": "nvidia.com/gpu.clique", "operator": "In", "values": ["b.32766"]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [in_b]}}
    own = {"key": "theirs", "operator": "Exists"}
    stage.job("picky", 2, affinity={"nodeAffinity": required}, tolerations=[own])
    launcher = template(
        "launcher", gpus=0, schedulingGates=[{"name": "rackconsole/placement"}, {"name": "x"}]
    )
    launcher["metadata"]["name"] = "launcher"
    stage.lab.call("POST", PODS, launcher)
    assert [node[0] for node in stage.running("picky").on] == ["b", "b"]
    spec = stage.pods("picky")[0]["spec"]
    (term,) = spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][
        "nodeSelectorTerms"
    ]
    assert (term["matchExpressions"], own in spec["tolerations"]) == (in_b["matchExpressions"], True)
    spec = stage.pods("launcher")[0]["spec"]
    assert (spec["schedulingGates"], spec.get("affinity")) == ([{"name": "x"}], None)


def test_its_owners_suspension_frees_its_nodes_and_is_never_undone(stage):
    stage.job("train", 2)
    job = stage.running("train")
    stage.lab.call("PATCH", f"{JOBS}/train", {"spec": {"suspend": True}})
    stage.until(lambda: job.state == "queued")
    assert (Claim.objects.exists(), job.attempt, "/train" in stage.writes) == (False, 1, False)
    stage.lab.call("PATCH", f"{JOBS}/train", {"spec": {"suspend": False}})
    stage.running("train", attempt=2)


def test_a_job_that_completes_is_only_watched(stage):
    stage.job("train", 2)
    job, pins = stage.running("train"), list(stage.writes)
    for container in list(stage.site.kubelet.containers.values()):
        container.process.terminate()
    stage.until(lambda: job.state == "succeeded")
    assert (job.attempt, stage.writes) == (1, pins)


@pytest.fixture
def squatter(stage, monkeypatch):
    """A pod that takes the node of rank 1 just before the gang is pinned."""
    real_steer, squatter = stage.backend.steerer.steer, template("squatter")

    def steer_once_a_node_is_taken(jobs, fence):
        if jobs and "nodeName" not in squatter["spec"]:
            squatter["metadata"]["name"] = "squatter"
            squatter["spec"]["nodeName"] = jobs[0].launches[1].ref.node
            stage.lab.call("POST", PODS, squatter)
        return real_steer(jobs, fence)

    monkeypatch.setattr(stage.backend.steerer, "steer", steer_once_a_node_is_taken)
    return squatter


def test_a_gang_with_a_pod_that_cannot_be_bound_is_placed_again(stage, squatter, monkeypatch):
    monkeypatch.setattr(steerer, "UNSCHEDULABLE_S", 0)
    stage.job("train", 3)
    assert len({*stage.running("train", attempt=2).on, squatter["spec"]["nodeName"]}) == 4
    stage.assert_unharmed("train")


def test_a_pods_time_in_the_queue_is_not_time_for_which_it_could_not_be_bound(stage, squatter, monkeypatch):
    monkeypatch.setattr(steerer, "UNSCHEDULABLE_S", 600)
    stage.job("train", 3)
    eventually(lambda: len(stage.gated("train")) == 3)
    stage.cluster.clock.shift(3600)
    stage.until(lambda: any(it.why_unbound for it in stage.members()))
    stage.lab.call("DELETE", f"{PODS}/squatter")
    assert squatter["spec"]["nodeName"] in stage.running("train").on


def test_a_gang_that_is_bound_while_the_console_is_away_is_not_stopped(stage, squatter, monkeypatch):
    monkeypatch.setattr(steerer, "UNSCHEDULABLE_S", 0)
    stage.job("train", 3)
    with monkeypatch.context() as away:
        away.setattr(stage.backend.steerer, "_stop", lambda *_: "")
        stage.until(Launch.objects.filter(cause="fault").exists)
    stage.lab.call("DELETE", f"{PODS}/squatter")
    eventually(lambda: len(stage.nodes("train")) == 3)
    uids = stage.uids("train")
    stage.restart()
    assert squatter["spec"]["nodeName"] in stage.running("train").on
    stage.cluster.settle()
    assert (stage.uids("train"), stage.row("train").state) == (uids, "running")
    stage.assert_unharmed("train")


def test_a_fault_evicts_one_pod_of_a_stateful_set_once_its_budget_allows(stage):
    stage.stateful_set("serve", 3, {"slice-nodes": "3"})
    job = stage.running("serve")
    before, uids = job.on, stage.uids("serve")
    stage.budget("serve", may_go=0)
    stage.cluster.fail(before[1])
    stage.cluster.settle()
    assert stage.uids("serve") == uids
    stage.lab.kubectl("delete", "-n", NAMESPACE, "pdb", "serve")
    stage.until(lambda: len(stage.nodes("serve")) == 3 and before[1] not in stage.nodes("serve"))
    assert (stage.nodes("serve"), len(stage.uids("serve") & uids), job.attempt) == (job.on, 2, 1)


def test_a_node_is_kept_for_a_missing_pod_only_for_a_while(stage, monkeypatch):
    for rank in range(2):
        pod = template("bare", {"size": "2"})
        pod["metadata"]["name"] = f"bare-{rank}"
        pod["metadata"]["labels"] |= {"pod-group-name": "bare", "apps.kubernetes.io/pod-index": str(rank)}
        stage.lab.call("POST", PODS, pod)
    job = stage.running("bare")
    before = job.on
    stage.lab.kubectl("delete", "-n", NAMESPACE, "pod", "bare-1")
    gone_s = time.monotonic()
    stage.until(lambda: time.monotonic() > gone_s + 1)
    assert job.on == before
    monkeypatch.setattr(steerer, "KEEP_S", 0.5)
    stage.until(lambda: job.on == before[:1])


def test_one_workloads_trouble_stops_no_other(stage, monkeypatch):
    real_patch = api.Api.patch

    def patch(self, path, changes):
        if "/pods/cursed" in path:
            raise BackendUnavailable("Kubernetes answered 500: its webhook is down")
        real_patch(self, path, changes)

    monkeypatch.setattr(api.Api, "patch", patch)
    stage.job("cursed", 2)
    cursed = stage.row("cursed")
    stage.until(lambda: cursed.on)
    stage.job("fine", 2)
    stage.running("fine")
    assert len(stage.gated("cursed")) == 2


def test_a_waiting_job_that_is_set_aside_is_left_to_kube_scheduler(stage):
    stage.cluster.policy(paused=True)
    stage.job("train", 3)
    job = stage.row("train")
    Job.objects.filter(id=job.id).update(outcome="garbage")
    stage.job("next", 1)
    stage.until(lambda: (job.origin, job.state) == ("observed", "running"))
    stage.until(lambda: len(set(filter(None, stage.nodes("train")))) == 3)
    stage.assert_unharmed("train")
