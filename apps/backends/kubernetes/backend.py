"""The `Cluster` protocol, filled by Kubernetes."""

import logging
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from apps.backends.base import (
    CANNOT_START,
    ORPHAN_GRACE_S,
    AttemptSpec,
    Fence,
    JobRequest,
    LaunchRef,
    LaunchStatus,
    LogChunk,
    Phase,
    StopRequest,
    unfenced,
)
from apps.backends.kubernetes import events, manifests, profile
from apps.backends.kubernetes.api import UNFINISHED, Api, Refusal, for_each
from apps.backends.kubernetes.charge import LeaseCharge
from apps.backends.kubernetes.cordons import set_cordons
from apps.backends.kubernetes.devices import Devices, GpuRequest
from apps.backends.kubernetes.logs import Logs
from apps.backends.kubernetes.manifests import ATTEMPT, COMPUTE_DOMAIN_API, JOB, LAUNCH, OURS
from apps.backends.kubernetes.mirror import Mirror, OptionalMirror
from apps.backends.kubernetes.pods import OurPod, read_our_pod
from apps.backends.kubernetes.steerer import KubernetesSteerer, Sight
from apps.clusters.kubernetes.batch import read_job
from apps.clusters.kubernetes.candidates import Candidate, read_steerable_pod
from apps.clusters.kubernetes.conditions import FAULT_CONDITIONS
from apps.clusters.kubernetes.controllers import KINDS, read_controller, read_steerable_job
from apps.clusters.kubernetes.dra import TEMPLATES
from apps.clusters.kubernetes.endings import Departures
from apps.clusters.kubernetes.objects import KubePod, Object, Taint, read_node, read_pod, seconds
from apps.clusters.kubernetes.reader import SteeringReader
from apps.clusters.kubernetes.taints import site_taints
from apps.clusters.kubernetes.view import detect_rack_label, summarise
from apps.clusters.names import GROUP
from apps.clusters.view import ClusterView

logger = logging.getLogger(__name__)

ORPHAN_AGE_S = 15
"""How old an orphan must be to be swept: a younger one may just be newer than the sweep's list."""
SURVEY_LASTS_S = 3
UNPROTECTED = (
    "Spares are unprotected: other people's pods can take them. Set RACKCONSOLE_POOL to a taint key."
)
STOPPED = LaunchStatus(Phase.GONE, signalled=True)


class KubernetesBackend:
    def __init__(
        self,
        *,
        manages: bool,
        rack_label: str,
        pool: str,
        folder: Path,
        conditions: Collection[str] = FAULT_CONDITIONS,
        spine_label: str = "",
    ) -> None:
        """`folder` holds the logs of pods that have gone."""
        self._manages, self._rack_label, self._pool = manages, rack_label, pool
        self._spine_label = spine_label
        self._api = Api(writes=manages)
        self.charge = LeaseCharge(self._api)
        self._nodes = Mirror(
            self._api,
            "/api/v1/nodes",
            partial(read_node, rack_label=rack_label, conditions=conditions, spine_label=spine_label),
        )
        self._departures = Departures()
        self._others = Mirror(
            self._api,
            "/api/v1/pods",
            self._read_steerable_pod if manages else read_pod,
            UNFINISHED,
            self._departures.pod_left,
        )
        self._jobs = OptionalMirror(
            self._api,
            [KINDS["Job"].path],
            read_steerable_job if manages else read_job,
            self._departures.job_left,
        )
        self._controllers = [
            OptionalMirror(self._api, [kind.path], partial(read_controller, name))
            for name, kind in KINDS.items()
            if manages and name != "Job"
        ]
        self._reader = SteeringReader()
        self._sight = Sight(self._reader.latest, 0, 0)
        self._looked_for: Collection[str] = ()
        self.steerer = KubernetesSteerer(self._api, pool, self._look) if manages else None
        self._devices = Devices(self._api, manages=manages)
        self._mirroring = threading.Lock()
        self._logs = Logs(self._api, folder)
        # What no pod can tell: that it was refused, or that we deleted it. Calls repeat, so it is relearnt.
        self._endings: dict[LaunchRef, LaunchStatus] = {}
        self._seen_gone: set[LaunchRef] = set()
        self._events: dict[str, tuple[float, list[Object]]] = {}

    def survey(self) -> ClusterView:
        self._api.get("/api/v1/nodes", limit=1)  # A frozen server's watches look like a quiet one's.
        with self._mirroring:
            began_s = time.time()
            if self.steerer:
                self.steerer.has_news = False
                self._reader.known = self.steerer.known
            _refresh(self._nodes, self._others, self._jobs, *self._controllers, *self._devices.mirrors)
            nodes, pods = self._nodes.items.values(), self._others.items.values()
            jobs = self._jobs.items.values()
            self._reader.controllers = [it for mirror in self._controllers for it in mirror.items.values()]
            view = summarise(
                nodes,
                pods,
                jobs,
                dra=self._devices.objects(),
                rack_label=self._rack_label,
                pool=self._pool,
                spine_label=self._spine_label,
                reader=self._reader if self._manages else None,
            )
            self._sight = Sight(self._reader.latest, began_s, time.time())
        listed = {job.uid for job in view.jobs}
        declared = {uid: ending for uid, ending in self._reader.endings.items() if uid not in listed}
        view = replace(view, endings=self._departures.endings(jobs, but=listed) | declared)
        view = replace(view, labels={node.name: node.labels for node in nodes})
        if self._manages and not self._pool:
            return replace(view, warnings=(*view.warnings, UNPROTECTED))
        return view

    def cordon(self, reasons: Mapping[str, str]) -> None:
        with self._mirroring:
            if not self._nodes.version:
                self._nodes.refresh()
            set_cordons(self._api, self._nodes.items.values(), reasons)

    def check_profile(self, options: Mapping[str, Any]) -> None:
        profile.check_profile(options)

    def check_job(self, job: JobRequest) -> None:
        profile.check_job(job)

    def launch(self, attempt: AttemptSpec, launches: Sequence[LaunchRef]) -> None:
        present = {pod.launch for pod in self._pods(f"{GROUP}={manifests.group_name(attempt)}")}
        missing = [launch for launch in launches if launch not in present and launch not in self._endings]
        if not missing:
            return
        if "namespace" not in attempt.profile:
            self._refuse(missing, "It has no profile to give it a namespace.")
            return
        with self._mirroring:
            _refresh(self._nodes, self._devices.slices)
        nodes = self._nodes.items
        taints = site_taints(nodes.values(), self._rack_label or detect_rack_label(nodes.values()))
        sizes = {rank.rank: len(rank.gpus) for rank in attempt.ranks}
        gpus = self._devices.requests({it: (nodes.get(("", it.node)), sizes[it.rank]) for it in missing})
        with self._noting_refusal(missing):
            in_domain = len(attempt.ranks) > 1 and self._connect_ranks(attempt)
            for claimed in {request for request in gpus.values() if request.claim_api}:
                path = f"/apis/{claimed.claim_api}/namespaces/{attempt.profile['namespace']}/{TEMPLATES}"
                self._api.create(path, manifests.gpu_template(attempt, claimed))
            for_each(lambda it: self._create_pod(attempt, it, gpus[it], taints, in_domain), missing)

    def stop(self, requests: Sequence[StopRequest]) -> None:
        if not requests:
            return
        graces = {request.launch: request.grace_s for request in requests}
        pods = [pod for pod in self._pods() if pod.launch in graces]
        # One that ended by itself stays until the sweep, so that its exit code is seen.
        ended = {pod.launch for pod in pods if pod.status.phase is Phase.GONE and not pod.is_deleted}
        self._endings.update(dict.fromkeys(graces.keys() - ended, STOPPED))
        alive = [pod for pod in pods if pod.status.phase is not Phase.GONE]
        for_each(lambda pod: self._delete(pod, graces[pod.launch]), alive)

    def observe(self, launches: Collection[LaunchRef]) -> Mapping[int, LaunchStatus]:
        pods = _newest(self._pods()) if launches else {}
        statuses = {}
        for launch in launches:
            pod, status = pods.get(launch), self._endings.get(launch)
            if pod and not (status and pod.status.phase is Phase.GONE):
                status = self._status_of(pod)
            if status:
                statuses[launch.id] = status
            if not status or status.phase is Phase.GONE:
                self._seen_gone.add(launch)
        return statuses

    def sweep(self, launches: Collection[LaunchRef], fence: Fence = unfenced) -> None:
        listed, pods, old_s = set(launches), self._pods(), time.time() - ORPHAN_AGE_S
        newest, ended = _newest(pods), self._seen_gone - listed
        unwanted = [
            pod
            for pod in pods
            if (pod.launch not in listed or pod is not newest[pod.launch])
            and (pod.launch in ended or pod.created_s < old_s)
        ]
        fence()
        for_each(lambda pod: self._delete(pod, ORPHAN_GRACE_S), unwanted)
        kinds = [("/api/v1", "services"), (f"/apis/{COMPUTE_DOMAIN_API}", "computedomains")]
        if version := self._devices.templates_api:
            kinds.append((f"/apis/{version}", TEMPLATES))
        for api, kind in kinds:
            self._sweep_kind(api, kind, _attempts(listed), _attempts(ended), old_s)
        self._seen_gone -= ended
        self._events = {key: read for key, read in self._events.items() if read[0] > old_s}
        self._endings = {launch: status for launch, status in self._endings.items() if launch in listed}

    def logs(self, launch: LaunchRef, offset: int, limit: int) -> LogChunk:
        pod = _newest(self._pods(f"{LAUNCH}={launch.id}")).get(launch)
        return self._logs.read(launch, pod, offset, limit)

    def _read_steerable_pod(self, item: Object) -> KubePod | None:
        pod = read_steerable_pod(item)
        if self.steerer and isinstance(pod, Candidate) and pod.state.is_gated:
            self.steerer.has_news = True
        return pod

    def _look(self, uids: Collection[str]) -> Sight:
        """Return what there is to steer, surveying first if ours is old or did not look for these."""
        unheard_of = {*uids}.difference(self._looked_for, self._sight.steered.workloads)
        self._looked_for = uids
        if unheard_of or (uids and abs(time.time() - self._sight.ended_s) > SURVEY_LASTS_S):
            self.survey()
        return self._sight

    def _pods(self, *selectors: str) -> list[OurPod]:
        listed = self._api.items("/api/v1/pods", labelSelector=",".join([OURS, *selectors]))
        return [pod for item in listed if (pod := read_our_pod(item, time.time()))]

    def _status_of(self, pod: OurPod) -> LaunchStatus:
        now_s = time.time()
        if not events.needs_events(pod, now_s):
            return pod.status
        own = [it for it in self._pod_events(pod.namespace) if it["involvedObject"].get("uid") == pod.uid]
        return events.status_with_events(pod, own, now_s)

    def _pod_events(self, namespace: str) -> list[Object]:
        read_s, found = self._events.get(namespace, (0, []))
        if abs(time.time() - read_s) >= events.ASK_EVERY_S:
            path = f"/api/v1/namespaces/{namespace}/events"
            try:
                found = list(self._api.items(path, fieldSelector="involvedObject.kind=Pod"))
            except Refusal:  # An older jobs.yaml does not grant it.
                found = []
            self._events[namespace] = time.time(), found
        return found

    def _connect_ranks(self, attempt: AttemptSpec) -> bool:
        """Create what the ranks share. True if that includes a ComputeDomain."""
        namespace = f"namespaces/{attempt.profile['namespace']}"
        self._api.create(f"/api/v1/{namespace}/services", manifests.service(attempt))
        if not attempt.profile.get("compute_domain", True):
            return False
        try:
            domains = f"/apis/{COMPUTE_DOMAIN_API}/{namespace}/computedomains"
            self._api.create(domains, manifests.compute_domain(attempt))
        except Refusal as refusal:
            if refusal.code == HTTPStatus.NOT_FOUND:  # The cluster has no such CRD.
                return False
            raise
        return True

    def _create_pod(
        self,
        attempt: AttemptSpec,
        launch: LaunchRef,
        gpus: GpuRequest,
        taints: Collection[Taint],
        in_domain: bool,
    ) -> None:
        pod = manifests.pod(attempt, launch, gpus, pool=self._pool, site_taints=taints, in_domain=in_domain)
        with self._noting_refusal([launch]):
            self._api.create(f"/api/v1/namespaces/{attempt.profile['namespace']}/pods", pod)

    @contextmanager
    def _noting_refusal(self, launches: Sequence[LaunchRef]) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            if refusal.code == HTTPStatus.CONFLICT:  # Two writers met at a quota, and the next try may pass.
                raise
            self._refuse(launches, str(refusal))

    def _refuse(self, launches: Sequence[LaunchRef], message: str) -> None:
        self._endings.update(dict.fromkeys(launches, LaunchStatus(Phase.GONE, CANNOT_START, message=message)))

    def _delete(self, pod: OurPod, grace_s: int) -> None:
        """Save the pod's log and delete it. A second, shorter grace counts from the first deletion."""
        if not pod.is_deleted:
            self._logs.save(replace(pod, grace_s=grace_s))
        if not pod.is_deleted or max(1, grace_s) < pod.grace_s:
            self._remove(pod.path, pod.uid, grace_s)

    def _remove(self, path: str, uid: str, grace_s: int = 1) -> None:
        try:
            self._api.delete(path, uid, grace_s)
        except Refusal as refusal:  # One namespace's trouble must not hold up the jobs of the others.
            logger.warning("Could not delete %s. %s", path, refusal)

    def _sweep_kind(
        self, api: str, kind: str, live: set[tuple[str, str]], ended: set[tuple[str, str]], old_s: float
    ) -> None:
        try:
            found = [
                item["metadata"] for item in self._api.items(f"{api}/{kind}", labelSelector=f"{OURS},{GROUP}")
            ]
        except Refusal as refusal:
            if refusal.code == HTTPStatus.NOT_FOUND:
                return
            raise
        for metadata in found:
            attempt = metadata["labels"].get(JOB), metadata["labels"].get(ATTEMPT)
            is_over = attempt in ended or seconds(metadata["creationTimestamp"]) < old_s
            if is_over and attempt not in live and "deletionTimestamp" not in metadata:
                path = f"{api}/namespaces/{metadata['namespace']}/{kind}/{metadata['name']}"
                self._remove(path, metadata["uid"])


def _refresh(*mirrors: Mirror[Any]) -> None:
    for_each(lambda mirror: mirror.refresh(), mirrors)


def _newest(pods: Sequence[OurPod]) -> dict[LaunchRef, OurPod]:
    """Return each launch's newest pod. It has two only if one is left from a database that was replaced."""
    return {pod.launch: pod for pod in sorted(pods, key=lambda pod: pod.created_s)}


def _attempts(launches: Collection[LaunchRef]) -> set[tuple[str, str]]:
    return {(str(launch.job_id), str(launch.attempt)) for launch in launches}
