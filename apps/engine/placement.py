"""Which idle nodes a job gets."""

from collections.abc import Mapping, Sequence

from apps.engine import spares
from apps.engine.model import Job, Node, Rack, Seat, Seats, gpu_indexes, gpu_mask
from apps.engine.state import State

Allowance = Mapping[Rack, int]
"""The most nodes that a job may take in each of these racks. Other racks have no limit."""

NO_LIMITS: Allowance = {}


def place(state: State, job: Job, allowance: Allowance = NO_LIMITS) -> Seats | None:
    if job.shares_node and (seat := _share_a_node(state, job, allowance)):
        return {0: seat}
    nodes = pick_nodes(state, job, job.slices, allowance)
    return seats_on(job, range(job.nodes), nodes) if nodes else None


def seats_on(job: Job, ranks: Sequence[int], nodes: Sequence[Node]) -> Seats:
    if job.shares_node:
        return {0: seat_among(nodes[0], nodes[0].whole.gpus, job.gpus)}
    return {rank: node.whole for rank, node in zip(ranks, nodes, strict=True)}


def slices_that_fit(state: State, slice_nodes: int) -> int:
    by_idle = state.racks_by_idle
    return sum(len(by_idle[idle]) * (idle // slice_nodes) for idle in range(slice_nodes, len(by_idle)))


def is_blocked_by_racks(state: State, nodes: int, slice_nodes: int) -> bool:
    """Whether enough nodes are idle, but not within racks."""
    return nodes <= state.idle_nodes and slices_that_fit(state, slice_nodes) < nodes // slice_nodes


def pick_nodes(state: State, job: Job, slices: int, allowance: Allowance = NO_LIMITS) -> list[Node] | None:
    """Pick idle nodes for some of a job's slices, in rank order. A rack is broken open only if it must be."""
    if slices * job.slice_nodes > state.idle_nodes:
        return None
    any_rack = len(state.racks_by_idle) - 1
    for most_idle in (state.slice_nodes - 1, any_rack):
        if nodes := _pick_from_few_racks(state, job, slices, allowance, min(most_idle, any_rack)):
            return nodes
    return None


def _pick_from_few_racks(
    state: State, job: Job, slices: int, allowance: Allowance, most_idle: int
) -> list[Node] | None:
    limits = dict(allowance)
    nodes: list[Node] = []
    together = most_idle // job.slice_nodes
    while slices and together:
        together = min(together, slices)
        wanted = together * job.slice_nodes
        if rack := _best_rack(state, job, wanted, limits, most_idle):
            nodes += rack.idle[:wanted]
            limits[rack] = 0
            slices -= together
        else:
            together -= 1
    return None if slices else nodes


def _best_rack(state: State, job: Job, wanted: int, limits: Allowance, most_idle: int) -> Rack | None:
    """Pick the tightest fit among the racks with the fewest missing spares."""
    best, fewest_missing = None, state.policy.spare_nodes + 1
    has_later_chance = most_idle < len(state.racks_by_idle) - 1
    for idle in range(wanted, most_idle + 1):
        for rack in state.racks_by_idle[idle]:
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


def _share_a_node(state: State, job: Job, allowance: Allowance) -> Seat | None:
    """Seat the job on the fullest partly used node with room, beside jobs that can be moved as it can."""
    ends_s = state.now_s + job.time_left_s
    fits = [
        (job.yields != all(other.yields for other in node.owners), free.bit_count(), node.id, node)
        for node in {sharer.seats[0].node for sharer in state.sharers}
        if node.takes_work
        and (free := node.free_gpus).bit_count() >= job.gpus
        and (node.rack not in allowance or _is_busy_until(node, ends_s))
    ]
    return seat_among(node := min(fits)[-1], node.free_gpus, job.gpus) if fits else None


def _is_busy_until(node: Node, time_s: float) -> bool:
    return any(
        job.ends_s >= time_s and not (job.preemptible or job.passed_reservation or job.cause)
        for job in node.owners
    )


def seat_among(node: Node, mask: int, gpus: int) -> Seat:
    return Seat(node, gpu_mask(gpu_indexes(mask)[:gpus]))
