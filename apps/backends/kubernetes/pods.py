"""What one of our pods says about its launch."""

from dataclasses import dataclass, replace

from apps.backends.base import CANNOT_START, LaunchRef, LaunchStatus, Phase
from apps.backends.kubernetes.manifests import ATTEMPT, CONTAINER, JOB, LAUNCH, NODE, RANK
from apps.clusters.kubernetes.objects import Object, condition_of, has_finished, seconds

UNSCHEDULABLE_S = 5
"""Time for the scheduler to notice that the node's last pod has gone."""
RETRYING_S = 90
"""Time for what may mend itself: a few pulls from a flaky registry, or a ComputeDomain's claim."""

_HOPELESS = {"InvalidImageName", "ErrImageNeverPull"}
_RETRIED = {"ErrImagePull", "ImagePullBackOff", "CreateContainerConfigError", "CreateContainerError"}
_REJECTIONS = ("OutOf", "UnexpectedAdmissionError", "NodeAffinity", "TopologyAffinityError", "Taint")


@dataclass(frozen=True, slots=True)
class OurPod:
    launch: LaunchRef
    path: str
    uid: str
    created_s: float
    grace_s: int
    is_deleted: bool
    """It is Terminating, and `grace_s` is what its deletion gave it."""
    has_started: bool
    has_finished: bool
    status: LaunchStatus


def read_our_pod(pod: Object, now_s: float) -> OurPod | None:
    """Read a pod that we launched. Returns None for one that only borrows our label."""
    metadata = pod["metadata"]
    try:
        launch_id, job, attempt, rank = (int(metadata["labels"][key]) for key in (LAUNCH, JOB, ATTEMPT, RANK))
        launch = LaunchRef(launch_id, job, attempt, rank, metadata["annotations"][NODE])
    except (KeyError, ValueError):
        return None
    status, node = _status(pod, now_s), pod["spec"].get("nodeName")
    if node and node != launch.node:
        status = replace(status, misplaced=f"its pod is on {node}, not on {launch.node}")
    return OurPod(
        launch=launch,
        path=f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}",
        uid=metadata["uid"],
        created_s=seconds(metadata["creationTimestamp"]),
        grace_s=metadata.get("deletionGracePeriodSeconds", pod["spec"]["terminationGracePeriodSeconds"]),
        is_deleted="deletionTimestamp" in metadata,
        has_started=bool(_state(pod).keys() & {"running", "terminated"}),
        has_finished=has_finished(pod),
        status=status,
    )


def _state(pod: Object) -> Object:
    containers = pod["status"].get("containerStatuses", ())
    return next((entry.get("state", {}) for entry in containers if entry["name"] == CONTAINER), {})


def _status(pod: Object, now_s: float) -> LaunchStatus:
    state = _state(pod)
    # A sidecar that a webhook added can keep the pod running after the rank has ended.
    if has_finished(pod) or "terminated" in state:
        return _ended_status(pod, state.get("terminated", {}))
    if "running" in state or pod["status"].get("phase") == "Running":
        return LaunchStatus(Phase.RUNNING)
    if not pod["spec"].get("nodeName"):
        return _unscheduled(pod, now_s)
    waiting = state.get("waiting", {})
    waited_s = now_s - seconds(pod["status"].get("startTime") or pod["metadata"]["creationTimestamp"])
    if waiting.get("reason") in _HOPELESS or (waiting.get("reason") in _RETRIED and waited_s > RETRYING_S):
        return LaunchStatus(Phase.GONE, CANNOT_START, message=_words(waiting))
    return LaunchStatus(Phase.PENDING, message=_words(waiting))


def _ended_status(pod: Object, terminated: Object) -> LaunchStatus:
    """Return an ended pod's status. Its exit code counts only if nothing outside the job ended it."""
    status = pod["status"]
    if status.get("reason", "").startswith(_REJECTIONS):
        return LaunchStatus(Phase.GONE, misplaced=f"the kubelet rejected its pod ({_words(status)})")
    if (disruption := condition_of(status, "DisruptionTarget")).get("status") == "True":
        return LaunchStatus(Phase.GONE, message=_words(disruption))
    if "deletionTimestamp" in pod["metadata"]:
        return LaunchStatus(Phase.GONE, message="its pod was deleted")
    if status.get("reason") or terminated.get("reason") == "ContainerStatusUnknown" or not terminated:
        return LaunchStatus(Phase.GONE, message=_words(status) or _words(terminated))
    is_plain = terminated.get("reason") in ("Completed", "Error")
    return LaunchStatus(Phase.GONE, terminated["exitCode"], message="" if is_plain else _words(terminated))


def _unscheduled(pod: Object, now_s: float) -> LaunchStatus:
    scheduled = condition_of(pod["status"], "PodScheduled")
    if scheduled.get("reason") != "Unschedulable":
        return LaunchStatus(Phase.PENDING)
    why = scheduled.get("message", "").partition(" preemption:")[0]
    waited_s = now_s - seconds(scheduled.get("lastTransitionTime"))
    # A volume or a device claim that is missing is no fault of the node's, and another would not help.
    if "claim" in why.lower().replace("no new claims to deallocate", ""):
        if waited_s > RETRYING_S:
            return LaunchStatus(Phase.GONE, CANNOT_START, message=why)
    elif waited_s > UNSCHEDULABLE_S:
        node = pod["metadata"]["annotations"][NODE]
        return LaunchStatus(Phase.PENDING, misplaced=f"{node} cannot take its pod ({why})")
    return LaunchStatus(Phase.PENDING, message=why)


def _words(source: Object) -> str:
    return ": ".join(source[key] for key in ("reason", "message") if source.get(key))[:500]
