"""What each kind of workload is taken to ask of steering. The fleet is two racks of 18."""

from typing import Any

import pytest

from apps.clusters.kubernetes.controllers import read_controller
from apps.clusters.kubernetes.steered import ALONE, GATE, SUSPENDED, Stop
from apps.engine.model import Outcome
from tests.steered_objects import (
    Cluster,
    Item,
    job,
    job_set,
    leader_worker_set,
    owned_by,
    owner,
    pod,
    pytorch_job,
    running,
    stateful_set,
    template,
)

SLICE, SIZE = "rackconsole/slice-nodes", "rackconsole/size"
GROUP, QUEUE = {"scheduling.x-k8s.io/pod-group": "g"}, {"kueue.x-k8s.io/queue-name": "q"}
EACH_JOB_IN_A_RACK = {"alpha.jobset.sigs.k8s.io/exclusive-topology": "nvidia.com/gpu.clique"}
WHOLE, IN_TWOS, NO_GPUS = template(), template(marks={SLICE: "2"}), template(gpus=0)
APART = {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "kubernetes.io/hostname"}]}


def marked(marks: dict[str, str], gpus: int = 4, **spec: Any) -> Item:
    return template(gpus, marks, **spec)


def with_metadata(items: list[Item], **metadata: Any) -> list[Item]:
    return [{**items[0], "metadata": items[0]["metadata"] | metadata}, *items[1:]]


def bare(count: int, marks: dict[str, str], labels: dict[str, str] = GROUP) -> list[Item]:
    return [pod(f"p-{number}", marked(marks), labels=labels) for number in range(count)]


def train_job(spec: Item | None = None, **metadata: Any) -> list[Item]:
    made = job_set({"node": (1, 4, WHOLE)}, ownerReferences=owned_by("TrainJob"))
    return [owner("TrainJob", spec or {}, **metadata), *made]


def kueue_slices(size: int) -> Item:
    level = {"kueue.x-k8s.io/podset-slice-required-topology": "nvidia.com/gpu.clique"}
    return marked({**level, "kueue.x-k8s.io/podset-slice-size": str(size)})


GANGS = {
    "Job in slices": (job(32, marked({SLICE: "16"})), 32, 16, Stop.SUSPEND),
    "Job that fits a rack": (job(18), 18, 18, Stop.SUSPEND),
    "Job that does not": (job(20), 20, 10, Stop.SUSPEND),
    "Job of one": (job(1, completionMode="NonIndexed"), 1, 1, Stop.SUSPEND),
    "Job with no indexes": (job(4, IN_TWOS, completionMode="NonIndexed"), 4, 2, Stop.SUSPEND),
    "Job in Kueue's slices": (job(12, kueue_slices(4)), 12, 4, Stop.SUSPEND),
    "Job of half nodes": (job(8, marked({SLICE: "2"}, 2)), 4, 2, Stop.SUSPEND),
    "halves that need the CPUs": (job(8, marked({SLICE: "2"}, 2, cpu="100")), 8, 2, Stop.SUSPEND),
    "halves that keep apart": (
        job(4, marked({SIZE: "4"}, 2, affinity={"podAntiAffinity": APART})),
        *(4, 1, Stop.SUSPEND),
    ),
    "CronJob's Job": (with_metadata(job(2), ownerReferences=owned_by("CronJob")), 2, 2, Stop.SUSPEND),
    "unknown owner's Job": (with_metadata(job(2), ownerReferences=owned_by("AppWrapper")), 2, 2, Stop.NONE),
    "Job under Kueue": (with_metadata(job(2), labels=QUEUE), 2, 2, Stop.NONE),
    "JobSet": (job_set({"w": (3, 8, WHOLE)}, annotations=EACH_JOB_IN_A_RACK), 24, 8, Stop.SUSPEND),
    "JobSet with a launcher": (job_set({"run": (1, 1, NO_GPUS), "w": (1, 4, WHOLE)}), 4, 4, Stop.SUSPEND),
    "TrainJob": (train_job(), 4, 4, Stop.SUSPEND),
    "TrainJob under Kueue": (train_job(labels=QUEUE), 4, 4, Stop.NONE),
    "TrainJob that we cannot read": (train_job()[1:], 4, 4, Stop.NONE),
    "PyTorchJob": (pytorch_job(7), 8, 8, Stop.SUSPEND),
    "LeaderWorkerSet": (leader_worker_set(4), 4, 4, Stop.EVICT),
    "in subgroups": (leader_worker_set(8, subgroup=4), 8, 4, Stop.EVICT),
    "whose leader has no GPUs": (
        leader_worker_set(5, NO_GPUS, startupPolicy="LeaderReady"),
        4,
        4,
        Stop.EVICT,
    ),
    "that we cannot read": (leader_worker_set(4)[1:], 4, 4, Stop.EVICT),
    "StatefulSet": (stateful_set(4, IN_TWOS, ordinals={"start": 5}), 4, 2, Stop.EVICT),
    "bare pods": (bare(12, {SIZE: "12", SLICE: "6"}), 12, 6, Stop.NONE),
}


@pytest.mark.parametrize(("items", "nodes", "slice_nodes", "stop"), GANGS.values(), ids=GANGS)
def test_a_gang_has_the_shape_that_it_declares(
    items: list[Item], nodes: int, slice_nodes: int, stop: Stop
) -> None:
    found = Cluster().only(items)
    asked = found.steering
    assert (asked.nodes, asked.slice_nodes, found.stop, asked.waits_on) == (nodes, slice_nodes, stop, "")
    assert asked.wanted_ranks == {it.rank for it in found.members} == set(range(nodes))
    assert (asked.can_stop, asked.only_nodes, asked.gpus) == (stop is not Stop.NONE, None, nodes * 4)


@pytest.mark.parametrize(
    ("items", "ranks"),
    [
        (pytorch_job(2), {"master-0": 0, "worker-0": 1, "worker-1": 2}),
        (job_set({"z": (2, 1, WHOLE), "a": (1, 1, WHOLE)}), {"z-0-0": 0, "z-1-0": 1, "a-0-0": 2}),
        (job(3, marked({SIZE: "3"}, 2)), {"w-0": 0, "w-1": 0, "w-2": 1}),
        (bare(11, {SIZE: "11"}), {f"p-{number}": number for number in range(11)}),
    ],
)
def test_ranks_are_in_the_declared_order(items: list[Item], ranks: dict[str, int]) -> None:
    assert {it.name: it.rank for it in Cluster().only(reversed(items)).members} == ranks


@pytest.mark.parametrize(
    ("items", "path", "field"),
    [
        (job(2), "batch/v1/namespaces/ns/jobs/w", "spec.suspend"),
        (job_set({"w": (1, 2, WHOLE)}), "jobset.x-k8s.io/v1alpha2/namespaces/ns/jobsets/w", "spec.suspend"),
        (train_job(), "trainer.kubeflow.org/v1alpha1/namespaces/ns/trainjobs/w", "spec.suspend"),
        (pytorch_job(1), "kubeflow.org/v1/namespaces/ns/pytorchjobs/w", "spec.runPolicy.suspend"),
    ],
)
def test_the_top_owner_is_the_one_to_suspend(items: list[Item], path: str, field: str) -> None:
    top = Cluster().only(items).owner
    assert top
    assert (top.path, ".".join(top.suspend_field)) == (f"/apis/{path}", field)


ONE_BY_ONE = {
    "Deployment": ([pod(f"w-{n}", IN_TWOS, owned_by("ReplicaSet")) for n in range(3)], Stop.EVICT),
    "StatefulSet of servers": (stateful_set(3, WHOLE), Stop.EVICT),
    "more completions than parallelism": (job(3, completions=30), Stop.NONE),
    "sweep of small pods": (job(3, template(1)), Stop.NONE),
    "Job with no indexes": (job(3, completionMode="NonIndexed"), Stop.NONE),
    "bare pods": (bare(3, {}, {}), Stop.NONE),
}


@pytest.mark.parametrize(("items", "stop"), ONE_BY_ONE.values(), ids=ONE_BY_ONE)
def test_independent_pods_are_each_a_job(items: list[Item], stop: Stop) -> None:
    cluster = Cluster()
    view = cluster.survey(items)
    pods = {it["metadata"]["uid"] for it in items if it["kind"] == "Pod"}
    assert {it.uid for it in view.jobs} == view.steering.keys() == pods
    for found in cluster.reader.latest.workloads.values():
        assert (found.steering.nodes, found.steering.waits_on, found.stop) == (1, "", stop)
        assert [(it.rank, it.rank_mark) for it in found.members] == [(0, ALONE)]
        assert found.steering.shares_node == (found.steering.gpus < 4)


def test_each_group_of_a_leader_worker_set_is_a_job() -> None:
    found = Cluster().workloads(leader_worker_set(3, replicas=2))
    assert {uid: it.steering.nodes for uid, it in found.items()} == {
        "LeaderWorkerSet/ns/w-0": 3,
        "LeaderWorkerSet/ns/w-1": 3,
    }


IN_ORDER = {"startupPolicy": {"startupPolicyOrder": "InOrder"}}


@pytest.mark.parametrize(
    "items",
    [
        stateful_set(4, IN_TWOS),
        leader_worker_set(4, startupPolicy="LeaderReady"),
        job_set({"head": (1, 1, WHOLE), "w": (1, 3, WHOLE)}, IN_ORDER),
    ],
)
def test_a_gang_that_starts_in_order_is_placed_whole_on_its_first_pod(items: list[Item]) -> None:
    found = Cluster().only(items[:2])
    assert (found.steering.nodes, found.steering.waits_on, found.starts_in_order) == (4, "", True)


def kueue_gated() -> list[Item]:
    return job(2, template(schedulingGates=[{"name": "kueue.x-k8s.io/admission"}]))


GATED = template(schedulingGates=[{"name": GATE}])
WAITS = {
    "it has 2 of its 4 GPU pods; missing: 2 and 3": job(4)[:3],
    "it has 1 of its 4 GPU pods; missing: 1, 2 and 3": stateful_set(
        4, IN_TWOS, podManagementPolicy="Parallel"
    )[:2],
    "it has 2 of its 3 GPU pods; missing: master 0": pytorch_job(2)[:-1],
    "it has 3 of its 4 GPU pods; missing: w 1-1": job_set({"w": (2, 2, WHOLE)})[:-1],
    "it has 3 of its 4 GPU pods": bare(3, {SIZE: "4"}),
    "it has 0 of its 2 GPU pods": job(2, GATED)[:1],
    "it has 3 GPU pods, but its size is 2": bare(3, {SIZE: "2"}),
    f"its size is unknown, as it does not say: set {SIZE} on its pods": bare(2, {}),
    f"its size is unknown, as we cannot read its JobSet: set {SIZE} on its pods": train_job()[2:],
    f"it has {SIZE}, but no label that names its pod group": bare(1, {SIZE: "2"}, {}),
    "its size is 145 GPU pods, and the cluster has 144 GPUs": bare(1, {SIZE: "145"}),
    "it is suspended": job(2, GATED, suspend=True)[:1],
    "Kueue has not admitted it": kueue_gated(),
    "its pods are held at the scheduling gate x/y": job(2, template(schedulingGates=[{"name": "x/y"}])),
    f"{SLICE} must be a whole number from 1 to 100,000, not 'two'": job(2, marked({SLICE: "two"})),
    f"{SIZE} must be a whole number from 1 to 100,000, not '999999999'": bare(1, {SIZE: "999999999"}),
    "rackconsole/movable must be true or false, not 'yes'": job(2, marked({"rackconsole/movable": "yes"})),
    f"{SLICE} is 4, which does not divide 6 nodes; these do: 1, 2, 3, 6": job(6, marked({SLICE: "4"})),
    f"{SLICE} is 20, but the largest rack has 18 nodes": job(20, marked({SLICE: "20"})),
    f"its pods disagree on {SLICE}": job_set({"a": (1, 2, IN_TWOS), "b": (1, 2, marked({SLICE: "1"}))}),
    "it asks for 20 nodes in one rack, but the largest has 18": job(20, kueue_slices(20)),
    "no GPU node meets its nodeSelector": job(2, template(nodeSelector={"row": "z"})),
    "no GPU node meets its request for cpu": job(2, template(cpu="129")),
    "no GPU node meets its request for GPUs": job(1, template(8)),
    "its pods' selectors and requests have no node in common": job_set(
        {row: (1, 1, template(nodeSelector={"row": row})) for row in "ab"}
    ),
}


@pytest.mark.parametrize(("reason", "items"), WAITS.items(), ids=WAITS)
def test_a_workload_that_cannot_start_says_why(reason: str, items: list[Item]) -> None:
    assert Cluster().only(items).steering.waits_on == reason


def test_a_pod_behind_anothers_gate_is_not_ready_for_a_node() -> None:
    assert not Cluster().only(kueue_gated()).steering.wanted_ranks


def test_options_come_from_the_pods_and_their_owner() -> None:
    marks = {"rackconsole/movable": "true", "rackconsole/preemptible": "false"}
    like = marked(marks, priority=1000, terminationGracePeriodSeconds=300, activeDeadlineSeconds=900)
    asked = Cluster().only(job(2, like, activeDeadlineSeconds=600)).steering
    assert (asked.movable, asked.preemptible, asked.priority) == (True, False, 1000)
    assert (asked.grace_s, asked.time_limit_s) == (300, 600)


def test_one_pod_cannot_offer_its_whole_gang_to_be_moved() -> None:
    willing = marked({"rackconsole/movable": "true"})
    assert not Cluster().only(job_set({"a": (1, 1, willing), "b": (1, 1, WHOLE)})).steering.movable


def test_finished_indexes_are_not_waited_for() -> None:
    made, *pods = job(4, status={"completedIndexes": "0-1", "failedIndexes": "3"})
    found = Cluster().only([made, pods[2]])
    assert (found.steering.nodes, found.steering.waits_on, found.finished_ranks) == (4, "", {0, 1, 3})


def test_a_newcomer_with_no_index_takes_the_rank_that_was_left() -> None:
    made, *pods = job(4, IN_TWOS, completionMode="NonIndexed")
    pinned = [running(it, f"a{rank}", rank) for it, rank in zip(pods[:3], (3, 0, 2), strict=True)]
    found = Cluster().only([made, *pinned, pods[3]])
    assert [it.name for it in found.members] == ["w-1", "w-3", "w-2", "w-0"]
    assert found.steering.wanted_ranks == {1}


def test_a_terminating_pod_keeps_its_rank_but_does_not_make_the_gang_whole() -> None:
    made, first, second = job(2)
    [leaving] = with_metadata([running(second, "a1", 1)], deletionTimestamp="2026-01-01T00:00:00Z")
    found = Cluster().only([made, running(first, "a0", 0), leaving])
    assert [(it.rank, it.is_terminating) for it in found.members] == [(0, False), (1, True)]
    assert found.steering.waits_on == "it has 1 of its 2 GPU pods; missing: 1"


def test_pods_without_gpus_are_released_and_are_no_part_of_the_gang() -> None:
    cluster = Cluster()
    cluster.survey(job_set({"run": (1, 1, NO_GPUS), "w": (1, 2, WHOLE)}))
    assert [it.name for it in cluster.reader.latest.to_release] == ["run-0-0"]


OURS = {"annotations": {SUSPENDED: "1"}}


@pytest.mark.parametrize(
    "items",
    [
        with_metadata(job(4, suspend=True), **OURS)[:1],
        with_metadata(pytorch_job(3, suspend=True), **OURS)[:1],
        job_set({"w": (2, 2, WHOLE)}, {"suspend": True}, **OURS)[:1],
        train_job({"suspend": True}, **OURS)[:2],
    ],
)
def test_a_workload_that_we_suspended_stays_steered_even_after_a_restart(items: list[Item]) -> None:
    cluster = Cluster()
    found = cluster.only(items)
    assert (found.steering.nodes, found.steering.waits_on, found.is_suspended_by_us) == (4, "", True)
    assert cluster.reader.latest.suspended_by_us == {found.uid: found.owner}


@pytest.mark.parametrize("items", [job(4), pytorch_job(3), leader_worker_set(4), stateful_set(4, IN_TWOS)])
def test_a_workload_stays_steered_between_its_pods(items: list[Item]) -> None:
    cluster = Cluster()
    assert not cluster.workloads(items[:1])
    uid = cluster.only(items).uid
    assert cluster.only(items[:1]).uid == uid
    restarted = Cluster()
    restarted.reader.known = {uid: []}
    assert restarted.only(items[:1]).steering.nodes == 4


def test_a_workload_whose_pods_run_without_us_is_let_go() -> None:
    cluster, (made, *pods) = Cluster(), job(2, GATED)
    cluster.survey([made, *pods])
    view = cluster.survey([made, *(running(it, f"a{at}") for at, it in enumerate(pods))])
    assert ([it.uid for it in view.jobs], view.steering) == (["Job-w"], {})


def test_an_unpinned_pod_of_a_steered_workload_still_uses_its_gpus() -> None:
    made, first, second = job(2)
    view = Cluster().survey([made, running(first, "a0", 0), running(second, "b7")])
    assert [it.seats for it in view.jobs if it.uid not in view.steering] == [(("b7", 4),)]
    assert view.steering["Job-w"].nodes == 2


def test_a_replacement_in_a_workload_that_we_never_placed_is_placed_alone() -> None:
    made, first, second = job(2)
    view = Cluster().survey([made, running(first, "a0"), second])
    assert {uid: (it.nodes, it.waits_on) for uid, it in view.steering.items()} == {"w-1": (1, "")}
    assert [it.seats for it in view.jobs if it.uid == "Job-w"] == [(("a0", 4),)]


@pytest.mark.parametrize(
    ("items", "condition", "outcome"),
    [
        (pytorch_job(1), "Succeeded", Outcome.SUCCEEDED),
        (job_set({"w": (1, 2, WHOLE)}), "Completed", Outcome.SUCCEEDED),
        (pytorch_job(1), "Failed", Outcome.FAILED),
    ],
)
def test_an_owner_says_how_its_workload_ended(items: list[Item], condition: str, outcome: Outcome) -> None:
    cluster, ended = (
        Cluster(),
        {**items[0], "status": {"conditions": [{"type": condition, "status": "True"}]}},
    )
    found = cluster.only([ended, *items[1:]])
    assert found.has_ended
    assert not cluster.survey([ended]).jobs
    assert cluster.reader.endings[found.uid].outcome is outcome


def test_a_malformed_owner_is_refused_in_the_way_that_a_mirror_skips() -> None:
    with pytest.raises(ValueError, match="not a valid JobSet"):
        read_controller("JobSet", owner("JobSet", {"replicatedJobs": [{"name": "w"}]}))


def test_pods_of_launches_that_the_database_does_not_know_are_observed_and_their_gpus_count():
    made, *pods = job(2)
    pinned, restored = [running(it, f"a{rank}", rank) for rank, it in enumerate(pods)], Cluster()
    assert restored.survey([made, *pinned]).steering.keys() == {"Job-w"}
    restored.reader.known = {"Job-w": [1, 2]}
    view = restored.survey([made, *pinned])
    assert (view.steering, [it.seats for it in view.jobs]) == ({}, [(("a0", 4), ("a1", 4))])
    view = restored.survey([made, pinned[0], pods[1]])
    assert [it.seats for it in view.jobs if it.uid not in view.steering] == [(("a0", 4),)]
    assert [it.wanted_ranks for it in view.steering.values()] == [{0}]
