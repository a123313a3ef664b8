"""Plays the engine forward on a state that is then thrown away, to see what a change would do to jobs.

Every job runs to its time limit and uses all of its grace. Nothing fails, and nothing is submitted.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf

from apps.engine import actions, cycle, holds
from apps.engine.maintenance import end_s, leaves_s
from apps.engine.model import Cause, Exit, Health, Job, Node, Outcome
from apps.engine.state import State, by_id

MOST_PASSES = 100
"""For the wait until the change begins, and again for what follows it."""


class Fate(StrEnum):
    """What becomes of a job, the worst first."""

    FAILS = "fails"
    QUEUES = "queues"
    MOVES = "moves"
    ENDS = "ends"
    """It was ending anyway, or reaches its time limit as it stops."""
    STAYS = "stays"
    NOT_OURS = "not_ours"
    """It stays, and only its owner can stop it."""


@dataclass(frozen=True, slots=True)
class Effect:
    job: int
    fate: Fate
    racks: list[str]
    """Where it runs afterwards, if it moves."""
    makes_room: bool
    """It is not on the nodes, and is stopped for a job that is."""
    is_late: bool
    """Its grace ends after the change has begun."""


def of_hold(state: State, hold: holds.Hold) -> list[Effect]:
    state.holds.append(hold)
    state.nodes_changed(holds.apply(state.holds, state.now_s))
    return _Rehearsal(state, hold.nodes, hold.starts_s, hold.team).run()


def of_failure(state: State, nodes: Collection[Node]) -> list[Effect]:
    for node in nodes:
        node.health = Health.FAILED
    state.nodes_changed(nodes)
    return _Rehearsal(state, frozenset(nodes), state.now_s).run()


class _Rehearsal:
    def __init__(self, state: State, nodes: frozenset[Node], begins_s: float, team: str = "") -> None:
        self.state, self.nodes, self.team = state, nodes, team
        self.begins_s = max(begins_s, state.now_s)
        self.notice_s = self.begins_s - state.now_s
        self.tenants: set[Job] = set()
        self.bystanders: set[Job] = set()
        self.graces_s: dict[Job, int] = {}
        """Of the tenants that were stopped."""
        self.fates: dict[Job, Fate] = {}
        self.racks: dict[Job, list[str]] = {}
        state.policy, state.observed_s = replace(state.policy, paused=False), inf
        for job in state.jobs.values():
            job.heartbeat_s = None  # Or every job would stall as the clock runs on.

    def run(self) -> list[Effect]:
        state = self.state
        self._play()
        for passes_left in range(MOST_PASSES, 0, -1):
            if state.now_s >= self.begins_s:
                break
            # A busy fleet has more events than there are passes, so a pass then takes several.
            times = [at_s for at_s in self._events_s() if at_s < self.begins_s] + [self.begins_s]
            self._advance(times[(len(times) - 1) // passes_left])
        for _ in range(MOST_PASSES):
            if not (self._is_in_flight() and (times := self._events_s())):
                break
            self._advance(times[0])
        return [it for job in sorted(self.tenants | self.bystanders, key=by_id) if (it := self._effect(job))]

    def _is_in_flight(self) -> bool:
        followed = self.tenants | self.bystanders
        return any(job.leaving or job.next_seats for job in followed if job.id in self.state.jobs)

    def _events_s(self) -> list[float]:
        state = self.state
        times = {at_s for hold in state.holds for at_s in (hold.starts_s, hold.ends_s)}
        for job in state.jobs.values():
            if job.running:
                times.update(job.leaving.values(), [job.ends_s, job.error_seen_s + state.policy.alert_wait_s])
        for window, group in state.windows.items():
            times.update(leaves_s(state, job, window) for job in {it for n in group for it in n.owners})
        return sorted(at_s for at_s in times if state.now_s < at_s < inf)

    def _advance(self, now_s: float) -> None:
        state = self.state
        before_s, state.now_s = state.now_s, now_s
        if any(before_s < at_s <= now_s for hold in state.holds for at_s in (hold.starts_s, hold.ends_s)):
            state.nodes_changed(holds.apply(state.holds, now_s))
        self._play()

    def _play(self) -> None:
        """Have the engine decide, until no rank is left to go at this moment."""
        self._end_ranks()
        while True:
            self.tenants.update(self._there())
            cycle.decide(self.state)
            self._follow(self.state.take_actions())
            if not self._end_ranks():
                return

    def _end_ranks(self) -> bool:
        """Do as a backend would: report the ranks whose grace is over. Returns whether there were any."""
        state, has_news = self.state, False
        for job in [job for job in state.jobs.values() if job.running]:
            gone = {rank for rank, until_s in job.leaving.items() if until_s <= state.now_s}
            if job.is_steered and job.ends_s <= state.now_s:  # Its cluster enforces the limit.
                job.outcome, gone = job.outcome or Outcome.SUCCEEDED, set(job.seats)
            if gone := gone - job.exits.keys():
                state.report_exits(job, dict.fromkeys(gone, Exit.STOPPED))
                has_news = True
        return has_news

    def _there(self) -> set[Job]:
        """Return the jobs on the nodes that the change concerns."""
        jobs = {job for node in self.nodes for job in (*node.owners, *node.next_owners)}
        return {
            job
            for job in jobs
            if end_s(self.state, job) > self.begins_s
            and not (job.ends_because or job.cancelled or job.is_observed)
            and not (self.team and (job.preemptible or job.team.name == self.team))
        }

    def _follow(self, taken: list[actions.Action]) -> None:
        for action in taken:
            match action:
                case actions.Stop(job=job) if job in self.tenants:
                    self.graces_s[job] = action.grace_s
                    if job.ends_because and action.cause is not Cause.TIME_LIMIT:
                        self.fates[job] = Fate.FAILS
                case actions.Stop(job=job, cause=Cause.PREEMPTION | Cause.MOVE):
                    heirs = {heir for node, _ in job.seats.values() for heir in node.next_owners}
                    if not heirs.isdisjoint(self.tenants):
                        self.bystanders.add(job)
                case actions.Start(job=job) if job in self.tenants or job in self.bystanders:
                    self.racks[job] = sorted(str(rack) for rack in job.racks)

    def _effect(self, job: Job) -> Effect | None:
        if job.id not in self.state.jobs:
            fate = self.fates.get(job, Fate.MOVES if job in self.racks else Fate.ENDS)
        elif job.is_queued:
            fate = Fate.QUEUES
        elif self.nodes.isdisjoint(node for node, _ in job.seats.values()) or job in self.graces_s:
            fate = Fate.MOVES
        else:
            fate = Fate.NOT_OURS if job.is_steered and not (job.yields and job.can_stop) else Fate.STAYS
        racks = self.racks.get(job, []) if fate is Fate.MOVES else []
        is_late = 0 < self.notice_s < self.graces_s.get(job, 0)
        return Effect(job.id, fate, racks, job not in self.tenants, is_late)
