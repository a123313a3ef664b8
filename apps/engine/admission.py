"""Decides whether a waiting job may have nodes, and gives them to it."""

from math import inf

from apps.engine import plans
from apps.engine.eligibility import nodes_for, parts_of
from apps.engine.eviction import cheapest_cover, evict, stop_cost_gpu_s
from apps.engine.model import Job, Plan
from apps.engine.node_sets import NodeSet
from apps.engine.placement import Allowance, place, seat_among
from apps.engine.reservation import reserve_for
from apps.engine.state import State, queue_order


def is_over_quota(state: State, job: Job) -> bool:
    team = job.team
    if job.preemptible or team.quota_gpus == inf:
        return False
    ahead = quota_kept_for(state, job)
    return team.guaranteed_gpus + job.gpus + (ahead.gpus if ahead else 0) > team.quota_gpus


def exceeds_whole_quota(job: Job) -> bool:
    return job.gpus > job.team.quota_gpus and not job.preemptible


def quota_kept_for(state: State, job: Job) -> Job | None:
    """Return the first of the team's jobs ahead of this one that could run. Small jobs must not starve it."""
    for other in job.team.queue:
        if queue_order(other) >= queue_order(job):
            break
        if other.gpus <= job.team.quota_gpus and fits_when_emptied(state, other, nodes_for(state, other)):
            return other
    return None


def fits_when_emptied(state: State, job: Job, nodes: NodeSet) -> bool:
    parts = parts_of(state, job, nodes)
    return any(part.census().slices_when_emptied(job.slice_nodes) >= job.slices for part in parts)


def is_cheaper_than_waiting(state: State, plan: Plan, job: Job, nodes: NodeSet) -> bool:
    ready_s = state.now_s + max((move.job.grace_s for move in plan.moves), default=0)
    return plan.cost_gpu_s < job.gpus * (reserve_for(state, job, nodes).start_s - ready_s)


def start_on_idle_nodes(
    state: State, job: Job, nodes: NodeSet, allowance: Allowance, *, passed_reservation: bool = False
) -> bool:
    seats = place(state, job, nodes, allowance)
    if seats:
        state.start(job, seats, passed_reservation=passed_reservation)
    return seats is not None


def take_room(state: State, plan: Plan | None) -> bool:
    if plan:
        plans.begin(state, plan)
    return plan is not None


def preempt_on_a_shared_node(state: State, job: Job, nodes: NodeSet, reserved: Allowance) -> bool:
    """Make room for a job of a few GPUs, stopping only as many of a node's preemptible jobs as it needs."""
    if not job.shares_node:
        return False
    choices = []
    for node in {sharer.seats[0].node for sharer in state.sharers if sharer.preemptible}:
        if node.takes_work and node in nodes and not node.next_owners and node.rack not in reserved:
            offers = [
                (owner, gpus.bit_count(), 0 if owner.cause else stop_cost_gpu_s(state, owner))
                for owner, gpus in sorted(node.owners.items(), key=lambda item: item[0].id)
                if owner.preemptible and not owner.stays
            ]
            choices.append((*cheapest_cover(offers, max(0, job.gpus - node.free_gpus.bit_count())), node))
    if not (possible := [choice for choice in choices if choice[0] < inf]):
        return False
    _, victims, node = min(possible, key=lambda choice: (choice[0], choice[2].id))
    for victim in victims:
        if victim.cause is None:
            evict(state, victim, f"to make room for job {job.id}")
    state.reserve(
        job, {0: seat_among(node, node.free_gpus | sum(node.owners[it] for it in victims), job.gpus)}
    )
    return True
