"""When the first waiting job is sure to fit, going by time limits, and what backfill must leave for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from itertools import islice
from math import inf
from typing import NamedTuple

from apps.engine.eligibility import parts_of
from apps.engine.eviction import gives_way
from apps.engine.model import Job, Node, Rack
from apps.engine.node_sets import NodeSet
from apps.engine.placement import NO_LIMITS, Allowance
from apps.engine.state import State


class RackChance(NamedTuple):
    """When a rack will have room for one more slice. The best sorts first."""

    at_s: float
    nodes_awaited: int
    rack_id: int
    rack: Rack


class First(NamedTuple):
    """The first job that waits for one GPU type or its team's reserved nodes, and those nodes."""

    job: Job
    nodes: NodeSet


@dataclass(slots=True)
class Reservation:
    job: Job
    start_s: float
    """Infinite if it waits for a job with no time limit. Its racks are kept for it all the same."""
    allowance: Allowance

    def allowance_for(self, state: State, job: Job) -> Allowance:
        ends_s = state.now_s + job.time_left_s
        return NO_LIMITS if ends_s <= self.start_s and ends_s < inf else self.allowance


def strictest(allowances: Sequence[Allowance]) -> Allowance:
    """Combine allowances. Two may name one rack if a team has reserved part of it."""
    if len(allowances) == 1:
        return allowances[0]
    return {
        rack: min(it.get(rack, most) for it in allowances) for one in allowances for rack, most in one.items()
    }


def reserve_for(state: State, job: Job, nodes: NodeSet) -> Reservation:
    """Reserve racks for the job in the part of its nodes where it can start soonest."""
    parts = parts_of(state, job, nodes)
    if len(parts) > 1:
        parts = [part for part in parts if part.census().slices_when_emptied(job.slice_nodes) >= job.slices]
        parts.sort(key=lambda part: -part.census().idle_nodes)
    return min((_reserve_in(state, job, part) for part in parts or [nodes]), key=lambda it: it.start_s)


def has_room_by(state: State, job: Job, nodes: NodeSet, by_s: float) -> bool:
    """Whether a reservation would start by then. A yes is much quicker than making one."""
    for part in parts_of(state, job, nodes):
        in_time = (chance for chance in _all_chances(state, job, part) if chance.at_s <= by_s)
        if len(list(islice(in_time, job.slices))) == job.slices:
            return True
    return False


def _reserve_in(state: State, job: Job, nodes: NodeSet) -> Reservation:
    size = job.slice_nodes
    chosen = nsmallest(job.slices, _all_chances(state, job, nodes))
    start_s = max(state.now_s, chosen[-1].at_s) if chosen else inf
    allowance: dict[Rack, int] = {}
    for *_, rack in chosen:
        if rack not in allowance:
            # With no date, no busy node can be counted on to come back first.
            by_s = start_s if start_s < inf else state.now_s
            allowance[rack] = sum(free_s(state, node, job) <= by_s for node in nodes.in_service(rack))
        allowance[rack] -= size
    return Reservation(job, start_s, allowance)


def _all_chances(state: State, job: Job, nodes: NodeSet) -> Iterator[RackChance]:
    # A rack's chances are the same for any job of this shape, unless someone there was let in ahead of a
    # particular job, or has yet to start and so has an end that moves with the clock.
    passed = {node.rack for other in state.reservation_passers for node, _ in other.seats.values()}
    unsettled = {node.rack for other in state.expecting for node, _ in other.next_seats.values()}
    for_shape, for_job = (RackChance, job.slice_nodes, job.preemptible), (RackChance, job)
    for rack, members in nodes.racks.items():
        key: tuple[object, ...] = for_job if rack in passed else for_shape
        if members:
            key = (*key, members)
        if rack in unsettled or key not in rack.memo:
            rack.memo[key] = _chances(state, rack, job, nodes)
        yield from rack.memo[key]


def _chances(state: State, rack: Rack, job: Job, nodes: NodeSet) -> list[RackChance]:
    times = sorted([free_s(state, node, job) for node in nodes.in_service(rack)])
    free = times.count(-inf)
    return [
        RackChance(times[count - 1], count - free, rack.id, rack)
        for count in range(job.slice_nodes, len(times) + 1, job.slice_nodes)
    ]


def handover_s(state: State, job: Job) -> float:
    """Return when the last grace in the job's way ends."""
    owners = {owner for node, _ in job.next_seats.values() for owner in node.owners} | {job}
    ends_s = [
        state.now_s + owner.grace_s if owner.awaits_move else max(owner.leaving.values(), default=0)
        for owner in owners
    ]
    return max([state.now_s, *ends_s])


def free_s(state: State, node: Node, for_job: Job) -> float:
    latest = -inf
    for owner in node.owners:
        if not (owner.cause or owner.awaits_move or gives_way(state, owner, for_job)):
            latest = max(latest, owner.ends_s)
    for owner in node.next_owners:
        if not owner.preemptible:
            latest = max(latest, handover_s(state, owner) + owner.time_left_s)
    return latest
