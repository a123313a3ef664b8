"""What a pod's Events say of a start that takes long. Its status says only `ContainerCreating`."""

from collections.abc import Sequence
from dataclasses import replace

from apps.backends.base import CANNOT_START, STUCK_S, LaunchStatus, Phase
from apps.backends.kubernetes.pods import PULL_FAILURES, OurPod, words
from apps.clusters.kubernetes.objects import Object, seconds

ASK_AFTER_S = 30
ASK_EVERY_S = 10
PULLS = 3
"""How often an image is tried, however long each try takes."""


def needs_events(pod: OurPod, now_s: float) -> bool:
    is_waiting = pod.status.phase is Phase.PENDING or pod.waits_for in PULL_FAILURES
    return is_waiting and not pod.status.misplaced and now_s - pod.created_s > ASK_AFTER_S


def status_with_events(pod: OurPod, events: Sequence[Object], now_s: float) -> LaunchStatus:
    """Return a waiting pod's status. With no Events, as when we may not read them, nothing is concluded."""
    if not events:
        return pod.status
    pulls, pulled = _count(events, "Pulling"), _count(events, "Pulled")
    if pod.waits_for in PULL_FAILURES:
        return LaunchStatus(Phase.PENDING, message=pod.status.message) if 0 < pulls < PULLS else pod.status
    if pulls > pulled:  # The runtime itself gives up on a pull that makes no progress.
        return replace(pod.status, message=words(_latest(events, "reason", "Pulling")))
    warning = _latest(events, "type", "Warning")
    if not pod.is_bound:
        return replace(pod.status, message=pod.status.message or words(warning))
    if warning.get("reason") == "FailedScheduling":  # That is over.
        warning = {}
    reason, said = warning.get("reason") or pod.waits_for, words(warning) or pod.status.message
    # Every pod of a ComputeDomain waits for its slowest node, which must be found first.
    limit_s = 2 * STUCK_S if reason == "FailedPrepareDynamicResources" else STUCK_S
    if pod.waits_for == "PodInitializing" or now_s - max(pod.created_s, _pulled_s(events)) <= limit_s:
        return replace(pod.status, message=said)
    if reason == "FailedMount" and said.endswith('" not found'):  # A Secret or a ConfigMap.
        return LaunchStatus(Phase.GONE, CANNOT_START, message=said)
    misplaced = f"{pod.launch.node} did not start its pod ({reason or 'no word from its kubelet'})"
    return LaunchStatus(Phase.PENDING, message=said, misplaced=misplaced)


def _count(events: Sequence[Object], reason: str) -> int:
    return sum(event.get("count") or 1 for event in events if event.get("reason") == reason)


def _latest(events: Sequence[Object], key: str, value: str) -> Object:
    return max((event for event in events if event.get(key) == value), key=_seen_s, default={})


def _pulled_s(events: Sequence[Object]) -> float:
    return max((_seen_s(event) for event in events if event.get("reason") == "Pulled"), default=0)


def _seen_s(event: Object) -> float:
    return seconds(event.get("lastTimestamp") or event["metadata"]["creationTimestamp"])
