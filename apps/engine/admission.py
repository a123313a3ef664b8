"""Decides whether a waiting job may have nodes, and gives them to it."""

from math import inf

from apps.engine import plans
from apps.engine.eligibility import nodes_for, parts_of
from apps.engine.eviction import cheapest_cover, evict, stop_cost_gpu_s
from apps.engine.model import Job, Plan, Team
from apps.engine.node_sets import NodeSet
from apps.engine.placement import Allowance, place, seat_among
from apps.engine.sieve import Sieve
from apps.engine.state import State, queue_order


def is_over_quota(state: State, job: Job) -> bool:
    team = job.team
    if job.preemptible or team.quota_gpus == inf:
        return False
    if team.guaranteed_gpus + job.gpus > team.quota_gpus:
        return True
    ahead = quota_kept_for(state, job)
    return ahead is not None and team.guaranteed_gpus + job.gpus + ahead.gpus > team.quota_gpus


def exceeds_whole_quota(job: Job) -> bool:
    return job.gpus > job.team.quota_gpus and not job.preemptible


def quota_kept_for(state: State, job: Job) -> Job | None:
    """Return the first of the team's jobs ahead of this one that could run. Small jobs must not starve it."""
    first = _first_that_could_run(state, job.team)
    return first if first and queue_order(first) < queue_order(job) else None


def _first_that_could_run(state: State, team: Team) -> Job | None:
    terms = (state.now_s, state.policy, team.quota_gpus)
    read_on, unable = state.unable_to_run.get(team, (None, 0))
    unable, first, sieve = unable if read_on == terms else 0, None, Sieve(state)
    for job in sieve.sift(map(team.queue.__getitem__, range(unable, len(team.queue)))):
        if job.gpus <= team.quota_gpus and fits_when_emptied(state, job, nodes_for(state, job)):
            first = job
            break
        sieve.refuse(job, and_longer=True)
    state.unable_to_run[team] = terms, team.queue.index(first, unable) if first else len(team.queue)
    return first


def fits_when_emptied(state: State, job: Job, nodes: NodeSet) -> bool:
    parts = parts_of(state, job, nodes)
    return any(part.census().slices_when_emptied(job.slice_nodes) >= job.slices for part in parts)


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
