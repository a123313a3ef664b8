"""Stops other people's pods in the ways that do their workloads no harm."""

from collections.abc import Collection, Sequence
from http import HTTPStatus
from typing import Any

from apps.backends.base import Fence, LaunchRef
from apps.backends.kubernetes.api import Api, Refusal, for_each
from apps.backends.kubernetes.pinning import STEERED_JOB
from apps.clusters.kubernetes.objects import Object, condition_of, has_finished
from apps.clusters.kubernetes.steered import LAUNCH_ID, SUSPENDED, TopOwner
from apps.words import count

_OPERATORS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}


def suspension(owner: TopOwner, *, suspended: bool) -> Object:
    """Build the patch that sets or clears `suspend` and our mark together, unless the owner has changed."""
    guard = {"uid": owner.uid, "resourceVersion": owner.resource_version}
    patch = suspend_patch(owner.suspend_field, suspended=suspended)
    return {**patch, "metadata": {**guard, **patch["metadata"]}}


def suspend_patch(suspend_field: Sequence[str], *, suspended: bool) -> Object:
    """Build the patch of `suspension` without its guard, for a caller that adds its own."""
    change: Any = suspended
    for key in reversed(suspend_field):
        change = {key: change}
    return {**change, "metadata": {"annotations": {SUSPENDED: "true" if suspended else None}}}


def pinned_pods(api: Api, launches: Collection[LaunchRef]) -> list[Object]:
    """Ask the server for the unfinished pods of one job's launches. A mirror may lag behind our writes."""
    ids = {str(launch.id) for launch in launches}
    pods = api.items("/api/v1/pods", labelSelector=f"{STEERED_JOB}={next(iter(launches)).job_id}")
    return [
        pod
        for pod in pods
        if pod["metadata"].get("annotations", {}).get(LAUNCH_ID) in ids and not has_finished(pod)
    ]


def evict(api: Api, launches: Collection[LaunchRef], fence: Fence, *, all_or_none: bool) -> str:
    """Evict the launches' pods. Returns the words of a refusal, if there was one."""
    pods = [pod for pod in pinned_pods(api, launches) if "deletionTimestamp" not in pod["metadata"]]
    if not pods:
        return ""
    if all_or_none and (refusal := _over_budget(api, pods) or _evict_each(api, pods, dry_run=True)):
        return refusal
    fence()
    return _evict_each(api, pods, dry_run=False)


def _evict_each(api: Api, pods: Sequence[Object], *, dry_run: bool) -> str:
    refusals = []

    def evict_one(pod: Object) -> None:
        metadata = pod["metadata"]
        try:
            api.evict(metadata["namespace"], metadata["name"], metadata["uid"], dry_run=dry_run)
        except Refusal as refusal:
            if refusal.code not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                refusals.append(str(refusal))

    for_each(evict_one, pods)
    return min(refusals, default="")


def _over_budget(api: Api, pods: Sequence[Object]) -> str:
    """Name a budget that cannot spare all these pods. Dry runs miss it, as each counts only its own pod."""
    namespace = f"namespaces/{pods[0]['metadata']['namespace']}"
    ready = {
        it["metadata"]["uid"] for it in pods if condition_of(it["status"], "Ready").get("status") == "True"
    }
    of_the_job = f"{STEERED_JOB}={pods[0]['metadata']['labels'][STEERED_JOB]}"
    for budget in api.items(f"/apis/policy/v1/{namespace}/poddisruptionbudgets"):
        allowed, selector = budget["status"]["disruptionsAllowed"], budget["spec"].get("selector")
        if selector is None or allowed >= len(ready):
            continue
        covered = api.items(
            f"/api/v1/{namespace}/pods", labelSelector=",".join([of_the_job, *_terms(selector)])
        )
        if (needed := sum(pod["metadata"]["uid"] in ready for pod in covered)) > allowed:
            name = budget["metadata"]["name"]
            return f"the disruption budget {name} lets {count(allowed, 'pod')} go, and {needed} would have to"
    return ""


def _terms(selector: Object) -> list[str]:
    return [
        *(f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()),
        *(
            _OPERATORS[term["operator"]].format(term["key"], ",".join(term.get("values", ())))
            for term in selector.get("matchExpressions", ())
        ),
    ]
