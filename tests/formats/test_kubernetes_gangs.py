"""Which workloads count as split, and what is said of each. Every test has racks `a` and `b` of 8 nodes."""

import json

import pytest

from apps.clusters.kubernetes.endings import Departures
from apps.clusters.kubernetes.objects import read_pod
from apps.clusters.kubernetes.view import view_of
from apps.engine.others import OtherJob
from rackconsole.cli.inspect_report import report_on
from tests.formats.test_kubernetes import CLIQUE, node, pod

NODES = [node(f"{rack}{tray}", {CLIQUE: rack}) for rack in "ab" for tray in range(1, 9)]
ZONE = "topology.kubernetes.io/zone"
KUEUE, LWS, JOB_SET = "kueue.x-k8s.io/podset", "leaderworkerset.sigs.k8s.io", "jobset.sigs.k8s.io"
INDEX = "batch.kubernetes.io/job-completion-index"
WHOLE, SPLIT, GUESSED = "whole", "split", "probably split"


def gang(places, marks=(), *, owner="Job/x", each=lambda rank: {INDEX: str(rank)}, gpus=4, spec=()):
    """A pod on each of the nodes named. `-` is a pod that is pending, and `.` a rank that has none."""
    pods = [
        pod(f"x-{rank}", on.strip("-"), gpus=gpus, owner=owner, labels=each(rank), annotations=dict(marks))
        for rank, on in enumerate(places.split())
        if on != "."
    ]
    return [it | {"spec": it["spec"] | dict(spec)} for it in pods]


def layers(*pairs):
    given = [
        {"topology": level, "sizes" if isinstance(size, list) else "size": size} for level, size in pairs
    ]
    return {f"{KUEUE}-slice-required-topology-constraints": json.dumps(given)}


def job_set(rank):
    return {f"{JOB_SET}/jobset-name": "x", f"{JOB_SET}/job-index": str(rank // 2), INDEX: str(rank % 2)}


def leader_worker(rank):
    return {f"{LWS}/name": "x", f"{LWS}/worker-index": str(rank)}


def pytorch(rank):
    role, index = ("worker", rank - 1) if rank else ("master", 0)
    marks = {"job-name": "x", "replica-type": role, "replica-index": str(index)}
    return {f"training.kubeflow.org/{key}": value for key, value in marks.items()}


def volcano(rank):
    return {"volcano.sh/job-name": "x", "volcano.sh/partition-id": str(rank // 2)}


def grove(rank):
    group = "grove.io/podcliquescalinggroup"
    return {"grove.io/podgang": "x", group: "decode", f"{group}-replica-index": str(rank // 2)}


def verdict(objects):
    split = report_on(view_of([*NODES, *objects]), None, [])["split"]
    return WHOLE if not split else GUESSED if split[0]["locality_is_guessed"] else SPLIT


def batch_job(spec=(), status=(), **metadata):
    template = {"spec": {"containers": pod("")["spec"]["containers"]}}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "x", "namespace": "ml", **metadata},
        "spec": {"parallelism": 2, "template": template, **dict(spec)},
        "status": dict(status),
    }


def only_job(objects):
    [job] = view_of([*NODES, *objects]).jobs
    return job


KAI_SEGMENTS = {
    "kai.scheduler/segment-size": "2",
    "kai.scheduler/segment-topology-required-placement": CLIQUE,
}
SUBGROUPS = {f"{LWS}/subgroup-exclusive-topology": CLIQUE, f"{LWS}/subgroup-size": "2"}


@pytest.mark.parametrize(
    ("marks", "each", "otherwise"),
    [
        ({"rackconsole/slice-nodes": "2"}, None, SPLIT),
        ({f"{KUEUE}-slice-required-topology": CLIQUE, f"{KUEUE}-slice-size": "2"}, None, SPLIT),
        ({f"{KUEUE}-slice-required-topology": "example.com/rack", f"{KUEUE}-slice-size": "2"}, None, GUESSED),
        ({f"{KUEUE}-required-topology": ZONE} | layers((ZONE, 4), (CLIQUE, "2")), None, SPLIT),
        ({f"{KUEUE}-slice-required-topology": CLIQUE}, job_set, SPLIT),
        ({f"alpha.{JOB_SET}/exclusive-topology": CLIQUE}, job_set, SPLIT),
        ({"rackconsole/slice-nodes": "2"}, pytorch, SPLIT),
        (KAI_SEGMENTS, None, SPLIT),
        (SUBGROUPS | {f"{LWS}/size": "4"}, leader_worker, SPLIT),
        ({}, volcano, GUESSED),
        ({}, grove, GUESSED),
    ],
)
def test_slices_of_two(marks, each, otherwise):
    options = {"each": each} if each else {}
    assert verdict(gang("a1 a2 b1 b2", marks, **options)) == WHOLE
    assert verdict(gang("a1 b1 a2 b2", marks, **options)) == otherwise
    assert only_job(gang("- - - -", marks, **options)).slice_nodes == 2


@pytest.mark.parametrize(
    "key",
    [
        f"{KUEUE}-required-topology",
        f"{KUEUE}-preferred-topology",
        "kai.scheduler/topology-required-placement",
        "kai.scheduler/topology-preferred-placement",
        f"alpha.{JOB_SET}/exclusive-topology",
        f"{LWS}/exclusive-topology",
    ],
)
def test_only_a_mark_that_names_the_rack_can_be_split_by_racks(key):
    levels = CLIQUE, ZONE, "network.topology.nvidia.com/spine"
    assert [verdict(gang("a1 b1", {key: level})) for level in levels] == [SPLIT, WHOLE, WHOLE]


TORCHRUN = {"containers": [pod("")["spec"]["containers"][0] | {"args": ["torchrun --node_rank=$RANK"]}]}
AFFINITY = {"preferredDuringSchedulingIgnoredDuringExecution": [{"podAffinityTerm": {"topologyKey": CLIQUE}}]}
CHANNEL = {"resourceClaims": [{"name": "link", "resourceClaimTemplateName": "link"}]}
CHANNEL_TEMPLATE = {
    "kind": "ResourceClaimTemplate",
    "metadata": {"name": "link", "namespace": "ml"},
    "spec": {
        "spec": {
            "devices": {
                "requests": [{"name": "c", "deviceClassName": "compute-domain-default-channel.nvidia.com"}]
            }
        }
    },
}
NINE = "a1 a2 a3 a4 a5 b1 b2 b3 b4"
TRAIN_JOB = batch_job(
    {"template": {"metadata": {"labels": job_set(0)}, "spec": pod("")["spec"]}},
    labels={"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"},
)
CASES = {
    "a JobSet of small pods": (gang("a1 b1", each=job_set, gpus=1), WHOLE),
    "a TrainJob, which marks only its Jobs": ([*gang("a1 b1", each=job_set, gpus=1), TRAIN_JOB], SPLIT),
    "a sweep of small pods": (gang("a1 b1", gpus=1), WHOLE),
    "a Job with no indexes": (gang("a1 b1", each=lambda _: {"batch.kubernetes.io/job-name": "x"}), WHOLE),
    "a Job with more tasks than pods": ([*gang("a1 b1"), batch_job({"completions": 50})], WHOLE),
    "an Indexed Job of whole nodes": (gang("a1 b1"), GUESSED),
    "workflow steps": (gang("a1 b1", owner="Workflow/x"), WHOLE),
    "replicas": (gang("a1 b1", owner="StatefulSet/x"), WHOLE),
    "replicas that run torchrun": (gang("a1 b1", owner="StatefulSet/x", spec=TORCHRUN), GUESSED),
    "a pod group": (gang("a1 b1", {"scheduling.x-k8s.io/pod-group": "x"}, owner=None), GUESSED),
    "a training operator": (gang("a1 b1", each=pytorch, gpus=1), SPLIT),
    "one that asks for a zone": (gang("a1 b1", {f"{KUEUE}-required-topology": ZONE}, each=pytorch), WHOLE),
    "a ComputeDomain": ([*gang("a1 b1", gpus=1, spec=CHANNEL), CHANNEL_TEMPLATE], SPLIT),
    "pod affinity": (gang("a1 b1", gpus=1, spec={"affinity": {"podAffinity": AFFINITY}}), SPLIT),
    "a wish that no rack could meet": (gang(NINE, {f"{KUEUE}-preferred-topology": CLIQUE}), WHOLE),
    "Volcano's first tier": (gang("a1 b1", {"volcano.sh/network-topology-highest-tier": "1"}), GUESSED),
    "Volcano's second tier": (gang("a1 b1", {"volcano.sh/network-topology-highest-tier": "2"}), WHOLE),
    "unequal slices": (gang("a1 a2 a3 b1 b2", layers((CLIQUE, [3, 2]))), WHOLE),
    "unequal slices, broken": (gang("a1 a2 b3 b1 b2", layers((CLIQUE, [3, 2]))), SPLIT),
    "a short last slice": (gang("a1 a2 b1", layers((CLIQUE, 2))), WHOLE),
    "a rank is missing": (gang("a1 . b1 b2 a2 a3", layers((CLIQUE, 2))), WHOLE),
    "pods share nodes": (gang("a1 a1 a2 a2 b1 b1 b2 b2", layers((CLIQUE, 4)), gpus=2), WHOLE),
    "our size counts nodes": (gang("a1 a1 b1 b1", {"rackconsole/slice-nodes": "2"}, gpus=2), SPLIT),
    "a rack for each role": (gang("a1 b1 b2", {f"{KUEUE}-required-topology": CLIQUE}, each=pytorch), WHOLE),
    "one rack for both roles": (
        gang("a1 b1 b2", {f"{KUEUE}-required-topology": CLIQUE, f"{KUEUE}-group-name": "g"}, each=pytorch),
        SPLIT,
    ),
    "an extra leader": (gang("a1 a2 a3 b1 b2", SUBGROUPS | {f"{LWS}/size": "5"}, each=leader_worker), WHOLE),
    "marks that cannot be read": (
        gang("a1 b1", dict.fromkeys([*layers(), "rackconsole/slice-nodes"], "[{"), gpus=1),
        WHOLE,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_is_split(case):
    objects, expected = CASES[case]
    assert verdict(objects) == expected


def test_a_job_of_unequal_slices_is_stored_whole():
    job = only_job(gang("a1 a2 a3 b1 b2", layers((CLIQUE, [3, 2]))))
    assert (job.slice_nodes, job.together) == (1, (("a1", "a2", "a3"), ("b1", "b2")))
    assert ascii(OtherJob.from_data(json.loads(json.dumps(job.as_data())))) == ascii(job)


def test_small_pending_pods_need_only_the_nodes_that_they_fill():
    assert only_job(gang("- - - - - - - -", each=pytorch, gpus=1)).nodes == 2


def test_a_job_set_is_the_same_job_after_a_restart_and_another_when_made_again():
    def about(uid, restarts):
        marks = {f"{JOB_SET}/jobset-uid": uid, f"{JOB_SET}/restart-attempt": restarts}
        return only_job(gang("a1 a2", marks, each=job_set, owner=f"Job/x-{restarts}")).about

    found = [about("u1", "0"), about("u1", "1"), about("u2", "0")]
    assert [(it.uid, it.restarts) for it in found] == [("u1", 0), ("u1", 1), ("u2", 0)]
    assert (found[0].kind, found[0].external_name, found[0].team) == ("JobSet", "ml/x", "ml")


def test_a_group_that_a_scheduler_made_for_a_sweep_is_no_gang():
    pods = gang("a1 b1", {"scheduling.k8s.io/group-name": "podgroup-u1"}, gpus=1)
    for each in pods:
        each["metadata"]["ownerReferences"][0]["uid"] = "u1"
    assert (verdict(pods), only_job(pods).uid) == (WHOLE, "u1")


def test_workloads_of_one_name_stay_apart():
    pods = [pod("p", owner="Job/x"), pod("q", "a2", owner="StatefulSet/x")]
    assert len({job.name for job in view_of(pods).jobs}) == 2


@pytest.mark.parametrize(
    ("objects", "waits_on"),
    [
        (gang("- -"), ""),
        (gang("- -", spec={"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}), "Kueue has not"),
        (
            gang("- -", spec={"schedulingGates": [{"name": "a.b/c"}]}),
            "its pods are held at the scheduling gate",
        ),
        ([batch_job({"suspend": True})], "it is suspended"),
        ([batch_job({"suspend": True}, labels={"kueue.x-k8s.io/queue-name": "q"})], "Kueue has not"),
        ([batch_job()], "its Job has no pods"),
    ],
)
def test_what_a_job_waits_on(objects, waits_on):
    job = only_job(objects)
    assert (job.nodes, job.gpus, bool(job.about.waits_on)) == (2, 8, bool(waits_on))
    assert job.about.waits_on.startswith(waits_on)


def test_a_job_asks_for_the_gpu_type_that_its_selector_names():
    pods = gang("- -", spec={"nodeSelector": {"nvidia.com/gpu.product": "NVIDIA-GB300"}})
    assert (only_job(pods).about.gpu_type, only_job(gang("- -")).about.gpu_type) == ("GB300", "")


def test_finished_jobs_and_volcanos_are_not_waiting():
    done = batch_job(status={"conditions": [{"type": "Complete", "status": "True"}]})
    volcanos = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "v"}}
    assert view_of([done, volcanos]).jobs == ()


@pytest.mark.parametrize(
    ("owner", "lives", "outcome"),
    [
        ("Job/x", [(0, 9, "Succeeded"), (0, 5, "Failed")], "failed"),
        ("Job/x", [(0, 5, "Failed"), (15, 60, "Succeeded")], "succeeded"),
        ("Job/x", [(0, 9, "Succeeded"), (0, 9, "deleted")], "cancelled"),
        ("MPIJob/x", [(0, 9, "deleted")], None),
    ],
)
def test_without_its_job_a_workload_ends_as_its_last_pods_did(time_machine, owner, lives, outcome):
    departures = Departures()
    for created_s, ended_s, phase in lives:
        last = pod("p", owner=owner, creationTimestamp=f"1970-01-01T00:00:{created_s:02}Z")
        time_machine.move_to(ended_s, tick=False)
        departures.pod_left(read_pod(last), last | {"status": {"phase": phase.replace("deleted", "Running")}})
    assert [it.outcome for it in departures.endings([], but=()).values()] == ([outcome] if outcome else [])
