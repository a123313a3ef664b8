"""How workloads ended: as their Jobs say, or else as their pods last were."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from apps.clusters.kubernetes.batch import DELETED, BatchJob
from apps.clusters.kubernetes.candidates import Candidate
from apps.clusters.kubernetes.jobs import uid_of
from apps.clusters.kubernetes.objects import KubePod, Object, condition_of
from apps.clusters.view import Ending
from apps.engine.model import Outcome

REMEMBER_S = 900
"""How long a departure is kept. A deleted Job ends only with its pods, so this outlasts a usual grace."""
_WORST_FIRST = (Outcome.FAILED, Outcome.CANCELLED, Outcome.SUCCEEDED)
# Operators also delete the workers of a job that has succeeded, or failed.
_KINDS_THAT_DELETION_CANCELS = {"Pod", "PodGroup", "Job", "Deployment", "StatefulSet", "LeaderWorkerSet"}


class _Departure(NamedTuple):
    seen_s: float
    uid: str
    is_a_job: bool
    created_s: float
    ending: Ending | None


class Departures:
    """The GPU pods and Jobs that have left lately. Watches add to it from their own threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: deque[_Departure] = deque()

    def pod_left(self, pod: KubePod, last: Object) -> None:
        if pod.gang:
            ending = _pod_ending(pod.gang.member.kind, last)
            # A steered pod may have been a job by itself.
            for uid in {uid_of(pod), pod.state.uid} if isinstance(pod, Candidate) else {uid_of(pod)}:
                self._add(_Departure(time.time(), uid, False, pod.created_s, ending))

    def job_left(self, job: BatchJob, last: Object) -> None:
        ending = job.ending or Ending(Outcome.CANCELLED, why=DELETED)
        self._add(_Departure(time.time(), uid_of(job.pod), True, job.pod.created_s, ending))

    def endings(self, jobs: Iterable[BatchJob], *, but: Container[str]) -> dict[str, Ending]:
        """Return by uid how each workload ended, `but` for those that go on. `jobs` still exist."""
        now_s = time.time()
        with self._lock:
            while self._recent and self._recent[0].seen_s < now_s - REMEMBER_S:
                self._recent.popleft()
            recent = list(self._recent)
        parts = defaultdict(list)
        for each in recent:
            parts[each.uid].append(each)
        for job in jobs:
            uid = uid_of(job.pod)
            parts[uid].append(_Departure(now_s, uid, True, job.pod.created_s, job.ending))
        return {uid: ending for uid, own in parts.items() if uid not in but and (ending := _ending_of(own))}

    def _add(self, departure: _Departure) -> None:
        with self._lock:
            self._recent.append(departure)


def _ending_of(parts: Sequence[_Departure]) -> Ending | None:
    """Return the worst ending of a workload's parts, passing over those that were followed by new ones."""
    parts = [part for part in parts if part.is_a_job] or parts
    newest_s = max(part.created_s for part in parts)
    endings = [part.ending for part in parts if part.seen_s > newest_s + 1 or part.created_s == newest_s]
    known = [ending for ending in endings if ending]
    worst = min(known, key=lambda ending: _WORST_FIRST.index(ending.outcome), default=None)
    if not worst or (len(known) < len(endings) and worst.outcome is not Outcome.FAILED):
        return None
    times = [ending.at_s for ending in known]
    return Ending(worst.outcome, max(times) if all(times) else 0, worst.why)


def _pod_ending(kind: str, pod: Object) -> Ending | None:
    status = pod.get("status") or {}
    if (disruption := condition_of(status, "DisruptionTarget")).get("status") == "True":
        return Ending(Outcome.FAILED, why=f"its pod was evicted: {disruption.get('reason')}")
    # Many trainers exit 0 on TERM, so a deleted pod's phase says nothing.
    if pod["metadata"].get("deletionTimestamp") or status.get("phase") not in ("Succeeded", "Failed"):
        is_cancelled = kind in _KINDS_THAT_DELETION_CANCELS
        return Ending(Outcome.CANCELLED, why="its pods were deleted") if is_cancelled else None
    if status["phase"] == "Succeeded":
        return Ending(Outcome.SUCCEEDED)
    return Ending(Outcome.FAILED, why=f"its pod {pod['metadata']['name']} failed")
