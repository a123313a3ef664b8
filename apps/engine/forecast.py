"""Looks ahead for people: when jobs should start, and what would start now. No decision depends on it."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from heapq import heappop, heappush, nsmallest
from math import inf

from apps.engine.admission import fits_when_emptied, is_over_quota
from apps.engine.eligibility import nodes_for, parts_of
from apps.engine.eviction import may_pass_reservation
from apps.engine.model import Job, Rack
from apps.engine.node_sets import NodeSet
from apps.engine.placement import place
from apps.engine.queue import firsts_waiting
from apps.engine.reservation import free_s, reserve_for, strictest
from apps.engine.sizing import Shape
from apps.engine.state import State, queue_order


def starts_s(state: State, jobs: Iterable[Job]) -> dict[Job, float]:
    """Estimate the starts of the queue's front, in order, if all ran to their limits and nothing moved."""
    starts: dict[Job, float] = {}
    # A guaranteed job can count on the nodes of preemptible ones, so the two kinds see different calendars.
    calendars: dict[bool, _Calendar] = {}
    for job in jobs:
        nodes = nodes_for(state, job)
        if is_over_quota(state, job) or not fits_when_emptied(state, job, nodes):
            starts[job] = inf
            continue
        if job.preemptible not in calendars:
            calendars[job.preemptible] = _Calendar(state, job)
        starts[job] = calendars[job.preemptible].book(job, parts_of(state, job, nodes))
    return starts


class _Calendar:
    """When each node comes free, rack by rack."""

    def __init__(self, state: State, first: Job) -> None:
        self.racks = {rack.id: rack for rack in state.racks}
        self.free_s = {
            rack: sorted(
                max(state.now_s, free_s(state, node, first)) for node in rack.nodes if node.takes_work
            )
            for rack in state.racks
        }
        self.soonest: dict[tuple[int, NodeSet], list[tuple[float, int]]] = {}
        self.shared: dict[NodeSet, tuple[float, int]] = {}
        """When the last node that was booked for sharing comes free, and its GPUs that are left."""

    def book(self, job: Job, parts: list[NodeSet]) -> float:
        nodes = min(parts, key=lambda part: self._peek_s(job, part)) if len(parts) > 1 else parts[0]
        if not job.shares_node:
            return self._book_nodes(job, nodes)
        from_s, gpus_left = self.shared.get(nodes, (inf, 0))
        if job.gpus > gpus_left:
            from_s, gpus_left = self._book_nodes(job, nodes), next(iter(nodes.racks)).nodes[0].gpus
        self.shared[nodes] = from_s, gpus_left - job.gpus
        return from_s

    def _peek_s(self, job: Job, nodes: NodeSet) -> float:
        size = job.slice_nodes
        ready_s = [at_s for rack in nodes.racks for at_s in self._slices_ready_s(rack, size, nodes)]
        return nsmallest(job.slices, ready_s)[-1] if len(ready_s) >= job.slices else inf

    def _book_nodes(self, job: Job, nodes: NodeSet) -> float:
        size, start_s = job.slice_nodes, -inf
        if (size, nodes) not in self.soonest:
            self.soonest[size, nodes] = sorted(
                (self._ready_s(rack, size, nodes), rack.id) for rack in nodes.racks
            )
        soonest, taken = self.soonest[size, nodes], list[Rack]()
        while len(taken) < job.slices:
            at_s, rack_id = heappop(soonest)
            rack = self.racks[rack_id]
            if at_s == self._ready_s(
                rack, size, nodes
            ):  # Or the rack was booked since, and has a newer entry.
                start_s = max(start_s, at_s)
                taken.append(rack)
                self.free_s[rack] = self.free_s[rack][size:] + [inf] * size
                heappush(soonest, (self._ready_s(rack, size, nodes), rack_id))
        for rack in taken:
            self.free_s[rack] = sorted(self.free_s[rack][:-size] + [start_s + job.time_left_s] * size)
            for (other_size, others), entries in self.soonest.items():
                if rack in others.racks:
                    heappush(entries, (self._ready_s(rack, other_size, others), rack.id))
        return start_s

    def _ready_s(self, rack: Rack, size: int, nodes: NodeSet) -> float:
        return next(iter(self._slices_ready_s(rack, size, nodes)), inf)

    def _slices_ready_s(self, rack: Rack, size: int, nodes: NodeSet) -> list[float]:
        """Say when each slice fits the rack, at worst: nodes that the job may not use come free first."""
        closed = rack.usable - len(nodes.in_service(rack)) if nodes.racks[rack] else 0
        return self.free_s[rack][closed + size - 1 :: size]


def largest_job_now(state: State, like: Job, slice_nodes: int | None) -> Shape | None:
    """Find the largest job with the same team, priority and limits that would start on idle nodes at once."""
    if state.policy.paused or not state.racks:
        return None
    nodes = nodes_for(state, like)
    size, census = slice_nodes or nodes.slice_nodes, nodes.census()
    most_idle = max(idle for idle, racks in enumerate(census.racks_by_idle) if racks or not idle)
    shapes = [(slices * size, size) for slices in range(1, census.slices_that_fit(size) + 1)]
    shapes += [(count, count) for count in range(1, most_idle + 1) if count < size or not slice_nodes]
    per_node = next((gpus for name, gpus in state.node_gpus.items() if name in nodes.gpu_types), 1)
    sizes = [Shape(count, size, count * per_node) for count, size in sorted(shapes, reverse=True)]
    sizes += [Shape(1, 1, gpus, shares_node=True) for gpus in range(per_node - 1, 0, -1)]

    firsts = [] if like.preemptible or may_pass_reservation(state, like) else firsts_waiting(state)
    ahead = [first for first in firsts if queue_order(first.job) < queue_order(like)]
    allowance = strictest([reserve_for(state, *first).allowance_for(state, like) for first in ahead])
    for shape in sizes:
        job = replace(like, **asdict(shape), node_gpus=per_node)
        if not is_over_quota(state, job) and place(state, job, nodes_for(state, job), allowance):
            return shape
    return None
