"""The little that matters of a batch Job, which is there before its pods and after them."""

from dataclasses import dataclass, replace

from apps.clusters.kubernetes.marks import KUEUE, marks_of, number
from apps.clusters.kubernetes.objects import KubePod, Object, condition_of, read_pod, seconds
from apps.clusters.kubernetes.options import MAX_PODS
from apps.clusters.kubernetes.workloads import COMPLETION_INDEX, JOB_NAME, TRAIN_JOB_STEP
from apps.clusters.view import Ending
from apps.engine.model import Outcome

DELETED = "its Job was deleted"
# A JobSet is Completed, and a PyTorchJob has Succeeded.
_LAST_CONDITIONS = {
    **dict.fromkeys(["Complete", "Completed", "Succeeded"], Outcome.SUCCEEDED),
    "Failed": Outcome.FAILED,
}


@dataclass(frozen=True, slots=True)
class BatchJob:
    pod: KubePod
    """A pod like those that the Job makes, and as old as the Job."""
    size: int
    """How many it runs at once."""
    is_a_queue: bool
    """It has more pods to run than it runs at once, so they cannot be one gang."""
    failures: int
    is_suspended: bool
    is_under_kueue: bool
    ending: Ending | None


def is_batch_job(item: Object) -> bool:
    """Return whether this is Kubernetes' own Job. Volcano has a kind called Job too."""
    return item.get("kind") == "Job" and item.get("apiVersion", "batch/v1") == "batch/v1"


def read_job(job: Object) -> BatchJob | None:
    """Return what matters of a Job, or None if its pods use no GPUs."""
    metadata, spec, status = job["metadata"], job["spec"], job.get("status") or {}
    pod = read_pod(_pod_of(metadata, spec))
    if not (pod and pod.gang):
        return None
    parallelism, completions = number(spec.get("parallelism", 1)), number(spec.get("completions"))
    return BatchJob(
        pod=replace(pod, node="", gang=replace(pod.gang, member=replace(pod.gang.member, index=None))),
        size=min(parallelism, completions or parallelism, MAX_PODS),
        is_a_queue=completions > parallelism,
        failures=number(status.get("failed")),
        is_suspended=str(spec.get("suspend")).lower() == "true",
        is_under_kueue=f"{KUEUE}/queue-name" in marks_of(metadata),
        ending=ending_of("Job", metadata, status),
    )


def _pod_of(metadata: Object, spec: Object) -> Object:
    template = spec["template"].get("metadata") or {}
    labels = {**(template.get("labels") or {}), JOB_NAME: metadata["name"]}
    labels[TRAIN_JOB_STEP] = marks_of(metadata).get(TRAIN_JOB_STEP)
    if spec.get("completionMode") == "Indexed":
        labels[COMPLETION_INDEX] = "0"
    own = {key: metadata.get(key) for key in ("name", "namespace", "creationTimestamp")}
    owner = {"kind": "Job", "name": metadata["name"], "uid": metadata.get("uid")}
    return {
        "metadata": {**template, **own, "labels": labels, "ownerReferences": [owner]},
        "spec": spec["template"].get("spec"),
    }


def ending_of(kind: str, metadata: Object, status: Object) -> Ending | None:
    """Return how a Job, or an owner of another kind, says that it has ended."""
    for name, outcome in _LAST_CONDITIONS.items():
        if str((condition := condition_of(status, name)).get("status")) == "True":
            why = "" if outcome is Outcome.SUCCEEDED else f"its {kind} failed: {condition.get('reason')}"
            return Ending(outcome, seconds(condition.get("lastTransitionTime")), why)
    return (
        Ending(Outcome.CANCELLED, why=f"its {kind} was deleted")
        if metadata.get("deletionTimestamp")
        else None
    )
