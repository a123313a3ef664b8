"""When waiting jobs should start, if all ran to their limits and used their graces. No decision needs it."""

from collections import defaultdict, deque
from collections.abc import Collection
from heapq import heapify, heappop, heappush
from math import inf

from apps.engine.admission import exceeds_whole_quota
from apps.engine.calendar import Calendar, Slot, gone_s, stay_s
from apps.engine.model import Job, Recovery, Team
from apps.engine.reservation import handover_s
from apps.engine.sieve import Sieve
from apps.engine.state import State

SHORT_QUEUE = 100
"""A queue of up to this many jobs is always played out."""
MOST_WORK = 100_000
"""A longer one is played until the calendar has done this much work, which books several hundred jobs."""


def starts_s(state: State, jobs: Collection[Job]) -> dict[Job, float]:
    """Estimate the starts of these queued jobs. Infinite where no time can be given.

    A job is left out if the queue is too long to play out as far as its start.
    """
    if state.policy.paused:
        return dict.fromkeys(jobs, inf)
    return _Estimate(state).of(jobs)


def takeover_s(state: State, job: Job) -> float:
    """Estimate the start of a job that has been promised its nodes. A pause holds up moves not yet begun."""
    owners = {job, *(owner for node, _ in job.next_seats.values() for owner in node.owners)}
    return inf if state.policy.paused and any(it.awaits_move for it in owners) else handover_s(state, job)


class _OutOfWork(Exception):
    pass


class _Quota:
    """When a team's jobs give back their GPUs. Ask about its waiting jobs in their order."""

    def __init__(self, team: Team, releases: list[tuple[float, int]], now_s: float) -> None:
        self.left_gpus = team.quota_gpus - sum(gpus for _, gpus in releases)
        self.releases, self.at_s = releases, now_s
        heapify(releases)

    def allows_s(self, job: Job) -> float:
        while self.left_gpus < job.gpus:
            at_s, gpus = heappop(self.releases)
            self.at_s, self.left_gpus = max(self.at_s, at_s), self.left_gpus + gpus
        return self.at_s

    def take(self, job: Job, until_s: float) -> None:
        self.left_gpus -= job.gpus
        heappush(self.releases, (until_s, job.gpus))


class _Estimate:
    """Books the queue in order. Others pass a job that waits for its quota or for a window to end."""

    def __init__(self, state: State) -> None:
        self.state, self.calendar = state, Calendar(state)
        self.starts: dict[Job, float] = {}
        self.most_work = inf if len(state.queue) <= SHORT_QUEUE else MOST_WORK
        self.put_off = [
            (at_s, job.id, job)
            for job, at_s in self.calendar.leavers.items()
            if not job.preemptible and (job.movable or job.recovery is not Recovery.NONE)
        ]
        heapify(self.put_off)
        self.lines: defaultdict[Team, deque[Job]] = defaultdict(deque)
        """Each team's jobs that wait for its quota. The first is among those put off."""
        releases: defaultdict[Team, list[tuple[float, int]]] = defaultdict(list)
        for job in state.jobs.values():
            if job.team.quota_gpus < inf and not (job.is_queued or job.preemptible):
                releases[job.team].append((gone_s(state, job), job.gpus))
        teams = {job.team for job in state.queue if job.team.quota_gpus < inf}
        self.quotas = {team: _Quota(team, releases[team], state.now_s) for team in teams}

    def of(self, jobs: Collection[Job]) -> dict[Job, float]:
        self.starts = {job: inf for job in jobs if exceeds_whole_quota(job)}
        try:
            self._play(list(reversed(list(jobs))))
        except _OutOfWork:
            known = [job for job in jobs if job in self.starts or not self.calendar.could_ever_hold(job)]
            return {job: self.starts.get(job, inf) for job in known}
        return {job: self.starts.get(job, inf) for job in jobs}

    def _play(self, unanswered: list[Job]) -> None:
        sieve, kind = Sieve(self.state), None
        for job in sieve.sift(self.state.queue):
            while unanswered and unanswered[-1] in self.starts:
                unanswered.pop()
            if not unanswered:
                return
            if job.preemptible is not kind:
                if kind is not None:
                    self._book_put_off(inf)
                self.calendar.see_as(job)
                kind = job.preemptible
            if exceeds_whole_quota(job) or not self._consider(job):
                sieve.refuse_kind(job)
        if kind is not None:
            self._book_put_off(inf)

    def _find(self, job: Job, from_s: float) -> Slot:
        if self.calendar.work > self.most_work:
            raise _OutOfWork
        return self.calendar.find(job, from_s)

    def _consider(self, job: Job) -> bool:
        """Book the job or put it off. Returns False if no job of its kind has anywhere to run."""
        now_s, quota = self.state.now_s, self._quota_of(job)
        if quota and self.lines[job.team]:
            self.lines[job.team].append(job)
            return True
        slot = self._find(job, now_s)
        if not slot.nodes:
            self.starts[job] = inf
            return self.calendar.could_ever_hold(job)
        if quota and quota.allows_s(job) > now_s:
            self.lines[job.team].append(job)
            self._put_off_for_quota(job)
        else:
            while self.put_off and self.put_off[0][0] <= slot.start_s:
                self._book_put_off(self.put_off[0][0])
                slot = self._find(job, now_s)
            if slot.awaits_opening and not quota:
                heappush(self.put_off, (slot.ready_s, job.id, job))
            else:
                self._book(job, slot)
        return True

    def _quota_of(self, job: Job) -> _Quota | None:
        return None if job.preemptible or job.running else self.quotas.get(job.team)

    def _put_off_for_quota(self, job: Job) -> None:
        if (at_s := self.quotas[job.team].allows_s(job)) < inf:
            heappush(self.put_off, (at_s, job.id, job))

    def _book_put_off(self, by_s: float) -> None:
        while self.put_off and self.put_off[0][0] <= by_s:
            from_s, _, job = heappop(self.put_off)
            self._book(job, self._find(job, from_s))
            if (line := self.lines[job.team]) and line[0] is job:
                line.popleft()
                while line and not self._find(line[0], self.state.now_s).nodes:
                    self.starts[line.popleft()] = inf
                if line:
                    self._put_off_for_quota(line[0])

    def _book(self, job: Job, slot: Slot) -> None:
        until_s = slot.start_s + stay_s(self.state, job)
        if job.running:
            until_s -= self.calendar.leavers[job] - job.started_s
        self.starts[job] = slot.start_s
        self.calendar.book(job, slot, until_s)
        if quota := self._quota_of(job):
            quota.take(job, until_s)
