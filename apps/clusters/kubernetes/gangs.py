"""Which job a pod belongs to, from the marks that schedulers and training operators leave on it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

_LEADER_WORKER_SET = "leaderworkerset.sigs.k8s.io"
# Operators' names come before schedulers', which are often generated: an owner knows a job by the first.
_GANG_NAMES = (
    "jobset.sigs.k8s.io/jobset-name",
    "training.kubeflow.org/job-name",
    "volcano.sh/job-name",
    "kueue.x-k8s.io/pod-group-name",
    "scheduling.x-k8s.io/pod-group",
    "pod-group.scheduling.sigs.k8s.io",
    "scheduling.k8s.io/group-name",  # Volcano
    "pod-group-name",  # KAI
)
# Each is a level of the rank order, outermost first.
_INDEXES = (
    "jobset.sigs.k8s.io/job-global-index",
    "jobset.sigs.k8s.io/job-index",
    f"{_LEADER_WORKER_SET}/worker-index",
    "training.kubeflow.org/replica-index",
    "volcano.sh/task-index",
    "kueue.x-k8s.io/pod-group-pod-index",
    "batch.kubernetes.io/job-completion-index",
    "apps.kubernetes.io/pod-index",
)
_ROLES = ("training.kubeflow.org/replica-type", "volcano.sh/task-spec")
_LEADING_ROLES = {"master", "chief", "launcher", "leader"}
_SLICE_SIZES = ("kueue.x-k8s.io/podset-slice-size", f"{_LEADER_WORKER_SET}/subgroup-size")
_OWNERS_OF_LONE_PODS = {"ReplicaSet", "ReplicationController", "DaemonSet", "Node"}


class Gang(NamedTuple):
    name: str
    order: tuple[int, ...]
    """Sorts the gang's pods by rank, as far as they say."""
    slice_pods: int | None


def gang_of(metadata: Mapping[str, Any]) -> Gang:
    marks = {**(metadata.get("annotations") or {}), **(metadata.get("labels") or {})}
    follows = not any(str(marks.get(key)).lower() in _LEADING_ROLES for key in _ROLES)
    order = (follows, *(_number(marks[key]) for key in _INDEXES if key in marks))
    slice_pods = next((_number(marks[key]) for key in _SLICE_SIZES if key in marks), 0)
    return Gang(str(_name(metadata, marks)), order, slice_pods or None)


def _name(metadata: Mapping[str, Any], marks: Mapping[str, Any]) -> object:
    if name := marks.get(f"{_LEADER_WORKER_SET}/name"):
        return f"{name}-{marks.get(f'{_LEADER_WORKER_SET}/group-index', 0)}"
    owner: Mapping[str, Any] = next(iter(metadata.get("ownerReferences") or ()), {})
    # Volcano gives all of a Deployment's pods one group, though they do not talk to each other.
    if owner.get("kind") in _OWNERS_OF_LONE_PODS:
        return metadata["name"]
    return next((marks[key] for key in _GANG_NAMES if marks.get(key)), owner.get("name") or metadata["name"])


def _number(mark: object) -> int:
    """Read the number in a mark, ignoring any other text: one odd pod must not hide a cluster."""
    text = str(mark)
    return int(text) if text.isdecimal() and len(text) < 10 else 0
