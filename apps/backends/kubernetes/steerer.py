"""The `Steerer` protocol, filled by Kubernetes.

It acts on the last survey, which may be older than its own writes. So each patch names the version that it
was made for, and the server itself is asked before a launch is called gone.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from http import HTTPStatus
from typing import NamedTuple

from apps.backends.base import BackendUnavailable, Fence, LaunchStatus, Phase
from apps.backends.kubernetes import pinning, stopping
from apps.backends.kubernetes.api import Api, Refusal, for_each
from apps.backends.kubernetes.notices import Notices
from apps.backends.kubernetes.pods import UNSCHEDULABLE_S, is_about_a_claim
from apps.backends.steering import SteeredJob, SteeredLaunch
from apps.batches import batched
from apps.clusters.kubernetes.objects import Object
from apps.clusters.kubernetes.steered import Steered, SteeredPod, SteeredWorkload, Stop, TopOwner
from apps.engine.model import Cause

logger = logging.getLogger(__name__)

KEEP_S = 120
"""How long a launch lasts without a pod. The Job controller waits 10, 20, 40, then 80 s to replace one."""
KEEP_IN_ORDER_S = 1800
"""The same for a rank whose first pod is not made until the ranks before it run."""
AWAY_S = 60
"""After this long without a call, another process may have seen pods come and go."""
PATCHES_FOR_EACH_FENCE = 128
BOUND_AFTER_ALL = "its pods have been bound after all, and are running"

PodsByLaunch = Mapping[int, Sequence[SteeredPod]]


class Sight(NamedTuple):
    """What one survey found, and when by the wall clock."""

    steered: Steered
    began_s: float
    ended_s: float


class KubernetesSteerer:
    def __init__(self, api: Api, pool: str, look: Callable[[Collection[str]], Sight]) -> None:
        """`look` is given the uids of the workloads that have launches."""
        self._api, self._pool, self._look = api, pool, look
        self._sight = Sight(Steered(), 0, 0)
        self.has_news = False
        self.known: dict[str, Collection[int]] = {}
        """The ids of each steered job's launches, by its uid."""
        self._notices = Notices(api)
        self._untold: dict[str, tuple[str, float]] = {}
        self._told_unbound: dict[str, str] = {}
        self._called_s = 0.0
        self._empty_since_s: dict[int, float] = {}
        self._unbound_since_s: dict[int, float] = {}
        """By launch. A pod's own condition dates from its gate, and so includes its time in the queue."""
        self._patched: set[tuple[str, str]] = set()
        """The uid and version of each object that we changed, so that no patch is sent twice."""

    def recall(self, launches: Mapping[str, Collection[int]]) -> None:
        self.known = dict(launches)

    def steer(self, jobs: Sequence[SteeredJob], fence: Fence) -> Mapping[int, LaunchStatus]:
        self.known |= {job.uid: [launch.ref.id for launch in job.launches] for job in jobs}
        sight = self._sight = self._look({job.uid for job in jobs})
        steered = sight.steered
        self._forget_all_but(jobs, steered)
        statuses: dict[int, LaunchStatus] = {}
        for job in jobs:
            try:
                statuses |= self._steer_one(job, sight, fence)
            except BackendUnavailable as trouble:
                logger.warning("Could not steer %s; the others go on. %s", job.external_name, trouble)
        self._patch([(pod, pinning.release(pod)) for pod in steered.to_release], fence)
        being_stopped = {job.uid for job in jobs if _is_being_stopped(job, statuses)}
        owners = [owner for uid, owner in steered.suspended_by_us.items() if uid not in being_stopped]
        self._patch([(owner, stopping.suspension(owner, suspended=False)) for owner in owners], fence)
        return statuses

    def let_go(self, uids: Sequence[str], fence: Fence) -> None:
        steered = self._sight.steered
        tolerations = pinning.tolerations_for(self._pool, steered.site_taints)
        pods = [pod for uid in uids if uid in steered.workloads for pod in steered.workloads[uid].members]
        self._patch([(pod, pinning.hand_back(pod, tolerations)) for pod in pods if pod.is_gated], fence)

    def explain(self, reasons: Mapping[str, str]) -> None:
        sight = self._sight
        self._untold |= {uid: (reason, time.time()) for uid, reason in reasons.items()}
        for uid, (reason, since_s) in list(self._untold.items()):
            if workload := sight.steered.workloads.get(uid):
                self._notices.add(workload, reason)
            if workload or since_s < sight.began_s:
                del self._untold[uid]
        self._notices.send_some()

    def _forget_all_but(self, jobs: Sequence[SteeredJob], steered: Steered) -> None:
        was_away, self._called_s = time.monotonic() - self._called_s > AWAY_S, time.monotonic()
        ids = set() if was_away else {launch.ref.id for job in jobs for launch in job.launches}
        self._empty_since_s = {key: at_s for key, at_s in self._empty_since_s.items() if key in ids}
        self._unbound_since_s = {key: at_s for key, at_s in self._unbound_since_s.items() if key in ids}
        self._told_unbound = {uid: why for uid, why in self._told_unbound.items() if uid in steered.workloads}
        seen: list[SteeredPod | TopOwner] = [*steered.to_release, *steered.suspended_by_us.values()]
        for workload in steered.workloads.values() if self._patched else ():
            seen += [*workload.members, *([workload.owner] if workload.owner else [])]
        self._patched &= {(it.uid, it.resource_version) for it in seen}

    def _steer_one(self, job: SteeredJob, sight: Sight, fence: Fence) -> dict[int, LaunchStatus]:
        workload = sight.steered.workloads.get(job.uid)
        pods = defaultdict(list)
        for pod in workload.members if workload else ():
            if pod.pinned_launch is not None:
                pods[pod.pinned_launch].append(pod)
        statuses: dict[int, LaunchStatus] = {}
        if workload is None or workload.has_ended or job.stop_cause is Cause.ENDED:
            over = [launch for launch in job.launches if not pods.get(launch.ref.id)]
        elif self._runs_after_all(job, workload, pods):
            return {
                it.ref.id: LaunchStatus(Phase.RUNNING, stop_refusal=BOUND_AFTER_ALL) for it in job.launches
            }
        else:
            refusal = self._stop(job, workload, pods, fence)
            over = self._stopped(job, workload, pods) + self._lapsed(job, workload, pods)
            going = {launch.ref.id for launch in over}
            standing = [it for it in job.launches if _stands(job, it) and it.ref.id not in going]
            trouble = self._pin(standing, workload, pods, sight.steered, fence)
            statuses = {
                it.ref.id: self._status(workload, it, pods.get(it.ref.id, ()), trouble) for it in standing
            }
            self._tell_if_unbound(workload, statuses)
            if refusal:
                asked = [it for it in job.launches if _may_refuse(it) and not it.is_released]
                statuses |= {it.ref.id: LaunchStatus(Phase.RUNNING, stop_refusal=refusal) for it in asked}
                over = [it for it in over if it.ref.id not in statuses]
        # A survey from before the launch may not show what the launch was made for.
        over = [launch for launch in over if launch.stop_cause or launch.created_s < sight.began_s]
        if over and not stopping.pinned_pods(self._api, [launch.ref for launch in over]):
            statuses |= {it.ref.id: LaunchStatus(Phase.GONE, signalled=bool(it.stop_cause)) for it in over}
        return statuses

    def _runs_after_all(self, job: SteeredJob, workload: SteeredWorkload, pods: PodsByLaunch) -> bool:
        """Return whether it is to stop for a pod that could not be bound, though all of them run by now."""
        owner = workload.owner
        is_asked = workload.is_suspended or (owner and (owner.uid, owner.resource_version) in self._patched)
        return (
            job.stop_cause is Cause.FAULT
            and not is_asked
            and any(launch.is_misplaced for launch in job.launches)
            and not any(launch.is_node_out or launch.is_released for launch in job.launches)
            and all(pods.get(launch.ref.id) for launch in job.launches)
            and all(pod.is_running and not pod.is_terminating for pod in workload.members)
        )

    def _stop(self, job: SteeredJob, workload: SteeredWorkload, pods: PodsByLaunch, fence: Fence) -> str:
        """Ask for the pods of the launches that are to stop. Returns the words of a refusal, if any."""
        asked = [
            launch
            for launch in job.launches
            if launch.stop_cause not in (None, Cause.ENDED) and pods.get(launch.ref.id)
        ]
        if workload.stop is Stop.EVICT:
            asked = [it for it in asked if any(not pod.is_terminating for pod in pods[it.ref.id])]
        elif not job.stop_cause:
            return ""
        if not asked or workload.is_suspended:
            return ""
        if workload.stop is Stop.EVICT:
            all_or_none = all(_may_refuse(launch) for launch in asked)
            try:
                return stopping.evict(self._api, [it.ref for it in asked], fence, all_or_none=all_or_none)
            except Refusal as refusal:
                return str(refusal)
        if workload.stop is Stop.SUSPEND and workload.owner:
            return self._patch([(workload.owner, stopping.suspension(workload.owner, suspended=True))], fence)
        return "it has no stop that would do it no harm"

    def _stopped(self, job: SteeredJob, workload: SteeredWorkload, pods: PodsByLaunch) -> list[SteeredLaunch]:
        """Return the launches that were to stop and have. While a stop can be refused, all stay."""
        asked = [launch for launch in job.launches if not _stands(job, launch)]
        is_undecided = not workload.is_suspended and any(
            not pod.is_terminating for it in asked if not it.is_released for pod in pods.get(it.ref.id, ())
        )
        return [
            launch
            for launch in asked
            if not pods.get(launch.ref.id)
            and (launch.is_released or not (is_undecided and _may_refuse(launch)))
        ]

    def _lapsed(self, job: SteeredJob, workload: SteeredWorkload, pods: PodsByLaunch) -> list[SteeredLaunch]:
        """Return the launches that nobody stopped, but that no pod will come for."""
        standing = [launch for launch in job.launches if _stands(job, launch)]
        empty = [launch for launch in standing if not pods.get(launch.ref.id)]
        now_s, steering = time.monotonic(), workload.steering
        for launch in standing:
            if pods.get(launch.ref.id):
                self._empty_since_s.pop(launch.ref.id, None)
            else:
                self._empty_since_s.setdefault(launch.ref.id, now_s)
        if workload.is_suspended and not workload.is_suspended_by_us:
            return empty if len(empty) == len(standing) else []

        def has_lapsed(launch: SteeredLaunch) -> bool:
            is_awaited = workload.starts_in_order and not launch.has_run and len(empty) < len(standing)
            return (
                now_s - self._empty_since_s[launch.ref.id] > (KEEP_IN_ORDER_S if is_awaited else KEEP_S)
                or launch.ref.rank >= steering.nodes
                or (launch.is_node_out and not steering.can_stop)
            )

        if not _has_begun(standing, pods):
            fits = {launch.ref.rank for launch in standing} >= _ranks_to_run(workload)
            return empty if not fits or any(map(has_lapsed, empty)) else []
        # The last ranks to finish stay until their workload says how it ended.
        finished = workload.finished_ranks if len(empty) < len(standing) else frozenset()
        return [launch for launch in empty if has_lapsed(launch) or launch.ref.rank in finished]

    def _pin(
        self,
        standing: Sequence[SteeredLaunch],
        workload: SteeredWorkload,
        pods: PodsByLaunch,
        steered: Steered,
        fence: Fence,
    ) -> str:
        """Pin the gated pods whose turn has come. Returns the words of a refusal, if any."""
        gated = [pod for pod in workload.members if pod.is_gated and not pod.is_terminating]
        # Until a pod has left its node, the scheduler would find no room there for the next.
        free: dict[int | None, SteeredLaunch] = {
            launch.ref.rank: launch
            for launch in standing
            if not (launch.is_node_out or any(pod.is_terminating for pod in pods.get(launch.ref.id, ())))
        }
        if workload.is_suspended or not gated:
            return ""
        if not _has_begun(standing, pods):
            ranks = _ranks_to_run(workload)
            is_whole = workload.starts_in_order or ranks <= {pod.rank for pod in gated}
            if workload.steering.waits_on or not is_whole or not ranks <= free.keys():
                return ""
        tolerations = pinning.tolerations_for(self._pool, steered.site_taints)
        pins = [(pod, pinning.pin(pod, free[pod.rank].ref, tolerations)) for pod in gated if pod.rank in free]
        return self._patch(pins, fence)

    def _patch(self, patches: Sequence[tuple[SteeredPod | TopOwner, Object]], fence: Fence) -> str:
        """Send the patches, passing over objects that have changed. Returns any refusal, in words."""
        refusals, failures = [], []

        def send(patch: tuple[SteeredPod | TopOwner, Object]) -> None:
            target, changes = patch
            try:
                self._api.patch(target.path, changes)
            except Refusal as refusal:
                if refusal.code not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                    refusals.append(str(refusal))
                    return
            except BackendUnavailable as trouble:
                failures.append(str(trouble))
                return
            self._patched.add((target.uid, target.resource_version))

        unsent = [
            patch for patch in patches if (patch[0].uid, patch[0].resource_version) not in self._patched
        ]
        for batch in batched(unsent, PATCHES_FOR_EACH_FENCE):
            fence()
            for_each(send, batch)
        if refusals or failures:
            logger.warning("A steering patch will be sent again. %s", min(refusals + failures))
        return min(refusals, default="")

    def _status(
        self, workload: SteeredWorkload, launch: SteeredLaunch, pods: Sequence[SteeredPod], refusal: str
    ) -> LaunchStatus:
        unbound = next(
            (pod for pod in pods if pod.why_unbound and not (pod.node or pod.is_terminating)), None
        )
        if unbound is None:
            self._unbound_since_s.pop(launch.ref.id, None)
        else:
            since_s = self._unbound_since_s.setdefault(launch.ref.id, time.monotonic())
            if time.monotonic() - since_s > UNSCHEDULABLE_S:
                why = f"{launch.ref.node} cannot take rank {launch.ref.rank} ({unbound.why_unbound})"
                is_placed_again = workload.steering.can_stop and not is_about_a_claim(unbound.why_unbound)
                return LaunchStatus(Phase.PENDING, message=why, misplaced=why if is_placed_again else "")
        if any(pod.is_running for pod in pods):
            return LaunchStatus(Phase.RUNNING)
        return LaunchStatus(Phase.PENDING, message="" if pods else refusal)

    def _tell_if_unbound(self, workload: SteeredWorkload, statuses: Mapping[int, LaunchStatus]) -> None:
        why = next((status.message for status in statuses.values() if status.message), "")
        if why != self._told_unbound.get(workload.uid, ""):
            self._told_unbound[workload.uid] = why
            self._notices.add(workload, why)


def _stands(job: SteeredJob, launch: SteeredLaunch) -> bool:
    return not (job.stop_cause or launch.stop_cause or launch.is_released)


def _may_refuse(launch: SteeredLaunch) -> bool:
    """Return whether its stop is called off if the cluster objects. After a fault we keep asking."""
    return launch.stop_cause not in (None, Cause.FAULT, Cause.ENDED)


def _has_begun(standing: Sequence[SteeredLaunch], pods: PodsByLaunch) -> bool:
    return any(launch.has_run or pods.get(launch.ref.id) for launch in standing)


def _ranks_to_run(workload: SteeredWorkload) -> set[int]:
    return set(range(workload.steering.nodes)) - workload.finished_ranks


def _is_being_stopped(job: SteeredJob, statuses: Mapping[int, LaunchStatus]) -> bool:
    awaited = [statuses.get(launch.ref.id) for launch in job.launches if not launch.is_released]
    return bool(job.stop_cause) and any(not status or status.phase is not Phase.GONE for status in awaited)
