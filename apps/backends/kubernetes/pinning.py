"""The one patch that gives a gated pod its node and lets it go."""

from collections.abc import Iterable

from apps.backends.base import LaunchRef
from apps.clusters.kubernetes.objects import Object
from apps.clusters.kubernetes.steered import GATE, LAUNCH_ID, RANK, SteeredPod
from apps.clusters.kubernetes.taints import TOLERATED_TAINTS

STEERED_JOB = "rackconsole/steered-job"
"""The label by which the server itself can be asked for a job's pinned pods."""


def tolerations_for(pool: str, site_taints: Iterable[tuple[str, str, str]]) -> list[Object]:
    """Return what a pod must tolerate to run on the nodes that we manage."""
    return [
        *({"key": key, "operator": "Exists"} for key in (*TOLERATED_TAINTS, pool) if key),
        *({"key": key, "value": value, "effect": effect} for key, value, effect in sorted(site_taints)),
    ]


def only_on(node: str, terms: Iterable[Object] = ()) -> Object:
    """Return an affinity that narrows `terms` to one node.

    Unlike spec.nodeName, this goes through the scheduler, which checks that the node still has room.
    """
    field = {"key": "metadata.name", "operator": "In", "values": [node]}
    # An empty term matches no node, so adding to it would widen the pod's choice.
    narrowed = [term and {**term, "matchFields": [*term.get("matchFields", ()), field]} for term in terms]
    required = {"nodeSelectorTerms": narrowed or [{"matchFields": [field]}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


def release(pod: SteeredPod) -> Object:
    """Build the patch that lifts our gate. It replaces a list, so it fails if the pod has changed."""
    return {
        "metadata": {"uid": pod.uid, "resourceVersion": pod.resource_version},
        "spec": {"schedulingGates": [{"name": gate} for gate in pod.gates if gate != GATE]},
    }


def hand_back(pod: SteeredPod, tolerations: Iterable[Object]) -> Object:
    """Build the patch that lets a pod go to any node that suits it, ours included."""
    released = release(pod)
    tolerated = [*pod.tolerations, *(it for it in tolerations if it not in pod.tolerations)]
    return {**released, "spec": {**released["spec"], "tolerations": tolerated}}


def pin(pod: SteeredPod, launch: LaunchRef, tolerations: Iterable[Object]) -> Object:
    released = hand_back(pod, tolerations)
    return {
        "metadata": {
            **released["metadata"],
            "labels": {STEERED_JOB: str(launch.job_id)},
            "annotations": {LAUNCH_ID: str(launch.id), RANK: pod.rank_mark},
        },
        "spec": {
            **released["spec"],
            "affinity": only_on(launch.node, pod.affinity_terms),
        },
    }
