"""The fleet and its jobs, with the indexes that make decisions quick and the only ways to change them."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, fields
from heapq import heappush
from math import inf
from typing import Any, TypeVar

from apps.engine import actions
from apps.engine.capacity import is_split
from apps.engine.holds import Hold
from apps.engine.model import Cause, Exit, Health, Job, Node, Outcome, Plan, Rack, Seats, Team, Window
from apps.engine.move_budget import overspent_after
from apps.engine.node_sets import NodeSet, RackLog
from apps.engine.node_sets import by_id as by_id
from apps.engine.policy import Policy
from apps.engine.shared_nodes import SharedNodes
from apps.engine.sizing import node_gpus_by_type

T = TypeVar("T")
HASTY_CAUSES = (Cause.ERROR, Cause.STALL, Cause.FAULT)
"""After these a job has little left to save, so it gets the short grace."""


def queue_order(job: Job) -> tuple[bool, bool, int, float, float, int]:
    if job.stands_as:
        return (job.preemptible, not job.displaced, -job.priority, *job.stands_as)
    return (job.preemptible, not job.displaced, -job.priority, job.team.recent_gpu_s, job.submitted_s, job.id)


@dataclass(slots=True)
class Trial:
    """Changes that are undone unless someone keeps them."""

    before: dict[Job, Job] = field(default_factory=dict)
    kept: bool = False


class State:
    """The fleet, jobs and plans. Ties are broken by id, so a kept state and a loaded one decide alike."""

    def __init__(
        self, racks: Iterable[Rack], jobs: Iterable[Job] = (), *, policy: Policy, now_s: float = 0.0
    ) -> None:
        self.policy = policy
        self.now_s = now_s
        self.observed_s = inf
        """When the backend last reported, if that may be before now. Silence since then proves nothing."""
        self.racks = sorted(racks, key=by_id)
        self._rack_log = RackLog()
        self.everywhere = NodeSet(dict.fromkeys(self.racks), self._rack_log)
        self.slice_nodes = self.everywhere.slice_nodes
        self.node_gpus = node_gpus_by_type(self.racks)
        """For each GPU type, the GPUs in one of its nodes. The commonest type is first."""
        self.spines = sorted({rack.spine for rack in self.racks} - {""})
        self.expects_alerts = True
        """Whether a health signal may yet explain a rank's error."""
        self.overspent_moves = 0.0
        """By how much the budget of moves is overspent. Actions count once they are taken."""
        self.jobs: dict[int, Job] = {}
        self.plans: list[Plan] = []
        self.holds: list[Hold] = []
        """Only for looking ahead. Decisions go by what the holds have made of their nodes."""
        self.actions: list[actions.Action] = []

        self.troubled_racks: set[Rack] = set()
        self.sharers: set[Job] = set()
        self.shared_nodes = SharedNodes()
        self.checks: set[Job] = set()
        self.windows: dict[Window, frozenset[Node]] = {}
        """The nodes that have maintenance or a reservation due, grouped by when."""
        self.closing_times_s: list[float] = []
        """Each time at which a window closes to someone, in order."""
        self.windows_memo: dict[object, Any] = {}
        """Results derived from the windows alone. Emptied whenever they change."""
        self.flagged_nodes: frozenset[Node] = frozenset()
        self.queue: list[Job] = []
        self.kinds: dict[Job, object] = {}
        """The kind of each waiting job that a `Sieve` has seen since the job last changed."""
        self.unable_to_run: dict[Team, tuple[object, int]] = {}
        """On what terms a team's queue was last read, and how many jobs at its front could not run."""
        self.running: set[Job] = set()
        self.unsettled: set[Job] = set()
        self.expecting: set[Job] = set()
        self.preemptible_nodes = 0
        self.reservation_passers: set[Job] = set()
        self.time_limits: list[tuple[float, int]] = []
        self._trial: Trial | None = None
        self._longest_grace_s: int | None = None

        self.admit(jobs)
        self.nodes_changed([node for rack in self.racks for node in rack.nodes])

    @property
    def idle_nodes(self) -> int:
        return self.everywhere.census().idle_nodes

    def of_type(self, gpu_type: str) -> NodeSet:
        """Return the nodes of one GPU type, or every node if none is named."""
        return self.everywhere.of_types(frozenset([gpu_type])) if gpu_type else self.everywhere

    def longest_grace_of_movers_s(self) -> int:
        if self._longest_grace_s is None:
            self._longest_grace_s = max((job.grace_s for job in self.jobs.values() if job.movable), default=0)
        return self._longest_grace_s

    def ranks_that_are_over(self, job: Job) -> list[int]:
        """Return the ranks that were told to stop and have gone, or that we have given up waiting for."""
        given_up_s = min(self.now_s, self.observed_s) - self.policy.stuck_after_s
        return [rank for rank, until_s in job.leaving.items() if rank in job.exits or until_s <= given_up_s]

    # News from outside.

    def submit(self, job: Job) -> None:
        self._admit(job)

    def admit(self, jobs: Iterable[Job]) -> None:
        """Add jobs as they are, with any seats that they have. This decides nothing."""
        is_in_order, racks = not self.queue, set[Rack]()
        self._longest_grace_s = None
        for job in sorted(jobs, key=queue_order):
            is_plain = job.is_queued and not (job.running or job.cancelled or job.checked_node or job.outcome)
            if is_plain and is_in_order:  # Most of a long queue.
                self.jobs[job.id] = job
                for queue in self._queues_of(job):
                    queue.append(job)
            else:
                self._admit(job)
                racks |= job.racks
        for rack in racks:
            self._index_rack(rack)

    def drop(self, jobs: Collection[Job]) -> None:
        """Take jobs out with no action, so that newer copies can be admitted in their place."""
        for job in jobs:
            self._unindex_job(job)
            del self.jobs[job.id]
        for rack in {rack for job in jobs for rack in job.racks}:
            self._index_rack(rack)

    def sort_queues(self) -> None:
        """Put the queues in order again, after a change to teams' recent use or to `stands_as`."""
        self.unable_to_run.clear()
        self.queue.sort(key=queue_order)
        for team in {job.team for job in self.queue}:
            team.queue.sort(key=queue_order)
        for rack in {rack for job in self.reservation_passers for rack in job.racks}:
            rack.memo.clear()  # The order says whom these jobs give way to.

    def report_exits(self, job: Job, exits: dict[int, Exit]) -> None:
        job.exits = job.exits | exits
        if Exit.ERROR in exits.values():
            job.error_seen_s = min(job.error_seen_s, self.now_s)
        self.unsettled.add(job)

    def cancel(self, job: Job) -> None:
        job.cancelled = True
        self.unsettled.add(job)

    def nodes_changed(self, nodes: Collection[Node]) -> None:
        """Update the indexes after a change to these nodes' health, holds or maintenance."""
        for node in nodes:
            node.takes_work = node.is_sound and not node.opened
        self._index_windows(frozenset(nodes))
        self.unable_to_run.clear()
        self.flagged_nodes = self.flagged_nodes.difference(nodes) | {node for node in nodes if node.flagged}
        for rack in {node.rack for node in nodes}:
            self._index_rack(rack)

    def take_actions(self, count: int | None = None) -> list[actions.Action]:
        """Remove and return the first `count` actions, or all, and charge them to the budget of moves."""
        taken = self.actions[:count]
        self.actions = self.actions[len(taken) :]
        self.overspent_moves = overspent_after(self.overspent_moves, taken, self.policy, len(self.racks))
        return taken

    # Decisions.

    def reserve(self, job: Job, seats: Seats) -> None:
        """Make the job next owner of exactly these seats."""
        with self._changing(job):
            job.next_seats = seats
            _count_gpus(job, seats)
            if not job.running:
                job.seats = _kept_seats(job)

    def start(self, job: Job, seats: Seats, *, passed_reservation: bool = False) -> None:
        is_new_attempt = not job.running
        with self._changing(job):
            job.seats, job.next_seats = (seats if is_new_attempt else job.seats | seats), {}
            if is_new_attempt:
                job.attempt += 1
                job.kept_gpu_type = next(iter(seats.values())).node.rack.gpu_type
                _count_gpus(job, seats)
                job.running, job.started_s, job.passed_reservation, job.displaced = (
                    True,
                    self.now_s,
                    passed_reservation,
                    False,
                )
                self._watch_time_limit(job)
        self.actions.append(actions.Start(job, job.attempt, seats, is_new_attempt))

    def stop(
        self,
        job: Job,
        cause: Cause,
        why: str,
        failed_on: Node | None = None,
        *,
        is_free_restart: bool = False,
    ) -> None:
        grace_s = self.policy.grace_for(job, in_haste=cause in HASTY_CAUSES)
        with self._changing(job):
            job.cause, job.awaits_move, job.awaits_alert = cause, False, False
            job.leaving = dict.fromkeys(job.seats, self.now_s + grace_s) | job.leaving
            if cause is Cause.MOVE:
                job.moves, job.moved_s = job.moves + 1, self.now_s
        self.actions.append(
            actions.Stop(job, job.attempt, cause, grace_s, why, None, failed_on, is_free_restart)
        )

    def stop_ranks(self, job: Job, ranks: Collection[int], cause: Cause, why: str) -> None:
        grace_s = self.policy.grace_for(job, in_haste=cause in HASTY_CAUSES)
        with self._changing(job):
            job.leaving = dict.fromkeys(ranks, self.now_s + grace_s) | job.leaving
        self.actions.append(actions.Stop(job, job.attempt, cause, grace_s, why, frozenset(ranks)))

    def unstop(self, job: Job) -> None:
        self.actions.append(actions.Unstop(job, job.attempt, job.stop_refusal))
        with self._changing(job):
            job.moves -= job.cause is Cause.MOVE
            job.cause, job.leaving, job.next_seats, job.displaced = None, {}, {}, False
            job.stop_refusal, job.stop_refused_s, job.stays = "", self.now_s, True
            job.misplaced, job.misplaced_ranks = "", frozenset()

    def release_ranks(self, job: Job, ranks: Collection[int]) -> None:
        stuck = self._close_stuck_nodes(job, ranks)
        self.actions.append(
            actions.Release(job, job.attempt, frozenset(ranks), stuck, self.now_s - job.started_s)
        )
        with self._changing(job):
            job.seats = {rank: seat for rank, seat in job.seats.items() if rank not in ranks}
            job.leaving = {rank: until_s for rank, until_s in job.leaving.items() if rank not in ranks}
            job.exits = {rank: how for rank, how in job.exits.items() if rank not in ranks}
            if Exit.ERROR not in job.exits.values():
                job.error_seen_s, job.awaits_alert, job.error_is_recoverable = inf, False, False

    def end_attempt(self, job: Job) -> None:
        ran_s = self.now_s - job.started_s
        stuck = self._close_stuck_nodes(job, job.seats)
        self.actions.append(actions.Release(job, job.attempt, None, stuck, ran_s))
        with self._changing(job):
            job.ran_s += ran_s
            job.running = job.passed_reservation = job.awaits_move = job.error_is_recoverable = False
            job.misplaced, job.misplaced_ranks, job.error_seen_s = "", frozenset(), inf
            job.cause = job.checkpoint_s = job.heartbeat_s = job.idle_since_s = None
            job.seats, job.leaving, job.exits = _kept_seats(job), {}, {}

    def finish(self, job: Job, outcome: Outcome, why: str = "") -> None:
        if job.running:
            self.end_attempt(job)
        if job.next_seats:
            self.reserve(job, {})
        self._unindex_job(job)
        del self.jobs[job.id]
        self.actions.append(actions.Finish(job, outcome, why))

    def send_to_front(self, job: Job) -> None:
        with self._changing(job):
            job.displaced = True
        self.reserve(job, {})

    def note(self, job: Job, what: str, why: str) -> None:
        self.actions.append(actions.Note(job, what, why))

    @contextmanager
    def what_if(self) -> Iterator[Trial]:
        """Undo the stops and reservations made inside, unless the trial is marked as kept."""
        self._trial = trial = Trial()
        recorded = len(self.actions)
        try:
            yield trial
        finally:
            self._trial = None
            if not trial.kept:
                for job, before in trial.before.items():
                    with self._changing(job):
                        for attribute in fields(Job):
                            setattr(job, attribute.name, getattr(before, attribute.name))
                del self.actions[recorded:]

    # Indexes.

    def _changing(self, job: Job) -> _Change:
        if self._trial is not None and job not in self._trial.before:
            self._trial.before[job] = copy(job)
        return _Change(self, job)

    def _admit(self, job: Job) -> None:
        self.jobs[job.id] = job
        if job.running and not job.is_observed and is_split(job):
            job.misplaced = "one of its slices spans racks"
        self._index_job(job)
        if job.running:
            self._watch_time_limit(job)

    def _watch_time_limit(self, job: Job) -> None:
        if job.time_left_s < inf and not job.is_steered:
            heappush(self.time_limits, (job.ends_s, job.id))

    def _close_stuck_nodes(self, job: Job, ranks: Iterable[int]) -> frozenset[int]:
        stuck = frozenset(ranks).difference(job.exits)
        if stuck:
            nodes = [job.seats[rank].node for rank in stuck]
            for node in nodes:
                node.stuck = True
            self.nodes_changed(nodes)
        return stuck

    def _queues_of(self, job: Job) -> tuple[list[Job], ...]:
        if job.checked_node or job.waits_on:
            return ()
        return (
            (self.queue,) if job.preemptible or job.team.quota_gpus == inf else (self.queue, job.team.queue)
        )

    def _team_queue_changed(self, job: Job) -> None:
        if known := self.unable_to_run.get(job.team):
            place = bisect_left(job.team.queue, queue_order(job), key=queue_order)
            self.unable_to_run[job.team] = known[0], min(known[1], place)

    def _index_windows(self, nodes: frozenset[Node]) -> None:
        """Regroup these nodes. A group that stays the same stays one object, as node sets are keyed by it."""
        arrivals: dict[Window, set[Node]] = {}
        for node in nodes:
            if node.vacate_s < inf or node.reservations:
                arrivals.setdefault(node.window, set()).add(node)
        windows = dict.fromkeys(arrivals, frozenset[Node]()) | self.windows
        for window, group in windows.items():
            if group & nodes != (arrived := arrivals.get(window, set())):
                windows[window] = group - nodes | arrived
        windows = {window: group for window, group in windows.items() if group}
        if windows != self.windows:
            self.windows, self.windows_memo = windows, {}
            reserved_s = {from_s for window in windows for _, from_s in window.reservations}
            self.closing_times_s = sorted(reserved_s.union(window.vacate_s for window in windows))

    def _index_job(self, job: Job) -> None:
        self._longest_grace_s = None
        for node, gpus in job.seats.values():
            node.owners[job] = gpus
        for node, gpus in job.next_seats.values():
            node.next_owners[job] = gpus
        if job.running:
            self.running.add(job)
        if job.next_seats:
            self.expecting.add(job)
        if (
            job.exits
            or job.leaving
            or job.cause
            or job.cancelled
            or job.outcome
            or job.wanted_ranks
            or job.misplaced
            or job.heartbeat_s is not None
        ):
            self.unsettled.add(job)
        if job.passed_reservation:
            self.reservation_passers.add(job)
        if job.shares_node and job.seats:
            self.sharers.add(job)
        if job.checked_node:
            self.checks.add(job)
        if job.is_queued:
            for queue in self._queues_of(job):
                insort(queue, job, key=queue_order)
            self._team_queue_changed(job)
        elif job.preemptible:
            self.preemptible_nodes += job.nodes
        else:
            job.team.guaranteed_gpus += job.gpus

    def _unindex_job(self, job: Job) -> None:
        self._longest_grace_s = None
        for node, _ in job.seats.values():
            del node.owners[job]
        for node, _ in job.next_seats.values():
            del node.next_owners[job]
        self.running.discard(job)
        self.expecting.discard(job)
        self.unsettled.discard(job)
        self.reservation_passers.discard(job)
        self.sharers.discard(job)
        self.checks.discard(job)
        if job.is_queued:
            for queue in self._queues_of(job):
                del queue[bisect_left(queue, queue_order(job), key=queue_order)]
            self.kinds.pop(job, None)
            self._team_queue_changed(job)
        elif job.preemptible:
            self.preemptible_nodes -= job.nodes
        else:
            job.team.guaranteed_gpus -= job.gpus

    def _index_rack(self, rack: Rack) -> None:
        idle: list[Node] = []
        vacating: list[Node] = []
        usable, troubled = 0, False
        for node in rack.nodes:
            if not node.takes_work:
                troubled = troubled or (node.health is Health.FAILED and bool(node.owners))
                continue
            usable += 1
            if node.next_owners:
                continue
            for owner in node.owners:
                if owner.cause is None:
                    break
            else:
                (vacating if node.owners else idle).append(node)

        self._rack_log.add(rack)
        rack.idle, rack.vacating, rack.usable = idle, vacating, usable
        rack.memo.clear()
        if self.sharers or self.shared_nodes.groups:
            self.shared_nodes.update(rack)
        _mark(self.troubled_racks, rack, troubled)


class _Change:
    """Takes a job out of the indexes while its fields change, then puts it back and records new claims."""

    __slots__ = ("job", "next_seats", "seats", "state")

    def __init__(self, state: State, job: Job) -> None:
        self.state, self.job, self.seats, self.next_seats = state, job, job.seats, job.next_seats

    def __enter__(self) -> None:
        self.state._unindex_job(self.job)

    def __exit__(self, *_: object) -> None:
        state, job = self.state, self.job
        state._index_job(job)
        every = (self.seats, self.next_seats, job.seats, job.next_seats)
        for rack in {node.rack for seats in every for node, _ in seats.values()}:
            state._index_rack(rack)
        if job.seats != self.seats or job.next_seats != self.next_seats:
            state.actions.append(actions.Claim(job))


def _count_gpus(job: Job, seats: Seats) -> None:
    """Settle the size of a job that takes whole nodes of any type, now that it is given some."""
    if not (job.node_gpus or job.shares_node) and len(seats) == job.nodes:
        job.gpus = job.nodes * seats[0].node.gpus


def _kept_seats(job: Job) -> Seats:
    return {rank: seat for rank, seat in job.next_seats.items() if job.seats.get(rank) == seat}


def _mark(members: set[T], member: T, belongs: bool) -> None:
    if belongs:
        members.add(member)
    else:
        members.discard(member)
