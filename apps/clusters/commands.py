"""The `kubectl` and Slurm commands with which a job's owner acts on it. We show them, and never run them."""

import json
import shlex
from enum import StrEnum

from apps.engine.others import About

SLURM = "Slurm"


class Act(StrEnum):
    CANCEL = "cancel"
    RESUBMIT = "resubmit"
    REQUEUE = "requeue"
    """Stop it, and have it start again wherever the cluster then puts it."""
    CHANGE = "change"
    LOGS = "logs"


_KUBEFLOW = ("PyTorchJob", "MPIJob", "TFJob", "JAXJob", "XGBoostJob", "PaddleJob")
_SUSPENDED_BY = {
    **dict.fromkeys(("Job", "JobSet", "TrainJob"), ("spec", "suspend")),
    **dict.fromkeys(_KUBEFLOW, ("spec", "runPolicy", "suspend")),
}
_REPLICAS = ("Deployment", "ReplicaSet", "ReplicationController", "DaemonSet")
"""The kinds of which each pod is a job by itself, under the pod's name."""
_RESOURCES = {"VolcanoJob": "jobs.batch.volcano.sh", **dict.fromkeys(_REPLICAS, "pod")}
_GROUPS = ("PodGroup", "PodGang")
"""The kinds that only mark pods which something else owns, so that a command can only find the pods."""
_KNOWN_TO_LOGS = ("Pod", "Job", "StatefulSet", *_REPLICAS)
_POD_LABELS = {
    **dict.fromkeys(("JobSet", "TrainJob"), "jobset.sigs.k8s.io/jobset-name"),
    **dict.fromkeys(_KUBEFLOW, "training.kubeflow.org/job-name"),
    "VolcanoJob": "volcano.sh/job-name",
    "RayCluster": "ray.io/cluster",
    "Workflow": "workflows.argoproj.io/workflow",
}


def command_for(act: Act, kind: str, external_name: str) -> str:
    """Return a shell command. It is empty only for requeueing a kind that has no safe way to do so."""
    if kind == SLURM:
        return _slurm(act, external_name)
    namespace, _, name = external_name.rpartition("/")
    return _kubernetes(act, kind or "Pod", namespace or "default", name)


def requeue_command(about: About) -> str:
    """Return what has the cluster start this job again, or nothing if we know of no safe way."""
    if not (about.can_requeue and about.kind):
        return ""
    # A pod that can be requeued has a controller to replace it. A DaemonSet would do so on the same node.
    if about.kind in {"Pod", *_REPLICAS} - {"DaemonSet"}:
        return command_for(Act.CANCEL, "Pod", about.external_name)
    return command_for(Act.REQUEUE, about.kind, about.external_name)


def _slurm(act: Act, job_id: str) -> str:
    match act:
        case Act.CANCEL:
            return shlex.join(["scancel", job_id])
        case Act.RESUBMIT | Act.REQUEUE:
            return shlex.join(["scontrol", "requeue", job_id])
        case Act.CHANGE:
            return shlex.join(["scontrol", "update", f"JobId={job_id}"])
        case Act.LOGS:
            return f"{shlex.join(['scontrol', 'show', 'job', job_id])} | grep StdOut"


def _kubernetes(act: Act, kind: str, namespace: str, name: str) -> str:
    def kubectl(*words: str) -> str:
        return shlex.join(["kubectl", *words, "-n", namespace])

    target = f"{_RESOURCES.get(kind, kind.lower())}/{name}"
    if kind == "LeaderWorkerSet":
        target = f"leaderworkerset/{name.rpartition('-')[0]}"
    match act:
        case _ if kind in _GROUPS and act is not Act.REQUEUE:
            return f"{kubectl('get', 'pods', '--show-labels')} | {shlex.join(['grep', '-F', f'={name}'])}"
        case Act.LOGS if kind == "LeaderWorkerSet":
            return kubectl("logs", f"pod/{name}")
        case Act.CANCEL if kind == "LeaderWorkerSet":  # Deleting the set would stop its other groups too.
            return kubectl("edit", target)
        case Act.CANCEL:
            return kubectl("delete", target)
        case Act.RESUBMIT:
            return kubectl("get", target, "-o", "yaml")
        case Act.CHANGE:
            return kubectl("edit", target)
        case Act.LOGS if kind in _KNOWN_TO_LOGS:
            return kubectl("logs", target)
        case Act.LOGS if kind in _POD_LABELS:
            return kubectl("logs", "-l", f"{_POD_LABELS[kind]}={name}", "--prefix", "--tail=-1")
        case Act.LOGS:
            return kubectl("describe", target)
        case Act.REQUEUE if kind == "StatefulSet":
            return kubectl("rollout", "restart", target)
        case Act.REQUEUE if kind == "LeaderWorkerSet":  # A group is named for its leader, and goes with it.
            return kubectl("delete", f"pod/{name}", "--cascade=foreground")
        case Act.REQUEUE if kind in _SUSPENDED_BY:
            stop, go = (
                kubectl("patch", target, "--type=merge", "-p", _patch(_SUSPENDED_BY[kind], is_suspended))
                for is_suspended in (True, False)
            )
            return f"{stop} && {kubectl('wait', target, '--for=condition=Suspended')} && {go}"
    return ""


def _patch(path: tuple[str, ...], value: object) -> str:
    for key in reversed(path):
        value = {key: value}
    return json.dumps(value, separators=(",", ":"))
