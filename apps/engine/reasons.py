"""Why a job waits, or a plan is empty, in words. Nothing here runs unless someone asks."""

from collections.abc import Iterable
from math import ceil, inf

from apps.engine import defrag
from apps.engine.admission import (
    exceeds_whole_quota,
    fits_when_emptied,
    is_over_quota,
    quota_kept_for,
)
from apps.engine.eligibility import avoided, hardware_for, is_tied_to_a_spine, nodes_for, parts_of
from apps.engine.eviction import may_move
from apps.engine.model import Job, Node, Rack
from apps.engine.node_sets import NodeSet
from apps.engine.payoff import plan_that_pays
from apps.engine.placement import could_hold_more, place
from apps.engine.policy import DefragMode
from apps.engine.reservation import First
from apps.engine.state import State
from apps.words import count, listing


def why_waiting(state: State, job: Job, firsts: list[First]) -> str:
    """Say why a queued job waits. `firsts` are the jobs that hold a reservation."""
    if not state.racks:
        return "there are no racks yet"
    if exceeds_whole_quota(job):
        return (
            f"it needs {count(job.gpus, 'GPU')}, more than team {job.team.name}'s whole quota of "
            f"{job.team.quota_gpus:,.0f}, so it cannot start unless the quota is raised; "
            "a preemptible job may run over quota"
        )
    if state.policy.paused:
        return "scheduling is paused"
    if is_over_quota(state, job):
        team = job.team
        if team.guaranteed_gpus + job.gpus <= team.quota_gpus and (ahead := quota_kept_for(state, job)):
            left = f"what is left of team {team.name}'s quota"
            return f"{left} is kept for job {_named(ahead)}, which is ahead of it"
        return (
            f"team {team.name} holds {team.guaranteed_gpus} GPUs of its quota of {team.quota_gpus:.0f}, "
            f"and this job needs {job.gpus}; a preemptible job may run over quota"
        )
    nodes, suitable = nodes_for(state, job), hardware_for(state, job)
    if not (seats := place(state, job, nodes)):
        if seats := place(state, job, suitable):
            return _why_closed(state, job, (node for node, _ in seats.values()), nodes)
        if not fits_when_emptied(state, job, nodes) and fits_when_emptied(state, job, suitable):
            return _why_closed(
                state, job, (it for rack in suitable.racks for it in suitable.in_service(rack)), nodes
            )
        is_first = any(first.job is job for first in firsts)
        return _shortage(state, job, nodes, is_first=is_first) + _obstacle(job, suitable)
    for first, its_nodes in firsts:
        if first is job or job.preemptible:
            break
        if any(node.rack in its_nodes.racks for node, _ in seats.values()):
            return f"the idle nodes that it would take are kept for job {_named(first)}, which is ahead of it"
    return "it fits, and starts at the scheduler's next pass"


def _named(job: Job) -> str:
    """Name a job both ways: reasons are also read in `squeue`, where our ids mean nothing."""
    return f"{job.id} ({job.external_name} on the cluster)" if job.external_name else str(job.id)


def _why_closed(state: State, job: Job, wanted: Iterable[Node], allowed: NodeSet) -> str:
    """Say why the job may not have all these nodes, which would serve it."""
    closed = [node for node in wanted if node not in allowed]
    for each in avoided(state, job):
        if any(node.id == each.node_id for node in closed):
            minutes = count(ceil((each.until_s - state.now_s) / 60), "minute")
            return f"it keeps off the idle nodes for {minutes} more, since {each.why}"
    too_soon = "before its time limit ends" if job.time_limit_s < inf else "later, and it has no time limit"
    for node in closed:
        for team, from_s in node.reservations:
            if team != job.team.name and from_s == node.window.closes_s(job):
                when = "" if from_s <= state.now_s else f" from {too_soon}"
                return f"the nodes that it would take are reserved for team {team}{when}"
    return f"the nodes that it would take have maintenance due {too_soon}"


def _obstacle(job: Job, nodes: NodeSet) -> str:
    """Say what the cluster has put in the way, in a rack that would otherwise hold a slice."""
    for rack in nodes.racks:
        blocked = [node for node in rack.nodes if node.blocked_by and not node.owners]
        if len(rack.idle) < job.slice_nodes <= len(rack.idle) + len(blocked):
            return (
                "; " + listing([f"{node.name} ({node.blocked_by})" for node in blocked]) + " cannot be used"
            )
    return ""


def _shortage(state: State, job: Job, nodes: NodeSet, *, is_first: bool) -> str:
    size, parts = job.slice_nodes, parts_of(state, job, nodes) or [nodes]
    is_tied, kind = is_tied_to_a_spine(state, job), _kind(state, nodes)
    if not fits_when_emptied(state, job, nodes):
        most = max(part.census().slices_when_emptied(size) for part in parts)
        where = "any one spine" if is_tied else "any one GPU type" if len(parts) > 1 else f"the {kind}fleet"
        what = (
            "are in service"
            if nodes is hardware_for(state, job) and job.only_nodes is None
            else "are in service and open to it"
        )
        return (
            f"it needs {count(job.slices, 'slice')} of {count(size, 'node')}, and even emptied {where} "
            f"would hold {most} with the nodes that {what}"
        )
    is_near = is_first and nodes.census().idle_nodes >= job.nodes
    moving = _what_moving_would_do(state, job, nodes) if is_near else ""
    if is_tied and nodes.census().slices_that_fit(size) >= job.slices:
        most = max(part.census().slices_that_fit(size) for part in parts)
        room = f"none has room for more than {most} of its {job.slices} slices"
        return f"it asked for one spine, and {room}{moving}"
    if not is_tied:
        nodes = max(parts, key=lambda part: part.census().idle_nodes)
        kind = _kind(state, nodes)
    if nodes.census().idle_nodes < job.nodes:
        needs = count(job.gpus, "GPU") + " on one node" if job.shares_node else count(job.nodes, "node")
        needs += " of one GPU type" if len(parts) > 1 and not is_tied else ""
        return f"it needs {needs}, and {_idle(nodes, kind)}"
    return scattered(nodes, size, job.slices, kind) + moving


def _kind(state: State, nodes: NodeSet) -> str:
    """Return the nodes' GPU type and a space, where that tells them from others in the fleet."""
    is_telling = len(nodes.gpu_types) == 1 < len(state.node_gpus)
    return f"{min(nodes.gpu_types)} ".lstrip() if is_telling else ""


def scattered(nodes: NodeSet, slice_nodes: int, slices: int = 1, kind: str = "") -> str:
    if fitting := nodes.census().slices_that_fit(slice_nodes):
        return f"{_idle(nodes, kind)}, but they hold only {fitting} of its {slices} slices of {slice_nodes}"
    most = max(len(nodes.idle_in(rack)) for rack in nodes.racks)
    return f"{_idle(nodes, kind)}, but no rack has more than {most}"


def _idle(nodes: NodeSet, kind: str = "") -> str:
    idle = nodes.census().idle_nodes
    return (
        f"{count(idle, kind + 'node')} {'is' if idle == 1 else 'are'} idle"
        if idle
        else f"no {kind}node is idle"
    )


def _what_moving_would_do(state: State, job: Job, nodes: NodeSet) -> str:
    if job.preemptible:
        return "; nothing is moved for a preemptible job"
    plan = defrag.room_by_moves(state, job, nodes, job.slices)
    if plan is None:
        return "; the jobs in the way cannot be moved"
    if not plan.moves:
        return "; it will have the nodes of jobs that are stopping"
    racks = list({str(node.rack): None for node in plan.room if node.owners})
    words = f"; moving {count(len(plan.moves), 'job')} would open {'rack' if len(racks) == 1 else 'racks'} "
    words += listing(racks)
    if state.policy.defrag_mode is not DefragMode.AUTOMATIC:
        return f"{words}, but automatic defragmentation is off"
    if not defrag.may_defragment_for(state, job):
        return f"{words}, but an operator aborted the last plan for it"
    pays = plan_that_pays(state, job, nodes, lambda _: plan)
    return words if pays else f"{words}, but that would save too little waiting"


def why_not_started(job: Job) -> str:
    """Say what holds up a job that has its nodes, and waits for them to be handed over."""
    owners = {
        owner for node, gpus in job.next_seats.values() for owner, its in node.owners.items() if its & gpus
    }
    others = [_named(owner) for owner in sorted(owners - {job}, key=lambda owner: owner.id)]
    return (
        f"it waits for {'job' if len(others) == 1 else 'jobs'} {listing(others)} to leave" if others else ""
    )


def why_no_plan(state: State, slice_nodes: int, rack: Rack | None, gpu_type: str = "") -> str:
    if rack:
        tenants = {job for node in rack.nodes for job in (*node.owners, *node.next_owners)}
        if fixed := sorted(
            job.external_name or str(job.id) for job in tenants if not may_move(state, job) or job.next_seats
        ):
            return f"rack {rack} has jobs that cannot be moved now: {listing(fixed)}"
        return f"the other racks have no room for the jobs in {rack}" if tenants else f"rack {rack} is empty"
    nodes = state.of_type(gpu_type)
    idle, fitting = nodes.census().idle_nodes, nodes.census().slices_that_fit(slice_nodes)
    if idle < (fitting + 1) * slice_nodes:
        if not fitting:
            return f"{_idle(nodes, _kind(state, nodes))}, too few for a slice of {slice_nodes}"
        return (
            f"{_idle(nodes, _kind(state, nodes))} and already {'holds' if idle == 1 else 'hold'} "
            f"{count(fitting, 'slice')} of {slice_nodes}; one more would take {(fitting + 1) * slice_nodes:,}"
        )
    if not could_hold_more(nodes, slice_nodes):
        return f"no one GPU type has enough idle nodes for another slice of {slice_nodes}"
    return "the jobs in the way are unmovable, at their move limits, or have nowhere to go"
