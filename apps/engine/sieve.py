"""Passes over the waiting jobs that are like one already refused, so that a long queue costs little."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import inf
from operator import attrgetter

from apps.engine.closings import ends_with_the_same_nodes
from apps.engine.model import Job
from apps.engine.state import State

EVERY_BAND = -1
_traits_of = attrgetter(
    *("nodes", "slice_nodes", "gpus", "shares_node", "same_spine"),
    *("gpu_type", "kept_gpu_type", "node_gpus", "only_nodes", "avoided"),
    *("preemptible", "movable", "grace_s"),
)


class Sieve:
    """Remembers refusals during one walk down the queue.

    Jobs are of one kind if they have the same team, size and choice of hardware, and yield alike. Only their
    time limits can then give them different nodes: the longer a job, the more windows close to it. So the
    times at which windows close cut the future into bands, and a refusal covers some of a kind's bands.
    """

    def __init__(self, state: State) -> None:
        self.state = state
        self._closing_times_s = state.closing_times_s
        self._refused: dict[object, int] = {}
        """For each kind, a bit mask of the bands in which its jobs end in vain."""

    def sift(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """Yield the jobs that no refusal covers by the time that their turn comes."""
        kinds, refused = self.state.kinds, self._refused
        now_s, times_s = self.state.now_s, self._closing_times_s
        for job in jobs:
            bands = refused.get(kinds.get(job) or self._kind_of(job)) if refused else None
            if bands is None or not (
                bands == EVERY_BAND or bands >> bisect_left(times_s, now_s + job.time_left_s) & 1
            ):
                yield job

    def refuse_kind(self, job: Job) -> None:
        """Pass over the jobs of this one's kind, whatever their time limits."""
        self._refused[self._kind_of(job)] = EVERY_BAND

    def refuse(self, job: Job, *, and_longer: bool) -> None:
        """Pass over the jobs of this one's kind that have the same nodes, and if asked, those with fewer."""
        if not self._closing_times_s:
            self.refuse_kind(job)
            return
        after_s, by_s = ends_with_the_same_nodes(self.state, job)
        bands = EVERY_BAND << bisect_right(self._closing_times_s, after_s)
        if by_s < inf and not and_longer:
            bands &= ~(EVERY_BAND << bisect_right(self._closing_times_s, by_s))
        kind = self._kind_of(job)
        past = ~(EVERY_BAND << bisect_left(self._closing_times_s, self.state.now_s))  # No job ends in these.
        self._refused[kind] = self._refused.get(kind, 0) | bands | past

    def forget(self) -> None:
        self._refused.clear()

    def _kind_of(self, job: Job) -> object:
        if job.running:  # It has lost all its ranks, and its end does not follow from its time limit.
            return job
        kind = self.state.kinds.get(job) or _token_for(id(job.team), _traits_of(job))
        if job.is_queued:
            self.state.kinds[job] = kind
        return kind


@lru_cache(maxsize=4096)
def _token_for(*_traits: object) -> object:
    """Return a stand-in for the traits that is quick to hash. If one is dropped, a kind is merely split."""
    return object()
