"""Which workload a pod belongs to, and its place there. Each kind has one reader."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple

from apps.clusters.kubernetes.marks import (
    GROVE,
    JOB_SET,
    KUBEFLOW,
    KUEUE,
    LEADER_WORKER_SET,
    SIZE,
    VOLCANO,
    Marks,
    first,
    number,
)

COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
JOB_NAME = "batch.kubernetes.io/job-name"
TRAIN_JOB_STEP = "trainer.kubeflow.org/trainjob-ancestor-step"
_POD_GROUPS = (
    f"{KUEUE}/pod-group-name",
    "scheduling.x-k8s.io/pod-group",
    "pod-group.scheduling.sigs.k8s.io",
    "scheduling.k8s.io/group-name",  # Volcano
    "pod-group-name",  # KAI
)
_INDEXES = (f"{KUEUE}/pod-group-pod-index", COMPLETION_INDEX, "apps.kubernetes.io/pod-index")
_SIZES = (SIZE, f"{KUEUE}/pod-group-total-count")
_LEADING_ROLES = {"master", "chief", "launcher", "leader"}
_KINDS_OF_REPLICAS = {"ReplicaSet": "Deployment", "ReplicationController": "", "DaemonSet": "", "Node": "Pod"}


class Coupling(Enum):
    """How much a kind of workload says about whether its pods work as one."""

    INDEPENDENT = auto()
    UNRANKED = auto()
    """Replicas or tasks, unless they are told where to meet."""
    RANKED = auto()
    """A gang, or a sweep that numbers its trials."""
    GANG = auto()
    """They start together. That they need NVLink is a guess."""
    ONE_MODEL = auto()


class Owner(NamedTuple):
    kind: str = ""
    name: str = ""
    uid: str = ""


@dataclass(frozen=True, slots=True)
class Member:
    """What a pod says of its workload, and of its own place in it."""

    kind: str
    name: str
    uid: str
    """The top workload's. Empty where the pod does not carry it."""
    coupling: Coupling
    role: str = ""
    replica: int = 0
    """Which of its role's Jobs it is in, in a JobSet."""
    index: int | None = None
    """Counts from 0 within its role and replica."""
    role_order: int = 0
    size: int = 0
    """The pods in the whole gang, or 0 if the pod does not say."""
    restarts: int = 0


def owner_of(metadata: Mapping[str, Any]) -> Owner:
    owners = metadata.get("ownerReferences") or [{}]
    owner = next((each for each in owners if each.get("controller")), owners[0])
    return Owner(*(str(owner.get(key) or "") for key in Owner._fields))


def member_of(marks: Marks, owner: Owner, pod: Owner) -> Member:
    # Operators come before schedulers' groups, whose names are often generated.
    readers = (_leader_worker_set, _replica, _job_set, _kubeflow, _volcano_job, _grove, _pod_group, _owned)
    found = (member for read in readers if (member := read(marks, owner, pod)))
    member = next(found, Member("Pod", pod.name, pod.uid, Coupling.INDEPENDENT))
    return member if member.size else replace(member, size=number(first(marks, *_SIZES)))


def ranks_of(members: Sequence[Member]) -> list[int]:
    """Return each one's rank. A missing pod leaves a gap, and pods with no index keep the order given."""
    roles = defaultdict(list)
    for position, member in enumerate(members):
        roles[member.role not in _LEADING_ROLES, member.role_order, member.role].append(position)
    ranks, start = [0] * len(members), 0
    for _, positions in sorted(roles.items()):
        indexes, seen = [], Counter[int]()
        for member in (members[position] for position in positions):
            indexes.append(seen[member.replica] if member.index is None else member.index)
            seen[member.replica] += 1
        width = max(indexes) + 1
        for position, index in zip(positions, indexes, strict=True):
            ranks[position] = start + members[position].replica * width + index
        start = max(ranks[position] for position in positions) + 1
    return ranks


def _leader_worker_set(marks: Marks, owner: Owner, pod: Owner) -> Member | None:
    """Read a LeaderWorkerSet's pod. Each group serves a copy of the model, and is a job of its own."""
    if not (name := marks.get(f"{LEADER_WORKER_SET}/name")):
        return None
    index = _index(marks, f"{LEADER_WORKER_SET}/worker-index")
    return Member(
        "LeaderWorkerSet",
        f"{name}-{marks.get(f'{LEADER_WORKER_SET}/group-index', 0)}",
        "",
        Coupling.ONE_MODEL,
        role="leader" if index == 0 else "worker",
        index=index - 1 if index else index,
        size=number(marks.get(f"{LEADER_WORKER_SET}/size")),
    )


def _replica(marks: Marks, owner: Owner, pod: Owner) -> Member | None:
    """Read a replica as a job of its own, though Volcano gives all of a Deployment's pods one group."""
    if owner.kind not in _KINDS_OF_REPLICAS:
        return None
    return Member(_KINDS_OF_REPLICAS[owner.kind] or owner.kind, pod.name, pod.uid, Coupling.INDEPENDENT)


def _job_set(marks: Marks, owner: Owner, pod: Owner) -> Member | None:
    """Read a JobSet's pod. A TrainJob runs as a JobSet too, and only its Jobs carry its mark."""
    if not (name := marks.get(f"{JOB_SET}/jobset-name")):
        return None
    is_train_job = TRAIN_JOB_STEP in marks
    replica = number(marks.get(f"{JOB_SET}/job-index"))
    return Member(
        "JobSet",
        name,
        marks.get(f"{JOB_SET}/jobset-uid", ""),
        Coupling.ONE_MODEL if is_train_job else Coupling.RANKED,
        role=marks.get(f"{JOB_SET}/replicatedjob-name", ""),
        replica=replica,
        index=_index(marks, COMPLETION_INDEX),
        role_order=max(0, number(marks.get(f"{JOB_SET}/job-global-index")) - replica),
        restarts=number(marks.get(f"{JOB_SET}/restart-attempt")),
    )


def _kubeflow(marks: Marks, owner: Owner, pod: Owner) -> Member | None:
    name = marks.get(f"{KUBEFLOW}/job-name") or (owner.name if f"{KUBEFLOW}/replica-type" in marks else "")
    if not name:
        return None
    is_launcher = owner.kind == "Job"  # Only the MPI operator puts a Job in between.
    return Member(
        "MPIJob" if is_launcher else owner.kind or "PyTorchJob",
        name,
        "" if is_launcher else owner.uid,
        Coupling.ONE_MODEL,
        role=first(marks, f"{KUBEFLOW}/replica-type", f"{KUBEFLOW}/job-role").lower(),
        index=_index(marks, f"{KUBEFLOW}/replica-index"),
    )


def _volcano_job(marks: Marks, owner: Owner, pod: Owner) -> Member | None:
    if not (name := marks.get(f"{VOLCANO}/job-name")):
        return None
    role, index = marks.get(f"{VOLCANO}/task-spec", "").lower(), _index(marks, f"{VOLCANO}/task-index")
    return Member("VolcanoJob", name, owner.uid, Coupling.GANG, role=role, index=index)


def _grove(marks: Marks, owner: Owner, pod: Owner) -> Member | None:
    """Read a Grove pod. A PodGang may hold many servers, so its scaling groups' replicas are slices."""
    if not (name := marks.get(f"{GROVE}/podgang")):
        return None
    role, index = marks.get(f"{GROVE}/podclique", ""), _index(marks, f"{GROVE}/podclique-pod-index")
    return Member("PodGang", name, "", Coupling.UNRANKED, role=role, index=index)


def _pod_group(marks: Marks, owner: Owner, pod: Owner) -> Member | None:
    name = first(marks, *_POD_GROUPS)
    # KAI and Volcano make a group for every workload, gang or not, and put its uid in the name.
    if not name or any(uid and uid in name for uid in (owner.uid, pod.uid)):
        return None
    return Member("PodGroup", name, "", Coupling.GANG, index=_index(marks, *_INDEXES))


def _owned(marks: Marks, owner: Owner, pod: Owner) -> Member | None:
    """Read the pod of a Job, a StatefulSet, or an owner that we do not know, such as a workflow."""
    if not owner.name:
        return None
    coupling = Coupling.UNRANKED
    if owner.kind == "Job" and (COMPLETION_INDEX in marks or JOB_NAME not in marks):
        coupling = Coupling.RANKED  # Unless its controller has labelled it and given it no index.
    elif owner.kind in ("Workflow", "TaskRun"):
        coupling = Coupling.INDEPENDENT
    elif owner.kind in ("PyTorchJob", "MPIJob", "TFJob", "JAXJob"):
        coupling = Coupling.ONE_MODEL
    return Member(owner.kind, owner.name, owner.uid, coupling, index=_index(marks, *_INDEXES))


def _index(marks: Marks, *keys: str) -> int | None:
    return number(mark) if (mark := first(marks, *keys)) else None
