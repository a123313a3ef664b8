"""Looks ahead for people: when jobs should start, and what would start now. No decision depends on it."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from heapq import heapify, heappop, heappush
from math import inf

from apps.engine.admission import fits_when_emptied, is_over_quota
from apps.engine.eligibility import nodes_for
from apps.engine.eviction import may_pass_reservation
from apps.engine.model import Job
from apps.engine.placement import NO_LIMITS, place
from apps.engine.queue import first_waiting
from apps.engine.reservation import free_s, reserve_for
from apps.engine.sizing import Shape
from apps.engine.state import State, queue_order


def starts_s(state: State, jobs: Iterable[Job]) -> dict[Job, float]:
    """Estimate the starts of the queue's front, in order, if all ran to their limits and nothing moved."""
    starts: dict[Job, float] = {}
    # A guaranteed job can count on the nodes of preemptible ones, so the two kinds see different calendars.
    calendars: dict[bool, _Calendar] = {}
    for job in jobs:
        if is_over_quota(state, job) or not fits_when_emptied(job, nodes_for(state, job)):
            starts[job] = inf
            continue
        if job.preemptible not in calendars:
            calendars[job.preemptible] = _Calendar(state, job)
        starts[job] = calendars[job.preemptible].book(job)
    return starts


class _Calendar:
    """When each node comes free, rack by rack."""

    def __init__(self, state: State, first: Job) -> None:
        self.free_s = [
            sorted(max(state.now_s, free_s(state, node, first)) for node in rack.nodes if node.takes_work)
            for rack in state.racks
        ]
        self.soonest: dict[int, list[tuple[float, int]]] = {}
        self.gpus_per_node = state.racks[0].nodes[0].gpus
        self.shared_from_s, self.shared_gpus_left = inf, 0

    def book(self, job: Job) -> float:
        if not job.shares_node:
            return self._book_nodes(job)
        if job.gpus > self.shared_gpus_left:
            self.shared_from_s, self.shared_gpus_left = self._book_nodes(job), self.gpus_per_node
        self.shared_gpus_left -= job.gpus
        return self.shared_from_s

    def _book_nodes(self, job: Job) -> float:
        size, start_s = job.slice_nodes, -inf
        soonest = self._soonest(size)
        taken: list[int] = []
        while len(taken) < job.slices:
            at_s, rack = heappop(soonest)
            if at_s == self._ready_s(
                rack, size
            ):  # Otherwise the rack was booked since, and has a newer entry.
                start_s = max(start_s, at_s)
                taken.append(rack)
                self.free_s[rack] = self.free_s[rack][size:] + [inf] * size
                heappush(soonest, (self._ready_s(rack, size), rack))
        for rack in taken:
            self.free_s[rack] = sorted(self.free_s[rack][:-size] + [start_s + job.time_left_s] * size)
            for other_size, entries in self.soonest.items():
                heappush(entries, (self._ready_s(rack, other_size), rack))
        return start_s

    def _soonest(self, size: int) -> list[tuple[float, int]]:
        if size not in self.soonest:
            self.soonest[size] = [(self._ready_s(rack, size), rack) for rack in range(len(self.free_s))]
            heapify(self.soonest[size])
        return self.soonest[size]

    def _ready_s(self, rack: int, size: int) -> float:
        return self.free_s[rack][size - 1] if size <= len(self.free_s[rack]) else inf


def largest_job_now(state: State, like: Job, slice_nodes: int | None) -> Shape | None:
    """Find the largest job with the same team, priority and limits that would start on idle nodes at once."""
    if state.policy.paused or not state.racks:
        return None
    size = slice_nodes or state.slice_nodes
    most_idle = max((len(rack.idle) for rack in state.racks), default=0)
    shapes = [
        (slices * size, size) for slices in range(1, state.everywhere.census().slices_that_fit(size) + 1)
    ]
    shapes += [(nodes, nodes) for nodes in range(1, most_idle + 1) if nodes < size or not slice_nodes]
    per_node = state.racks[0].nodes[0].gpus
    sizes = [Shape(nodes, size, nodes * per_node) for nodes, size in sorted(shapes, reverse=True)]
    sizes += [Shape(1, 1, gpus, shares_node=True) for gpus in range(per_node - 1, 0, -1)]

    first = first_waiting(state)
    is_behind = first is not None and queue_order(first) < queue_order(like)
    reservation = reserve_for(state, first, nodes_for(state, first)) if first and is_behind else None
    is_bound = reservation is not None and not (like.preemptible or may_pass_reservation(state, like))
    allowance = reservation.allowance_for(state, like) if reservation and is_bound else NO_LIMITS
    for shape in sizes:
        job = replace(like, **asdict(shape))
        if not is_over_quota(state, job) and place(state, job, nodes_for(state, like), allowance):
            return shape
    return None
