"""What one of our pods says about its launch."""

import re
from dataclasses import dataclass, replace

from apps.backends.base import CANNOT_START, EndTime, LaunchRef, LaunchStatus, Phase
from apps.backends.kubernetes.manifests import ATTEMPT, CONTAINER, JOB, LAUNCH, NODE, RANK
from apps.clusters.kubernetes.objects import Object, condition_of, has_finished, seconds

UNSCHEDULABLE_S = 5
"""Time for the scheduler to notice that the node's last pod has gone."""
RETRYING_S = 90
"""Time for what may mend itself: a few pulls from a flaky registry, or a ComputeDomain's claim."""

_HOPELESS = {"InvalidImageName", "ErrImageNeverPull"}
PULL_FAILURES = {"ErrImagePull", "ImagePullBackOff"}
_RETRIED = {*PULL_FAILURES, "CreateContainerConfigError", "CreateContainerError"}
_NODES_CLAIM_TROUBLE = re.compile(
    "cannot allocate all claims|no new claims to deallocate|resourceclaim not available on the node"
)
_REJECTIONS = ("OutOf", "UnexpectedAdmissionError", "NodeAffinity", "TopologyAffinityError", "Taint")


@dataclass(frozen=True, slots=True)
class OurPod:
    launch: LaunchRef
    namespace: str
    path: str
    uid: str
    created_s: float
    grace_s: int
    is_deleted: bool
    """It is Terminating, and `grace_s` is what its deletion gave it."""
    is_bound: bool
    waits_for: str
    """The kubelet's reason, such as ContainerCreating."""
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
        namespace=metadata["namespace"],
        path=f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}",
        uid=metadata["uid"],
        created_s=seconds(metadata["creationTimestamp"]),
        grace_s=metadata.get("deletionGracePeriodSeconds", pod["spec"]["terminationGracePeriodSeconds"]),
        is_deleted="deletionTimestamp" in metadata,
        is_bound=bool(node),
        waits_for=_state(pod).get("waiting", {}).get("reason", ""),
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
        terminated = state.get("terminated", {})
        at = terminated.get("finishedAt")  # In whole seconds.
        return replace(_ended_status(pod, terminated), ended=EndTime(seconds(at), 1) if at else None)
    if "running" in state or pod["status"].get("phase") == "Running":
        return LaunchStatus(Phase.RUNNING)
    if not pod["spec"].get("nodeName"):
        return _unscheduled(pod, now_s)
    waiting = state.get("waiting", {})
    waited_s = now_s - seconds(pod["status"].get("startTime") or pod["metadata"]["creationTimestamp"])
    if waiting.get("reason") in _HOPELESS or (waiting.get("reason") in _RETRIED and waited_s > RETRYING_S):
        return LaunchStatus(Phase.GONE, CANNOT_START, message=words(waiting))
    return LaunchStatus(Phase.PENDING, message=words(waiting))


def _ended_status(pod: Object, terminated: Object) -> LaunchStatus:
    """Return an ended pod's status. Its exit code counts only if nothing outside the job ended it."""
    status = pod["status"]
    if status.get("reason", "").startswith(_REJECTIONS):
        return LaunchStatus(Phase.GONE, misplaced=f"the kubelet rejected its pod ({words(status)})")
    if (disruption := condition_of(status, "DisruptionTarget")).get("status") == "True":
        return LaunchStatus(Phase.GONE, message=words(disruption))
    if "deletionTimestamp" in pod["metadata"]:
        return LaunchStatus(Phase.GONE, message="its pod was deleted")
    if status.get("reason") or terminated.get("reason") == "ContainerStatusUnknown" or not terminated:
        return LaunchStatus(Phase.GONE, message=words(status) or words(terminated))
    is_plain = terminated.get("reason") in ("Completed", "Error")
    return LaunchStatus(Phase.GONE, terminated["exitCode"], message="" if is_plain else words(terminated))


def _unscheduled(pod: Object, now_s: float) -> LaunchStatus:
    scheduled = condition_of(pod["status"], "PodScheduled")
    if not scheduled:
        return _unseen(pod, now_s)
    if scheduled.get("reason") != "Unschedulable":
        return LaunchStatus(Phase.PENDING, message=words(scheduled))
    why = scheduled.get("message", "").partition(" preemption:")[0]
    waited_s = now_s - seconds(scheduled.get("lastTransitionTime"))
    if is_about_a_claim(why):
        if waited_s > RETRYING_S:
            return LaunchStatus(Phase.GONE, CANNOT_START, message=why)
    elif waited_s > UNSCHEDULABLE_S:
        node = pod["metadata"]["annotations"][NODE]
        return LaunchStatus(Phase.PENDING, misplaced=f"{node} cannot take its pod ({why})")
    return LaunchStatus(Phase.PENDING, message=why)


def is_about_a_claim(why_unbound: str) -> bool:
    """Return whether a volume or a device claim is missing. Another node would not help with that."""
    return "claim" in _NODES_CLAIM_TROUBLE.sub("", why_unbound.lower())


def _unseen(pod: Object, now_s: float) -> LaunchStatus:
    """Return the status of a pod with no verdict. The scheduler gives none while a claim of it is missing."""
    made = {claim["name"] for claim in pod["status"].get("resourceClaimStatuses", ())}
    missing = [claim for claim in pod["spec"].get("resourceClaims", ()) if claim["name"] not in made]
    if not missing:
        return LaunchStatus(Phase.PENDING, message="The scheduler has not looked at its pod.")
    if template := missing[0].get("resourceClaimTemplateName"):
        why = (
            f"No ResourceClaim was made for its pod from the template {template}. Is the DRA driver running?"
        )
    else:
        why = f"Its pod waits for the ResourceClaim {missing[0].get('resourceClaimName')}. Does that exist?"
    if now_s - seconds(pod["metadata"]["creationTimestamp"]) > RETRYING_S:
        return LaunchStatus(Phase.GONE, CANNOT_START, message=why)
    return LaunchStatus(Phase.PENDING, message=why)


def words(source: Object) -> str:
    return ": ".join(source[key] for key in ("reason", "message") if source.get(key))[:500]
