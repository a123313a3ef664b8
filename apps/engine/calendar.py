"""When each node comes free, going by time limits and graces. Estimates book jobs into it."""

from heapq import heappop, heappush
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


class Closure(NamedTuple):
    """Nodes on which one job may not start after `last_start_s`, until `ends_s`."""

    nodes: frozenset[Node]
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
        self._free_s: dict[Node, float] = {}
        self._recall_s: dict[Node, float] = {}
        """The grace of the jobs that would be stopped to free a node."""
        self._booked: set[Node] = set()
        self._in_order: dict[Rack, list[Node]] = {}
        self._chances: dict[tuple[int, NodeSet], list[tuple[float, int, int, Rack]]] = {}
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
                self._read(node, job)
            self._sort(rack)
        self._chances.clear()

    def _read(self, node: Node, for_job: Job) -> None:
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
        self._free_s[node], self._recall_s[node] = free_s, recall_s

    def _sort(self, rack: Rack) -> None:
        self._in_order[rack].sort(key=lambda node: (self._free_s[node], self._recall_s[node]))

    def find(self, job: Job, from_s: float) -> Slot:
        """Find the job's first slot, clear of holds, windows and others' reservations. It books nothing."""
        suitable = hardware_for(self.state, job)
        slot = self._soonest(job, suitable, from_s)
        closures = self._closures(job)
        if not closures or slot.ready_s == inf:
            return slot
        earliest_s = at_s = slot.ready_s
        for _ in range(MOST_CLOSURES_AWAITED):
            closed = [it for it in closures if it.last_start_s < at_s < it.ends_s]
            slot = self._soonest(job, suitable.without(*(it.nodes for it in closed)), at_s)
            opens_s = min((it.ends_s for it in closed), default=inf)
            is_clear = not any(
                it.last_start_s < slot.ready_s < it.ends_s and not it.nodes.isdisjoint(slot.nodes)
                for it in closures
            )
            if slot.ready_s <= opens_s and is_clear and slot.ready_s < inf:
                return slot._replace(awaits_opening=earliest_s < at_s == slot.ready_s)
            if (at_s := min(opens_s, slot.ready_s)) == inf:
                return slot
        return Slot(inf, [])

    def _closures(self, job: Job) -> list[Closure]:
        state = self.state
        closures = [
            Closure(hold.nodes, last_start_s(state, job, hold.starts_s), hold.ends_s)
            for hold in state.holds
            if not hold.team or not (job.preemptible or hold.team == job.team.name)
        ]
        for each in avoided(state, job):
            nodes = frozenset(node for node in self._free_s if node.id == each.node_id)
            closures.append(Closure(nodes, -inf, each.until_s))
        return closures

    def _soonest(self, job: Job, nodes: NodeSet, from_s: float) -> Slot:
        slots = [self._soonest_in(job, part, from_s) for part in parts_of(self.state, job, nodes)]
        return min(slots, key=lambda slot: (slot.start_s, not slot.nodes), default=Slot(inf, []))

    def _soonest_in(self, job: Job, nodes: NodeSet, from_s: float) -> Slot:
        if job.shares_node:
            slot, gpus_left = self._shared.get(hardware_for(self.state, job), (Slot(inf, []), 0))
            if job.gpus <= gpus_left and slot.nodes[0] in nodes and from_s <= slot.ready_s:
                return slot
        size = job.slice_nodes
        if (size, nodes) not in self._chances:
            self._chances[size, nodes] = [
                (-inf, rack.id, first, rack)
                for rack in nodes.racks
                for first in range(0, len(nodes.among(rack, self._in_order[rack])) - size + 1, size)
            ]
        # A booking only makes nodes later, so an entry is brought up to date when it reaches the top.
        chances, taken = self._chances[size, nodes], list[Node]()
        chosen: list[tuple[float, int, int, Rack]] = []
        if len(chances) < job.slices:
            return Slot(inf, [])
        while len(chosen) < job.slices:
            at_s, rack_id, first, rack = heappop(chances)
            members = nodes.among(rack, self._in_order[rack])[first : first + size]
            if at_s == self._free_s[members[-1]]:
                chosen.append((at_s, rack_id, first, rack))
                taken += members
            else:
                heappush(chances, (self._free_s[members[-1]], rack_id, first, rack))
        for chance in chosen:
            heappush(chances, chance)
        return Slot(max(from_s, chosen[-1][0]), taken, max(self._recall_s[node] for node in taken))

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
