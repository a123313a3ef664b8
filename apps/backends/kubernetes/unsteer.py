"""Lifts our gate from every pod, and resumes every workload that we suspended."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from typing import NamedTuple

from apps.backends.kubernetes.api import PARALLEL_CALLS, UNFINISHED, Api, Refusal
from apps.backends.kubernetes.stopping import suspend_patch
from apps.backends.unsteering import Did, Step
from apps.clusters.kubernetes.controllers import KINDS
from apps.clusters.kubernetes.marks import JOB_SET, KUBEFLOW
from apps.clusters.kubernetes.objects import Object, seconds
from apps.clusters.kubernetes.steered import GATE, SUSPENDED

STEER_LABEL = "rackconsole/steer"
POLL_S = 0.5
REACTION_S = 5
"""How long a controller gets to act on a suspension, or to make its next pods."""
STUCK_AFTER_S = 60
"""How long past its grace an old pod is waited for. One on a dead node never goes."""
TRIES = 5
POD_LABELS = {
    "Job": "batch.kubernetes.io/job-name",
    "JobSet": f"{JOB_SET}/jobset-name",
    "PyTorchJob": f"{KUBEFLOW}/job-name",
    "TrainJob": f"{JOB_SET}/jobset-name",
}
"""For each kind that can be suspended, the label in which its pods carry its name."""


class Suspended(NamedTuple):
    kind: str
    metadata: Object

    def __str__(self) -> str:
        return f"{self.kind} {_name(self.metadata)}"

    @property
    def path(self) -> str:
        kind, namespace, name = KINDS[self.kind], self.metadata["namespace"], self.metadata["name"]
        return f"/apis/{kind.api_version}/namespaces/{namespace}/{kind.plural}/{name}"


def unsteer(*, pool: str, dry_run: bool) -> Iterator[Step]:
    run = _Run(Api(writes=not dry_run), pool, dry_run)
    yield from run.release(list(run.pods()))
    yield from run.resume_all()
    yield from run.warnings()


class _Run:
    def __init__(self, api: Api, pool: str, dry_run: bool) -> None:
        self._api, self._pool, self._dry_run = api, pool, dry_run
        self._tried: set[str] = set()
        self._with_controllers: set[str] = set()

    def pods(self, namespace: str = "") -> Iterator[Object]:
        """Yield the gated pods of the cluster, or all the unfinished pods of a namespace."""
        if namespace:
            return self._api.items(f"/api/v1/namespaces/{namespace}/pods", fieldSelector=UNFINISHED)
        return filter(_is_gated, self._api.items("/api/v1/pods", fieldSelector="spec.nodeName="))

    def release(self, pods: Sequence[Object]) -> Iterator[Step]:
        gated = [pod for pod in pods if _is_gated(pod) and pod["metadata"]["uid"] not in self._tried]
        self._tried |= {pod["metadata"]["uid"] for pod in gated}
        self._with_controllers |= {
            pod["metadata"]["namespace"] for pod in gated if pod["metadata"].get("ownerReferences")
        }
        with ThreadPoolExecutor(PARALLEL_CALLS) as threads:
            yield from filter(None, threads.map(self._release, gated))

    def resume_all(self) -> Iterator[Step]:
        """Resume each workload once its old pods have gone, and release its new ones."""
        waiting: list[Suspended] = []
        for kind in (name for name, it in KINDS.items() if it.suspend_field):
            try:
                found = [item["metadata"] for item in self._api.items(KINDS[kind].path)]
                waiting += [Suspended(kind, it) for it in found if SUSPENDED in it.get("annotations", ())]
            except Refusal as refusal:
                if refusal.code != HTTPStatus.NOT_FOUND:  # The cluster has no such kind.
                    yield Step(Did.FAILED, f"Could not look for suspended {kind}s. {refusal}")
        if self._dry_run:
            yield from (Step(Did.RESUMED, str(it)) for it in waiting)
            return
        namespaces = {it.metadata["namespace"] for it in waiting}
        began_s = active_s = time.monotonic()
        announced: set[str] = set()
        while namespaces and (waiting or time.monotonic() - active_s < REACTION_S):
            pods = [pod for namespace in sorted(namespaces) for pod in self.pods(namespace)]
            steps = list(self.release(pods))
            for it in list(waiting):
                if not _has_old_pods(it, pods, is_early=time.monotonic() - began_s < REACTION_S):
                    waiting.remove(it)
                    steps += filter(None, [self._resume(it)])
                elif str(it) not in announced:
                    announced.add(str(it))
                    steps.append(Step(Did.WAITING, f"Waiting for the old pods of {it} to stop."))
            active_s = time.monotonic() if steps else active_s
            yield from steps
            time.sleep(POLL_S)

    def warnings(self) -> Iterator[Step]:
        try:
            found = self._api.items("/api/v1/namespaces", labelSelector=f"{STEER_LABEL}=true")
            labelled = [item["metadata"]["name"] for item in found]
        except Refusal as refusal:
            yield Step(Did.WARNED, f"Could not look for namespaces with the label {STEER_LABEL}. {refusal}")
            return
        for name in labelled:
            remedy = f"kubectl label namespace {name} {STEER_LABEL}-"
            effect = "so its new GPU pods get the gate whenever our admission policy is installed"
            yield Step(
                Did.WARNED,
                f"Namespace {name} has the label {STEER_LABEL}, {effect}. To remove the label: {remedy}",
            )
        for name in sorted(self._with_controllers - {*labelled}):
            yield Step(Did.WARNED, f"If a pod template in {name} names {GATE}, its next pods will wait too.")

    def _release(self, pod: Object) -> Step | None:
        metadata = pod["metadata"]
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
        done = Step(Did.RELEASED, f"pod {_name(metadata)}")
        return done if self._dry_run else self._change(path, pod, partial(_ungating, self._pool), done)

    def _resume(self, it: Suspended) -> Step | None:
        done = Step(Did.RESUMED, str(it))
        return self._change(it.path, {"metadata": it.metadata}, partial(_resuming, it.kind), done)

    def _change(
        self, path: str, item: Object, changes_for: Callable[[Object], Object | None], done: Step
    ) -> Step | None:
        """Patch the object as it was read, reading it again if it has changed. None if no need is left."""
        folder, _, name = path.rpartition("/")
        for _try in range(TRIES):
            if not item or not (changes := changes_for(item)):
                return None
            version = {"resourceVersion": item["metadata"]["resourceVersion"]}
            try:
                self._api.patch(path, {**changes, "metadata": {**changes.get("metadata", {}), **version}})
                return done
            except Refusal as refusal:
                if refusal.code not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                    return Step(Did.FAILED, f"Could not change {done.what}. {refusal}")
            item = next(self._api.items(folder, fieldSelector=f"metadata.name={name}"), {})
        return Step(Did.FAILED, f"Could not change {done.what}, as others keep changing it.")


def _is_gated(pod: Object) -> bool:
    return {"name": GATE} in pod["spec"].get("schedulingGates", ())


def _ungating(pool: str, pod: Object) -> Object | None:
    if not _is_gated(pod):
        return None
    spec = pod["spec"]
    tolerations, ours = spec.get("tolerations", []), {"key": pool, "operator": "Exists"}
    return {
        "spec": {
            "schedulingGates": [gate for gate in spec["schedulingGates"] if gate["name"] != GATE],
            "tolerations": [*tolerations, ours] if pool and ours not in tolerations else tolerations,
        }
    }


def _resuming(kind: str, item: Object) -> Object | None:
    if SUSPENDED not in item["metadata"].get("annotations", ()):
        return None
    return suspend_patch(KINDS[kind].suspend_field, suspended=False)


def _has_old_pods(owner: Suspended, pods: Sequence[Object], *, is_early: bool) -> bool:
    """Say whether any pod of the workload may still be saving its work."""
    its = [
        metadata
        for metadata in (pod["metadata"] for pod in pods)
        if metadata["namespace"] == owner.metadata["namespace"]
        and (
            metadata.get("labels", {}).get(POD_LABELS[owner.kind]) == owner.metadata["name"]
            or any(it["uid"] == owner.metadata["uid"] for it in metadata.get("ownerReferences", ()))
        )
    ]
    ends = [metadata.get("deletionTimestamp") for metadata in its]
    return any(time.time() < seconds(end) + STUCK_AFTER_S if end else is_early for end in ends)


def _name(metadata: Object) -> str:
    return f"{metadata['namespace']}/{metadata['name']}"
