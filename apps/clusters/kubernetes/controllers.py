"""What each kind of owner declares: its pods in rank order, how it is suspended, and whether it has ended."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

from apps.clusters.kubernetes.batch import BatchJob, ending_of, read_job
from apps.clusters.kubernetes.candidates import Candidate, is_under_kueue, read_candidate
from apps.clusters.kubernetes.marks import JOB_SET, KUBEFLOW, LEADER_WORKER_SET, Marks, number
from apps.clusters.kubernetes.objects import Object
from apps.clusters.kubernetes.options import MAX_PODS
from apps.clusters.kubernetes.steered import SUSPENDED, TopOwner
from apps.clusters.kubernetes.workloads import COMPLETION_INDEX, JOB_NAME, Owner, owner_of
from apps.clusters.view import Ending

MAX_TEMPLATES = 10_000
"""Bounds the work that one owner with an absurd count of Jobs or groups can cause."""


class PodSet(NamedTuple):
    """Pods that are alike but for their indexes, which count up from that of `pod`."""

    pod: Candidate
    size: int
    is_a_queue: bool = False
    """It has more to run than it runs at once."""
    comes_late: bool = False
    """Its pods are made only once an earlier one runs."""
    finished_indexes: frozenset[int] = frozenset()
    finished: int = 0
    """How many will not come again, where they have no indexes."""


@dataclass(frozen=True, slots=True)
class Controller:
    owner: TopOwner
    parent: Owner
    sets: tuple[PodSet, ...]
    is_suspended: bool
    has_our_mark: bool
    is_under_kueue: bool
    time_limit_s: int
    ending: Ending | None


@dataclass(frozen=True, slots=True)
class SteerableJob(BatchJob):
    controller: Controller


class Kind(NamedTuple):
    api_version: str
    plural: str
    sets: Callable[[Object], Iterable[PodSet | None]]
    suspend_field: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        return f"/apis/{self.api_version}/{self.plural}"


def read_steerable_job(item: Object) -> SteerableJob | None:
    if not (job := read_job(item)):
        return None
    known = {field.name: getattr(job, field.name) for field in fields(job)}
    return SteerableJob(**known, controller=read_controller("Job", item))


def read_controller(kind: str, item: Object) -> Controller:
    """Read an owner of one of the `KINDS`. Raises `ValueError` if it is not shaped like one."""
    try:
        return _controller(kind, item)
    except (AttributeError, KeyError, TypeError) as error:  # A CRD's schema may let anything in.
        raise ValueError(f"it is not a valid {kind}: {error!r}") from None


def _controller(kind: str, item: Object) -> Controller:
    metadata, (api_version, plural, sets_of, suspend_field) = item["metadata"], KINDS[kind]
    namespace, name = metadata["namespace"], metadata["name"]
    policy = item["spec"].get("runPolicy") or item["spec"]
    ending = ending_of(kind, metadata, item.get("status") or {})
    path = f"/apis/{api_version}/namespaces/{namespace}/{plural}/{name}"
    version = metadata.get("resourceVersion", "")
    return Controller(
        owner=TopOwner(api_version, kind, namespace, name, metadata["uid"], version, path, suspend_field),
        parent=owner_of(metadata),
        sets=tuple(it for it in sets_of(item) if it and it.size),
        is_suspended=policy.get("suspend") is True,
        has_our_mark=SUSPENDED in (metadata.get("annotations") or {}),
        is_under_kueue=is_under_kueue(metadata),
        time_limit_s=number(policy.get("activeDeadlineSeconds")),
        ending=ending,
    )


def _job(item: Object) -> Iterator[PodSet | None]:
    spec, status = item["spec"], item.get("status") or {}
    if not (found := _set_of_job(item, "Job", spec, {JOB_NAME: item["metadata"]["name"]})):
        return
    if found.is_a_queue:
        yield found
    elif spec.get("completionMode") == "Indexed":
        ranges = ",".join(status.get(key) or "" for key in ("completedIndexes", "failedIndexes"))
        yield found._replace(finished_indexes=frozenset(_indexes(ranges)))
    else:
        done = number(status.get("succeeded"))
        # With no count of completions, the first pod to succeed ends the making of new ones.
        yield found._replace(finished=found.size if done and spec.get("completions") is None else done)


def _job_set(item: Object) -> Iterator[PodSet | None]:
    metadata, spec = item["metadata"], item["spec"]
    is_in_order = (spec.get("startupPolicy") or {}).get("startupPolicyOrder") == "InOrder"
    with_gpus, total = set[str](), 0
    for role in spec.get("replicatedJobs") or ():
        job = role["template"]
        awaited = {it["name"] for it in role.get("dependsOn") or ()}
        comes_late = bool(with_gpus) and (is_in_order or bool(awaited))
        for replica in range(min(number(role.get("replicas", 1)), MAX_TEMPLATES - total)):
            marks = {
                **_starting_with("alpha.jobset.", metadata, job.get("metadata") or {}),
                f"{JOB_SET}/jobset-name": metadata["name"],
                f"{JOB_SET}/jobset-uid": metadata["uid"],
                f"{JOB_SET}/replicatedjob-name": role["name"],
                f"{JOB_SET}/job-index": str(replica),
                f"{JOB_SET}/job-global-index": str(total),
            }
            total += 1
            if found := _set_of_job(item, "Job", job["spec"], marks):
                with_gpus.add(role["name"])
                yield found._replace(comes_late=comes_late)


def _stateful_set(item: Object) -> Iterator[PodSet | None]:
    spec = item["spec"]
    start, size = number((spec.get("ordinals") or {}).get("start")), number(spec.get("replicas", 1))
    is_in_order = spec.get("podManagementPolicy") != "Parallel"
    for index, pods, comes_late in (start, min(size, 1), False), (start + 1, max(size - 1, 0), is_in_order):
        marks = {"apps.kubernetes.io/pod-index": str(index)}
        yield _set(item, "StatefulSet", spec["template"], marks, pods, comes_late=comes_late)


def _leader_worker_set(item: Object) -> Iterator[PodSet | None]:
    metadata, spec = item["metadata"], item["spec"]
    group = spec["leaderWorkerTemplate"]
    size, subgroups = max(1, number(group.get("size", 1))), group.get("subGroupPolicy") or {}
    shared = {
        **_starting_with(f"{LEADER_WORKER_SET}/", metadata),
        f"{LEADER_WORKER_SET}/name": metadata["name"],
        f"{LEADER_WORKER_SET}/size": str(size),
        f"{LEADER_WORKER_SET}/subgroup-size": str(subgroups.get("subGroupSize") or ""),
        f"{LEADER_WORKER_SET}/subgroup-policy-type": subgroups.get("subGroupPolicyType") or "",
    }
    # With an exclusive topology, the workers are made only once the leader has a node.
    awaits_leader = spec.get("startupPolicy") == "LeaderReady" or (
        f"{LEADER_WORKER_SET}/exclusive-topology" in shared
    )

    def set_at(group_index: int, index: int, *, comes_late: bool = False) -> PodSet | None:
        template = (index == 0 and group.get("leaderTemplate")) or group["workerTemplate"]
        place = {"group-index": group_index, "worker-index": index}
        marks = shared | {f"{LEADER_WORKER_SET}/{key}": str(value) for key, value in place.items()}
        return _set(item, "StatefulSet", template, marks, 1, comes_late=comes_late)

    for group_index in range(min(number(spec.get("replicas", 1)), MAX_TEMPLATES // size)):
        yield (leader := set_at(group_index, 0))
        for index in range(1, size):
            yield set_at(group_index, index, comes_late=awaits_leader and bool(leader))


def _pytorch_job(item: Object) -> Iterator[PodSet | None]:
    roles = item["spec"]["pytorchReplicaSpecs"]
    for name in sorted(roles, key=str.lower):  # Master, then Worker.
        marks = {
            f"{KUBEFLOW}/job-name": item["metadata"]["name"],
            f"{KUBEFLOW}/replica-type": name,
            f"{KUBEFLOW}/replica-index": "0",
        }
        yield _set(item, "PyTorchJob", roles[name]["template"], marks, number(roles[name].get("replicas", 1)))


def _set_of_job(item: Object, kind: str, spec: Object, marks: Marks) -> PodSet | None:
    parallelism, completions = number(spec.get("parallelism", 1)), number(spec.get("completions"))
    if spec.get("completionMode") == "Indexed":
        marks = {**marks, COMPLETION_INDEX: "0"}
    found = _set(item, kind, spec["template"], marks, min(parallelism, completions or parallelism))
    return found._replace(is_a_queue=completions > parallelism) if found else None


def _set(
    item: Object, kind: str, template: Object, marks: Marks, size: int, *, comes_late: bool = False
) -> PodSet | None:
    """Return a template's pods as their controller would mark them, or None if they ask for no GPUs."""
    metadata, given = item["metadata"], template.get("metadata") or {}
    own = {key: metadata.get(key) for key in ("name", "namespace", "creationTimestamp")}
    own["labels"] = {**(given.get("labels") or {}), **marks}
    own["ownerReferences"] = [{"kind": kind, "name": metadata["name"], "uid": metadata["uid"]}]
    pod = read_candidate({"metadata": {**given, **own}, "spec": template.get("spec")})
    if not (pod and pod.gang):
        return None
    return PodSet(replace(pod, node=""), min(size, MAX_PODS), comes_late=comes_late)


def _starting_with(prefix: str, *metadata: Object) -> dict[str, str]:
    annotations = (pair for each in metadata for pair in (each.get("annotations") or {}).items())
    return {key: value for key, value in annotations if key.startswith(prefix)}


def _indexes(ranges: str) -> Iterator[int]:
    """Yield the numbers in the likes of `1,3-5`."""
    for part in filter(None, ranges.split(",")):
        first, _, last = part.partition("-")
        yield from range(int(first), min(int(last or first), MAX_PODS) + 1)


KINDS: Mapping[str, Kind] = {
    "Job": Kind("batch/v1", "jobs", _job, ("spec", "suspend")),
    "StatefulSet": Kind("apps/v1", "statefulsets", _stateful_set),
    "JobSet": Kind("jobset.x-k8s.io/v1alpha2", "jobsets", _job_set, ("spec", "suspend")),
    "LeaderWorkerSet": Kind("leaderworkerset.x-k8s.io/v1", "leaderworkersets", _leader_worker_set),
    "PyTorchJob": Kind("kubeflow.org/v1", "pytorchjobs", _pytorch_job, ("spec", "runPolicy", "suspend")),
    # It runs as a JobSet, which declares its pods.
    "TrainJob": Kind("trainer.kubeflow.org/v1alpha1", "trainjobs", lambda _: (), ("spec", "suspend")),
}
