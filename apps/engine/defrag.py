"""Asks the planner for room, for one job or for an admin's target."""

from collections.abc import Callable
from math import inf

from apps.engine.eligibility import is_tied_to_a_spine, open_to_all, parts_of
from apps.engine.eviction import Terms, gives_way, may_move, move_cost_gpu_s, stop_cost_gpu_s
from apps.engine.model import Job, Plan, Rack
from apps.engine.node_sets import NodeSet
from apps.engine.placement import NO_LIMITS, Allowance
from apps.engine.planner import Planner
from apps.engine.policy import DefragMode
from apps.engine.state import State

ROUNDS_FOR_A_JOB = 3
MOVES_FOR_A_LATER_JOB = 2
PARTS_COMPARED = 6
"""Moves are planned in this many of the emptiest GPU types or spines that a job could have."""
DISRUPTION_PENALTY_GPU_S = 20_000
"""Added for each job when we choose unasked, so that one move beats several slightly cheaper ones."""
RACK_ROUNDS_FOR_A_PREVIEW = 4000
"""A preview's effort, shared among the racks: a small fleet is searched many times, a large one few."""


def room_by_eviction(state: State, job: Job, nodes: NodeSet, slices: int) -> Plan | None:
    """Plan room from nodes that are being vacated, and from jobs that give way to this one."""
    if slices * job.slice_nodes > nodes_within_reach(state, job, nodes):
        return None
    return _room(state, job, nodes, slices, evicts=lambda other: gives_way(state, other, job), moves=False)


def room_by_moves(
    state: State,
    job: Job,
    nodes: NodeSet,
    slices: int,
    reserved: Allowance = NO_LIMITS,
    most_movers: float = inf,
) -> Plan | None:
    """Plan room by evicting and moving jobs. None unless only rack boundaries are in the way."""
    if job.preemptible or slices * job.slice_nodes > nodes_within_reach(state, job, nodes):
        return None
    return _room(
        state,
        job,
        nodes,
        slices,
        evicts=lambda other: gives_way(state, other, job),
        moves=True,
        reserved=reserved,
        most_movers=most_movers,
    )


def room_by_preemption(state: State, job: Job, nodes: NodeSet, reserved: Allowance) -> Plan | None:
    """Plan room for a job behind the first, by stopping only preemptible jobs."""
    return _room(
        state, job, nodes, job.slices, evicts=lambda other: other.preemptible, moves=False, reserved=reserved
    )


def room_by_few_moves(
    state: State, job: Job, nodes: NodeSet, reserved: Allowance, most_movers: float
) -> Plan | None:
    """Plan room for a job behind the first, with few moves, as it is worth less disturbance."""
    return _room(
        state,
        job,
        nodes,
        job.slices,
        evicts=lambda other: other.preemptible,
        moves=True,
        reserved=reserved,
        most_movers=min(most_movers, MOVES_FOR_A_LATER_JOB),
    )


def _room(
    state: State,
    job: Job,
    nodes: NodeSet,
    slices: int,
    *,
    evicts: Callable[[Job], bool],
    moves: bool,
    reserved: Allowance = NO_LIMITS,
    most_movers: float = inf,
) -> Plan | None:
    def rule(other: Job) -> Terms | None:
        if evicts(other):
            return Terms(stop_cost_gpu_s(state, other), must_land=False)
        return _as_mover(state, other) if moves and other is not job else None

    def plan_in(part: NodeSet) -> Plan | None:
        planner = Planner(
            state,
            rule,
            part,
            avoid=reserved,
            moves=moves,
            most_movers=most_movers,
            penalty_gpu_s=DISRUPTION_PENALTY_GPU_S,
        )
        return planner.open_slices(job.slice_nodes, slices, ROUNDS_FOR_A_JOB if moves and not reserved else 1)

    parts = [
        it for it in parts_of(state, job, nodes) if it.census().slices_when_emptied(job.slice_nodes) >= slices
    ]
    parts.sort(key=lambda part: -part.census().idle_nodes)
    plans = filter(None, map(plan_in, parts[:PARTS_COMPARED] if moves else parts))
    plan = min(plans, key=lambda it: it.cost_gpu_s + len(it.moves) * DISRUPTION_PENALTY_GPU_S, default=None)
    if plan:
        plan.for_job = job
    return plan


def may_defragment_for(state: State, job: Job) -> bool:
    return state.policy.defrag_mode is DefragMode.AUTOMATIC and job.defrag_after_s <= state.now_s


def nodes_within_reach(state: State, job: Job, nodes: NodeSet) -> int:
    """Count the nodes that the job could have now if there were no racks."""
    # Moves can free nodes under a job's spine by using those under another.
    census = (
        state.everywhere.of_types(nodes.gpu_types) if is_tied_to_a_spine(state, job) else nodes
    ).census()
    free = census.idle_nodes + census.vacating_nodes
    if job.preemptible:
        return free
    passers = sum(
        other.nodes for other in state.reservation_passers if not other.cause and gives_way(state, other, job)
    )
    return free + state.preemptible_nodes + passers


def open_slices(state: State, slice_nodes: int, more: int | None = None, gpu_type: str | None = None) -> Plan:
    """Open `more` slices beyond those that fit, or as many as possible. A plan may have no moves."""
    nodes = open_to_all(state)
    if gpu_type is not None:
        nodes = nodes.of_types(frozenset([gpu_type]))
    planner = Planner(state, lambda job: _as_mover(state, job), nodes)
    rooms = {rack: room for rack, room in planner.room.items() if rack in planner.targets.racks}
    fitting = sum(room // slice_nodes for room in rooms.values())
    most = min(
        sum(planner.room.values()) // slice_nodes,
        sum(
            (room + sum(len(offer.piece.frees) for offer in planner.offers(rack))) // slice_nodes
            for rack, room in rooms.items()
        ),
    )
    if more is not None:
        most = min(most, fitting + more)

    # The bound is nearly always reached, so try it before bisecting.
    best, reached, tried = Plan([], [], slice_nodes), fitting, most
    while reached < most:
        if plan := planner.open_slices(slice_nodes, tried, _preview_rounds(state)):
            best, reached = plan, tried
        else:
            most = tried - 1
        tried = (reached + most + 1) // 2
    # Slices that fitted already stay open to the queue while the plan runs.
    slices = [best.room[first : first + slice_nodes] for first in range(0, len(best.room), slice_nodes)]
    emptied = {seat.node.rack for move in best.moves for seat in move.source.values()}
    best.room = [node for nodes in slices if nodes[0].rack in emptied for node in nodes]
    return best


def empty_rack(state: State, rack: Rack) -> Plan | None:
    planner = Planner(state, lambda job: _as_mover(state, job), state.everywhere)
    return planner.empty_rack(rack, _preview_rounds(state))


def _preview_rounds(state: State) -> int:
    return max(4, RACK_ROUNDS_FOR_A_PREVIEW // max(16, len(state.racks)))


def _as_mover(state: State, job: Job) -> Terms | None:
    return Terms(move_cost_gpu_s(state, job), must_land=True) if may_move(state, job) else None
