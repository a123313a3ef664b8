"""Which idle nodes a job gets."""

from collections import Counter
from collections.abc import Mapping, Sequence

from apps.engine import spares
from apps.engine.eligibility import in_order_of_liking, parts_of
from apps.engine.model import Job, Node, Rack, Seat, Seats, gpu_indexes, gpu_mask
from apps.engine.node_sets import NodeSet
from apps.engine.state import State

Allowance = Mapping[Rack, int]
"""The most nodes that a job may take in each of these racks. Other racks have no limit."""

NO_LIMITS: Allowance = {}


def place(state: State, job: Job, nodes: NodeSet, allowance: Allowance = NO_LIMITS) -> Seats | None:
    """Find seats for the whole job on the idle GPUs of these nodes."""
    for liked in in_order_of_liking(state, job, nodes):
        if job.shares_node and (seat := _share_a_node(state, job, liked, allowance)):
            return {0: seat}
        best: list[Node] | None = None
        for part in parts_of(state, job, liked):
            picked = _pick_under_few_spines(state, job, part, allowance)
            if picked and (best is None or _looseness(picked) < _looseness(best)):
                best = picked
        if best:
            return seats_on(job, range(job.nodes), best)
    return None


def _looseness(picked: list[Node]) -> tuple[int, int]:
    """Rank one way to place a job: the fewest spines, and then the tightest racks."""
    racks = {node.rack for node in picked}
    return len({rack.spine for rack in racks}), sum(len(rack.idle) for rack in racks)


def seats_on(job: Job, ranks: Sequence[int], nodes: Sequence[Node]) -> Seats:
    if job.shares_node:
        return {0: seat_among(nodes[0], nodes[0].whole.gpus, job.gpus)}
    return {rank: node.whole for rank, node in zip(ranks, nodes, strict=True)}


def could_hold_more(nodes: NodeSet, slice_nodes: int) -> bool:
    """Whether some GPU type has idle nodes enough for another slice, were they in one rack."""
    censuses = (nodes.of_types(frozenset([name])).census() for name in nodes.gpu_types)
    return any(it.idle_nodes // slice_nodes > it.slices_that_fit(slice_nodes) for it in censuses)


def pick_slice(state: State, job: Job, nodes: NodeSet) -> list[Node] | None:
    """Find idle nodes for one slice of a job that has been placed, under one of its spines if it can."""
    spines = frozenset(rack.spine for rack in job.racks)
    for liked in in_order_of_liking(state, job, nodes):
        for near in (liked.under(spines), liked) if state.spines else (liked,):
            if picked := _pick(state, job, 1, near, NO_LIMITS):
                return picked
    return None


def _pick_under_few_spines(state: State, job: Job, nodes: NodeSet, allowance: Allowance) -> list[Node] | None:
    if len(state.spines) < 2 or job.slices == 1:
        return _pick(state, job, job.slices, nodes, allowance)
    room: Counter[str] = Counter()
    for idle, racks in enumerate(nodes.census().racks_by_idle):
        for rack in racks if idle >= job.slice_nodes else ():
            room[rack.spine] += max(0, min(idle, allowance.get(rack, idle))) // job.slice_nodes
    if room.total() < job.slices:
        return None
    picked: list[Node] = []
    while left := job.slices - len(picked) // job.slice_nodes:
        # The roomiest spine, until one can hold all that is left; then the tightest of those that can.
        spine = min(room, key=lambda name: (max(0, left - room[name]), room[name], name))
        more = _pick(state, job, min(left, room.pop(spine)), nodes.under(frozenset([spine])), allowance)
        if not more:
            return None
        picked += more
    return picked


def _pick(state: State, job: Job, slices: int, nodes: NodeSet, allowance: Allowance) -> list[Node] | None:
    """Find idle nodes for some of a job's slices, in rank order. A rack is broken open only if it must be."""
    census = nodes.census()
    if slices * job.slice_nodes > census.idle_nodes:
        return None
    any_rack = len(census.racks_by_idle) - 1
    for most_idle in (nodes.slice_nodes - 1, any_rack):
        if picked := _pick_from_few_racks(state, job, slices, nodes, allowance, min(most_idle, any_rack)):
            return picked
    return None


def _pick_from_few_racks(
    state: State, job: Job, slices: int, nodes: NodeSet, allowance: Allowance, most_idle: int
) -> list[Node] | None:
    limits, by_idle = dict(allowance), nodes.census().racks_by_idle
    picked: list[Node] = []
    together = most_idle // job.slice_nodes
    while slices and together:
        together = min(together, slices)
        wanted = together * job.slice_nodes
        if rack := _best_rack(state, job, wanted, by_idle, limits, most_idle):
            idle = nodes.idle_in(rack)
            picked += (flagged_last(idle) if state.flagged_nodes else idle)[:wanted]
            limits[rack] = 0
            slices -= together
        else:
            together -= 1
    return None if slices else picked


def flagged_last(nodes: list[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: node.flagged)


def _best_rack(
    state: State, job: Job, wanted: int, by_idle: list[list[Rack]], limits: Allowance, most_idle: int
) -> Rack | None:
    """Pick the tightest fit among the racks with the fewest missing spares."""
    best, fewest_missing = None, state.policy.spare_nodes + 1
    has_later_chance = most_idle < len(by_idle) - 1
    for idle in range(wanted, most_idle + 1):
        for rack in by_idle[idle]:
            if limits.get(rack, wanted) < wanted:
                continue
            missing = spares.missing_after(job, rack, idle - wanted, state.policy)
            if not missing:
                return rack
            if has_later_chance and not job.yields and spares.tenancy_of(rack, state.policy).keeps_spares:
                continue  # It would not give the spares back, so it gets them only if nothing else fits.
            if missing < fewest_missing:
                best, fewest_missing = rack, missing
    return best


def _share_a_node(state: State, job: Job, nodes: NodeSet, allowance: Allowance) -> Seat | None:
    """Seat the job on the fullest partly used node with room, beside jobs that can be moved as it can."""
    ends_s = state.now_s + job.time_left_s
    groups = state.shared_nodes.groups
    for room in sorted(groups, key=lambda it: (it.all_yield != job.yields, it.free_gpus)):
        for node in groups[room] if room.free_gpus >= job.gpus else ():
            if node in nodes and (node.rack not in allowance or _is_busy_until(node, ends_s)):
                return seat_among(node, node.free_gpus, job.gpus)
    return None


def _is_busy_until(node: Node, time_s: float) -> bool:
    return any(
        job.ends_s >= time_s and not (job.preemptible or job.passed_reservation or job.cause)
        for job in node.owners
    )


def seat_among(node: Node, mask: int, gpus: int) -> Seat:
    return Seat(node, gpu_mask(gpu_indexes(mask)[:gpus]))
