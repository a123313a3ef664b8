"""Owners and their pods as each controller makes them, and a cluster that reads them for steering."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from apps.clusters.kubernetes.candidates import read_steerable_pod
from apps.clusters.kubernetes.controllers import KINDS, read_controller, read_steerable_job
from apps.clusters.kubernetes.dra import DraObjects, read_claim, read_slice
from apps.clusters.kubernetes.objects import read_node
from apps.clusters.kubernetes.reader import SteeringReader
from apps.clusters.kubernetes.steered import GATE, LAUNCH_ID, RANK, SteeredWorkload
from apps.clusters.kubernetes.view import summarise
from apps.clusters.view import ClusterView

Item = dict[str, Any]
POOL = "pool"
LAUNCH = 1790000000000000
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def node(
    name: str, rack: str, labels: Mapping[str, str] = {}, taints: Iterable[Item] = (), **offers: str
) -> Item:
    resources = {"cpu": "128", "memory": "900Gi", "nvidia.com/gpu": "4", **offers}
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": {"nvidia.com/gpu.clique": rack, **labels}},
        "spec": {"taints": [{"key": POOL, "effect": "NoSchedule"}, *taints]},
        "status": {"capacity": resources, "conditions": [{"type": "Ready", "status": "True"}]},
    }


RACKS = [node(f"{rack}{number}", rack, {"row": rack}) for rack in "ab" for number in range(18)]


def template(gpus: int = 4, marks: Mapping[str, str] = {}, cpu: str = "1", **spec: Any) -> Item:
    limits = {"cpu": cpu, **({"nvidia.com/gpu": str(gpus)} if gpus else {})}
    return {
        "metadata": {"annotations": dict(marks)},
        "spec": {"containers": [{"name": "main", "resources": {"limits": limits}}], **spec},
    }


def owner(kind: str, spec: Item, status: Item | None = None, name: str = "w", **metadata: Any) -> Item:
    own = {"name": name, "namespace": "ns", "uid": f"{kind}-{name}", "resourceVersion": "7", **metadata}
    return {"kind": kind, "metadata": own, "spec": spec, "status": status or {}}


def owned_by(kind: str, name: str = "w") -> list[Item]:
    return [{"kind": kind, "name": name, "uid": f"{kind}-{name}", "controller": True}]


def pod(name: str, like: Item, owners: Iterable[Item] = (), labels: Mapping[str, object] = {}) -> Item:
    """Return a pod that the admission policy has gated."""
    made = deepcopy(like)
    made["metadata"] |= {"name": name, "namespace": "ns", "uid": name, "ownerReferences": list(owners)}
    made["metadata"]["labels"] = {key: str(value) for key, value in labels.items()}
    made["spec"].setdefault("schedulingGates", []).append({"name": GATE})
    return {"kind": "Pod", **made, "status": {"phase": "Pending"}}


def running(item: Item, on: str, rank: object = None) -> Item:
    """Return the pod as it runs: pinned by us if it has a rank, and else let go."""
    item = deepcopy(item)
    item["spec"] |= {"schedulingGates": [], "nodeName": on}
    item["status"] = {"phase": "Running"}
    if rank is not None:
        item["metadata"]["annotations"] |= {LAUNCH_ID: str(LAUNCH), RANK: str(rank)}
        affinity = item["spec"].setdefault("affinity", {}).setdefault("nodeAffinity", {})
        for term in affinity.setdefault(REQUIRED, {"nodeSelectorTerms": [{}]})["nodeSelectorTerms"]:
            term.setdefault("matchFields", []).append(
                {"key": "metadata.name", "operator": "In", "values": [on]}
            )
    return item


def job_spec(size: int, like: Item, **spec: Any) -> Item:
    return {"parallelism": size, "completions": size, "completionMode": "Indexed", "template": like, **spec}


def job(size: int, like: Item | None = None, status: Item | None = None, **spec: Any) -> list[Item]:
    """Return a Job, and then its pods."""
    like = like or template()
    made = owner("Job", job_spec(size, like, **spec), status)
    pods = []
    for index in range(size):
        labels: Item = {"batch.kubernetes.io/job-name": "w"}
        if made["spec"]["completionMode"] == "Indexed":
            labels["batch.kubernetes.io/job-completion-index"] = index
        pods.append(pod(f"w-{index}", like, owned_by("Job"), labels))
    return [made, *pods]


def job_set(
    roles: Mapping[str, tuple[int, int, Item]], spec: Item | None = None, **metadata: Any
) -> list[Item]:
    """Return a JobSet, and then its pods. Each role has so many Jobs of so many pods."""
    declared, pods, total = [], [], 0
    for role, (jobs, size, like) in roles.items():
        declared.append({"name": role, "replicas": jobs, "template": {"spec": job_spec(size, like)}})
        for replica in range(jobs):
            marks = {"jobset-name": "w", "jobset-uid": "JobSet-w", "replicatedjob-name": role}
            marks |= {"job-index": str(replica), "job-global-index": str(total)}
            labels = {f"jobset.sigs.k8s.io/{key}": it for key, it in marks.items()}
            labels |= metadata.get("annotations", {})
            total += 1
            for index in range(size):
                own = labels | {"batch.kubernetes.io/job-completion-index": str(index)}
                pods.append(pod(f"{role}-{replica}-{index}", like, owned_by("Job", f"{role}-{replica}"), own))
    return [owner("JobSet", {"replicatedJobs": declared, **(spec or {})}, **metadata), *pods]


def stateful_set(size: int, like: Item, **spec: Any) -> list[Item]:
    start = spec.get("ordinals", {}).get("start", 0)
    pods = [
        pod(f"w-{index}", like, owned_by("StatefulSet"), {"apps.kubernetes.io/pod-index": index})
        for index in range(start, start + size)
    ]
    return [owner("StatefulSet", {"replicas": size, "template": like, **spec}), *pods]


def leader_worker_set(size: int, leader: Item | None = None, subgroup: int = 0, **spec: Any) -> list[Item]:
    group: Item = {"size": size, "workerTemplate": template(), "leaderTemplate": leader}
    group["subGroupPolicy"] = {"subGroupSize": subgroup} if subgroup else None
    pods = []
    for number in range(spec.get("replicas", 1)):
        for index in range(size):
            marks = {"name": "w", "size": size, "group-index": number, "worker-index": index}
            marks |= {"subgroup-size": subgroup, "subgroup-index": index // subgroup} if subgroup else {}
            labels = {f"leaderworkerset.sigs.k8s.io/{key}": it for key, it in marks.items()}
            like = leader if leader and not index else template()
            parent = owned_by("StatefulSet", f"w-{number}" if index else "w")
            pods.append(pod(f"w-{number}-{index}", like, parent, labels))
    return [owner("LeaderWorkerSet", {"leaderWorkerTemplate": group, **spec}), *pods]


def pytorch_job(workers: int, **run_policy: Any) -> list[Item]:
    sizes, pods = {"Worker": workers, "Master": 1}, []
    for role, size in sizes.items():
        for index in range(size):
            marks = {"job-name": "w", "replica-type": role.lower(), "replica-index": index}
            labels = {f"training.kubeflow.org/{key}": it for key, it in marks.items()}
            pods.append(pod(f"{role.lower()}-{index}", template(), owned_by("PyTorchJob"), labels))
    roles = {role: {"replicas": size, "template": template()} for role, size in sizes.items()}
    return [owner("PyTorchJob", {"pytorchReplicaSpecs": roles, "runPolicy": run_policy}), *pods]


class Cluster:
    def __init__(self, nodes: Iterable[Item] = RACKS) -> None:
        self.nodes, self.reader = [read_node(it) for it in nodes], SteeringReader()
        self.reader.known = {"": [LAUNCH]}

    def survey(self, items: Iterable[Item]) -> ClusterView:
        by_kind: dict[str, list[Item]] = {}
        for item in items:
            by_kind.setdefault(item["kind"], []).append(item)
        pods = list(filter(None, map(read_steerable_pod, by_kind.get("Pod", ()))))
        jobs = list(filter(None, map(read_steerable_job, by_kind.get("Job", ()))))
        others = (it for kind in KINDS.keys() - {"Job"} for it in by_kind.get(kind, ()))
        self.reader.controllers = [read_controller(it["kind"], it) for it in others]
        claims, templates = (
            {("ns", it["metadata"]["name"]): read_claim(it) for it in by_kind.get(kind, ())}
            for kind in ("ResourceClaim", "ResourceClaimTemplate")
        )
        dra = DraObjects(
            list(filter(None, map(read_slice, by_kind.get("ResourceSlice", ())))), claims, templates
        )
        view = summarise(self.nodes, pods, jobs, dra=dra, rack_label="", pool=POOL, reader=self.reader)
        assert view.steering.keys() <= {it.uid for it in view.jobs}
        return view

    def workloads(self, items: Iterable[Item]) -> Mapping[str, SteeredWorkload]:
        self.survey(items)
        return self.reader.latest.workloads

    def only(self, items: Iterable[Item]) -> SteeredWorkload:
        [workload] = self.workloads(items).values()
        return workload
