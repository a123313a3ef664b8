"""When each node comes free, going by time limits and graces. Estimates book jobs into it."""

from collections.abc import Sequence
from heapq import heapify, heappop, heappush, nsmallest
from math import inf
from typing import NamedTuple

from apps.engine.eligibility import avoided, hardware_for, parts_of
from apps.engine.eviction import gives_way
from apps.engine.maintenance import last_start_s, leaves_s
from apps.engine.model import Health, Job, Node, Rack
from apps.engine.node_sets import NodeSet
from apps.engine.reservation import handover_s
from apps.engine.state import State

MOST_CLOSURES_AWAITED = 50
WORK_OF_A_SEARCH = 20


class Slot(NamedTuple):
    """When and where a job could start."""

    ready_s: float
    nodes: list[Node]
    recall_s: float = 0
    """The grace of the jobs that are then stopped for it."""
    awaits_opening: bool = False
    """Its nodes are free earlier, but closed to it."""

    @property
    def start_s(self) -> float:
        return self.ready_s + self.recall_s


class SliceChance(NamedTuple):
    """When a rack has the nodes for one more slice. The best sorts first."""

    at_s: float
    rack_id: int
    number: int
    rack: Rack
    nodes: list[Node]


class Area(NamedTuple):
    """Some nodes, and the same as whole racks and the rest."""

    nodes: frozenset[Node]
    whole_racks: frozenset[Rack]
    other_nodes: list[Node]


class Closure(NamedTuple):
    """Nodes on which one job may not start after `last_start_s`, until `ends_s`."""

    area: Area
    last_start_s: float
    ends_s: float


def gone_s(state: State, job: Job) -> float:
    """Return when a job that has nodes, or is promised some, has left them at the latest."""
    if job.next_seats:
        return handover_s(state, job) + stay_s(state, job)
    if job.cause:
        return max(job.leaving.values(), default=state.now_s)
    return max(state.now_s, job.ends_s) + state.policy.grace_for(job)


def stay_s(state: State, job: Job) -> float:
    return job.time_left_s + state.policy.grace_for(job)


class Calendar:
    def __init__(self, state: State) -> None:
        self.state = state
        self.leavers = self._find_leavers()
        """The running jobs that a window or a reservation will stop, and when."""
        self.work = 0
        """A count of the steps that its searches have taken, weighted roughly by their cost."""
        self._holds = [(hold, _area_of(hold.nodes)) for hold in state.holds]
        self._free_s: dict[Node, float] = {}
        self._recall_s: dict[Node, float] = {}
        """The grace of the jobs that would be stopped to free a node."""
        self._booked: set[Node] = set()
        self._in_order: dict[Rack, list[Node]] = {}
        self._chances: dict[tuple[int, NodeSet], list[SliceChance]] = {}
        """A heap for each slice size and set of nodes."""
        self._rack_chances: dict[Rack, dict[tuple[int, NodeSet], list[SliceChance]]] = {}
        self._shared: dict[NodeSet, tuple[Slot, int]] = {}
        """The last node that was booked for sharing, and its GPUs that are left."""

    def _find_leavers(self) -> dict[Job, float]:
        state, leavers = self.state, dict[Job, float]()
        for window, group in state.windows.items():
            for job in {job for node in group for job in node.owners}:
                if job.running and not (job.cause or job.is_observed):
                    at_s = max(state.now_s, leaves_s(state, job, window))
                    if at_s < leavers.get(job, inf):
                        leavers[job] = at_s
        return leavers

    def see_as(self, job: Job) -> None:
        """Count as free the nodes that this kind of job could have by stopping others. Bookings stand."""
        state = self.state
        read: dict[tuple[Job | None, ...], tuple[float, float]] = {}  # A job's nodes mostly read alike.
        on_hold = {node for hold in state.holds if not hold.team for node in hold.nodes}
        for rack in state.racks:
            self._in_order[rack] = [
                node
                for node in rack.nodes
                if node.health is Health.HEALTHY
                and not (node.stuck or node.blocked_by or node.opened)
                and (node in on_hold or not node.held)
            ]
            for node in set(self._in_order[rack]) - self._booked:
                if (tenants := (*node.owners, None, *node.next_owners)) not in read:
                    read[tenants] = self._read(node, job)
                self._free_s[node], self._recall_s[node] = read[tenants]
            self._sort(rack)
        self._chances.clear()

    def _read(self, node: Node, for_job: Job) -> tuple[float, float]:
        """Return when the node is free, and the grace of those who would be stopped for the job."""
        state = self.state
        free_s, recall_s = state.now_s, 0
        for owner in {*node.owners, *node.next_owners}:
            grace_s = state.policy.grace_for(owner)
            if owner in self.leavers:
                free_s = max(free_s, self.leavers[owner] + grace_s)
            elif owner not in node.next_owners and (owner.cause or owner.awaits_move):
                free_s = max(free_s, max(owner.leaving.values(), default=state.now_s + grace_s))
            elif gives_way(state, owner, for_job):
                recall_s = max(recall_s, grace_s)
            else:
                free_s = max(free_s, gone_s(state, owner))
        return free_s, recall_s

    def _sort(self, rack: Rack) -> None:
        self._in_order[rack].sort(key=lambda node: (self._free_s[node], self._recall_s[node]))
        self._rack_chances[rack] = {}

    def could_ever_hold(self, job: Job) -> bool:
        """Say whether the job's hardware has room for it at all. No booking changes that."""
        return bool(self._soonest(job, hardware_for(self.state, job), self.state.now_s).nodes)

    def find(self, job: Job, from_s: float) -> Slot:
        """Find the job's first slot, clear of holds, windows and others' reservations. It books nothing."""
        suitable = hardware_for(self.state, job)
        slot = self._soonest(job, suitable, from_s)
        if slot.ready_s == inf or _is_clear(slot, closures := self._closures(job)):
            return slot
        earliest_s, bound_s = slot.ready_s, self._no_sooner_than_s(job, suitable, closures, slot.ready_s)
        at_s = max([earliest_s, *(it.ends_s for it in closures if it.ends_s < bound_s)])
        for _ in range(MOST_CLOSURES_AWAITED):
            self.work += len(closures)
            closed = [it for it in closures if it.last_start_s < at_s < it.ends_s]
            slot = self._soonest(job, suitable, at_s, closed)
            opens_s = min((it.ends_s for it in closed), default=inf)
            if slot.ready_s <= opens_s and slot.ready_s < inf and _is_clear(slot, closures):
                return slot._replace(awaits_opening=earliest_s < at_s == slot.ready_s)
            if (at_s := min(opens_s, slot.ready_s)) == inf:
                return slot
        return Slot(inf, [])

    def _closures(self, job: Job) -> list[Closure]:
        state = self.state
        self.work += 2 * len(state.holds)
        closures = [
            Closure(area, last_start_s(state, job, hold.starts_s), hold.ends_s)
            for hold, area in self._holds
            if not hold.team or not (job.preemptible or hold.team == job.team.name)
        ]
        for each in avoided(state, job):
            nodes = frozenset(node for node in self._free_s if node.id == each.node_id)
            closures.append(Closure(_area_of(nodes), -inf, each.until_s))
        return closures

    def _no_sooner_than_s(self, job: Job, nodes: NodeSet, closures: list[Closure], from_s: float) -> float:
        """Return a time before which the job cannot start, so that the openings until then need no search."""
        if self._shared_slot(job, from_s):
            return from_s
        closures_by_rack: dict[Rack, list[Closure]] = {}
        for closure in closures:
            for rack in closure.area.whole_racks:
                closures_by_rack.setdefault(rack, []).append(closure)
        self.work += 3 * len(nodes.racks)
        size, slices, times_s = job.slice_nodes, job.slices, []
        for rack in nodes.racks:
            for chance in self._chances_in(rack, nodes, size)[:slices]:
                at_s = chance.at_s if chance.at_s > from_s else from_s
                for _, closes_s, ends_s in closures_by_rack.get(rack, ()):
                    if closes_s < at_s < ends_s:
                        at_s = ends_s
                times_s.append(at_s)
        return sorted(times_s)[slices - 1]

    def _soonest(self, job: Job, nodes: NodeSet, from_s: float, closed: Sequence[Closure] = ()) -> Slot:
        shared, slots = self._shared_slot(job, from_s), []
        for part in parts_of(self.state, job, nodes):
            self.work += WORK_OF_A_SEARCH
            if (
                shared
                and shared.nodes[0] in part
                and not any(shared.nodes[0] in it.area.nodes for it in closed)
            ):
                slots.append(shared)
            elif chosen := self._first_open(job, part, closed) if closed else self._first(job, part):
                taken = [node for chance in chosen for node in chance.nodes]
                recall_s = max(map(self._recall_s.__getitem__, taken))
                slots.append(Slot(max(from_s, chosen[-1].at_s), taken, recall_s))
        return min(slots, key=lambda slot: slot.start_s, default=Slot(inf, []))

    def _shared_slot(self, job: Job, from_s: float) -> Slot | None:
        if not job.shares_node:
            return None
        slot, gpus_left = self._shared.get(hardware_for(self.state, job), (None, 0))
        return slot if slot and job.gpus <= gpus_left and from_s <= slot.ready_s else None

    def _first(self, job: Job, nodes: NodeSet) -> list[SliceChance]:
        """Return the earliest chance for each of the job's slices, or none if there are too few."""
        size = job.slice_nodes
        if (heap := self._chances.get((size, nodes))) is None:
            heap = [it for rack in nodes.racks for it in self._chances_in(rack, nodes, size)]
            self._chances[size, nodes] = heap
            heapify(heap)
        if len(heap) < job.slices:
            return []
        # A booking only makes nodes later, so an entry is brought up to date when it reaches the top.
        chosen: list[SliceChance] = []
        while len(chosen) < job.slices:
            self.work += 4
            old = heappop(heap)
            chance = self._chances_in(old.rack, nodes, size)[old.number]
            if chance.at_s == old.at_s:
                chosen.append(chance)
            else:
                heappush(heap, chance)
        for chance in chosen:
            heappush(heap, chance)
        return chosen

    def _first_open(self, job: Job, nodes: NodeSet, closed: Sequence[Closure]) -> list[SliceChance]:
        """Do the same among the nodes that are not closed."""
        size, slices = job.slice_nodes, job.slices
        racks = nodes.racks.keys() - set[Rack]().union(*(it.area.whole_racks for it in closed))
        others = set[Node]().union(*(it.area.other_nodes for it in closed))
        partly_closed = racks & {node.rack for node in others}
        self.work += len(racks) + len(others)
        chances = [
            it for rack in racks - partly_closed for it in self._chances_in(rack, nodes, size)[:slices]
        ]
        for rack in partly_closed:
            members = [node for node in nodes.among(rack, self._in_order[rack]) if node not in others]
            chances += self._cut(rack, members, size)
        return nsmallest(slices, chances) if len(chances) >= slices else []

    def _chances_in(self, rack: Rack, nodes: NodeSet, size: int) -> list[SliceChance]:
        known, key = self._rack_chances[rack], (size, nodes)
        if (chances := known.get(key)) is None:
            chances = known[key] = self._cut(rack, nodes.among(rack, self._in_order[rack]), size)
        return chances

    def _cut(self, rack: Rack, in_order: list[Node], size: int) -> list[SliceChance]:
        self.work += 2 + 2 * len(in_order) // size
        return [
            SliceChance(self._free_s[in_order[end - 1]], rack.id, number, rack, in_order[end - size : end])
            for number, end in enumerate(range(size, len(in_order) + 1, size))
        ]

    def book(self, job: Job, slot: Slot, until_s: float) -> None:
        if job.shares_node and slot.nodes:
            suitable = hardware_for(self.state, job)
            last, gpus_left = self._shared.get(suitable, (None, 0))
            gpus = gpus_left if last and last.nodes is slot.nodes else slot.nodes[0].gpus
            self._shared[suitable] = slot, gpus - job.gpus
        for node in slot.nodes:
            self._free_s[node], self._recall_s[node] = max(self._free_s[node], until_s), 0
        self._booked.update(slot.nodes)
        for rack in {node.rack for node in slot.nodes}:
            self._sort(rack)


def _area_of(nodes: frozenset[Node]) -> Area:
    whole = frozenset(rack for rack in {node.rack for node in nodes} if nodes.issuperset(rack.nodes))
    return Area(nodes, whole, [node for node in nodes if node.rack not in whole])


def _is_clear(slot: Slot, closures: list[Closure]) -> bool:
    at_s, nodes = slot.ready_s, frozenset(slot.nodes)
    return all(it.area.nodes.isdisjoint(nodes) for it in closures if it.last_start_s < at_s < it.ends_s)
