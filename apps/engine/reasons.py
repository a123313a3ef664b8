"""Why a job waits, or a plan is empty, in words. Nothing here runs unless someone asks."""

from math import ceil

from apps.engine import defrag
from apps.engine.admission import fits_when_emptied, is_cheaper_than_waiting, is_over_quota, quota_kept_for
from apps.engine.eligibility import avoided, nodes_for
from apps.engine.eviction import may_move
from apps.engine.model import Job, Rack
from apps.engine.node_sets import NodeSet
from apps.engine.placement import place
from apps.engine.policy import DefragMode
from apps.engine.state import State
from apps.words import count, listing


def why_waiting(state: State, job: Job, first: Job | None) -> str:
    """Say why the job waits. `first` is the first waiting job, which holds the reservation."""
    if not state.racks:
        return "there are no racks yet"
    if state.policy.paused:
        return "scheduling is paused"
    if is_over_quota(state, job):
        team = job.team
        if team.guaranteed_gpus + job.gpus <= team.quota_gpus and (ahead := quota_kept_for(state, job)):
            return (
                f"what is left of team {team.name}'s quota is kept for job {ahead.id}, which is ahead of it"
            )
        return (
            f"team {team.name} holds {team.guaranteed_gpus} GPUs of its quota of {team.quota_gpus:.0f}, "
            f"and this job needs {job.gpus}; a preemptible job may run over quota"
        )
    nodes = nodes_for(state, job)
    if place(state, job, nodes) is None:
        if place(state, job, state.everywhere) is None:
            return _shortage(state, job, nodes, is_first=job is first) + _obstacle(state, job)
        if shunned := avoided(state, job):
            minutes = count(ceil((shunned[-1].until_s - state.now_s) / 60), "minute")
            return f"it keeps off the idle nodes for {minutes} more, since {shunned[-1].why}"
        return "the nodes that it would take have maintenance due before its time limit ends"
    if first and first is not job and not job.preemptible:
        return f"the idle nodes that it would take are kept for job {first.id}, which is ahead of it"
    return "it fits, and starts at the scheduler's next pass"


def _obstacle(state: State, job: Job) -> str:
    """Say what the cluster has put in the way, in a rack that would otherwise hold a slice."""
    for rack in state.racks:
        blocked = [node for node in rack.nodes if node.blocked_by and not node.owners]
        if len(rack.idle) < job.slice_nodes <= len(rack.idle) + len(blocked):
            return (
                "; " + listing([f"{node.name} ({node.blocked_by})" for node in blocked]) + " cannot be used"
            )
    return ""


def _shortage(state: State, job: Job, nodes: NodeSet, *, is_first: bool) -> str:
    size, census = job.slice_nodes, nodes.census()
    if not fits_when_emptied(job, nodes):
        return (
            f"it needs {count(job.slices, 'slice')} of {count(size, 'node')}, and even emptied the fleet "
            f"would hold {census.slices_when_emptied(size)} with the nodes that are in service"
        )
    if census.idle_nodes < job.nodes:
        needs = count(job.gpus, "GPU") + " on one node" if job.shares_node else count(job.nodes, "node")
        return f"it needs {needs}, and {_idle(nodes)}"
    return scattered(nodes, size, job.slices) + (_what_moving_would_do(state, job, nodes) if is_first else "")


def scattered(nodes: NodeSet, slice_nodes: int, slices: int = 1) -> str:
    if fitting := nodes.census().slices_that_fit(slice_nodes):
        return f"{_idle(nodes)}, but they hold only {fitting} of its {slices} slices of {slice_nodes}"
    return (
        f"{_idle(nodes)}, but no rack has more than {max(len(nodes.idle_in(rack)) for rack in nodes.racks)}"
    )


def _idle(nodes: NodeSet) -> str:
    idle = nodes.census().idle_nodes
    return f"{count(idle, 'node')} {'is' if idle == 1 else 'are'} idle" if idle else "no node is idle"


def _what_moving_would_do(state: State, job: Job, nodes: NodeSet) -> str:
    if job.preemptible:
        return "; nothing is moved for a preemptible job"
    plan = defrag.room_by_moves(state, job, nodes, job.slices)
    if plan is None:
        return "; the jobs in the way cannot be moved"
    if not plan.moves:
        return "; it will have the nodes of jobs that are stopping"
    racks = list({node.rack.name: None for node in plan.room if node.owners})
    words = f"; moving {count(len(plan.moves), 'job')} would open {'rack' if len(racks) == 1 else 'racks'} "
    words += listing(racks)
    if state.policy.defrag_mode is not DefragMode.AUTOMATIC:
        return f"{words}, but automatic defragmentation is off"
    if not defrag.may_defragment_for(state, job):
        return f"{words}, but an operator aborted the last plan for it"
    return words if is_cheaper_than_waiting(state, plan, job, nodes) else f"{words}, but waiting costs less"


def why_not_started(job: Job) -> str:
    """Say what holds up a job that has its nodes, and waits for them to be handed over."""
    owners = {
        owner.id for node, gpus in job.next_seats.values() for owner, its in node.owners.items() if its & gpus
    }
    others = [str(number) for number in sorted(owners - {job.id})]
    return (
        f"it waits for {'job' if len(others) == 1 else 'jobs'} {listing(others)} to leave" if others else ""
    )


def why_no_plan(state: State, slice_nodes: int, rack: Rack | None) -> str:
    if rack:
        tenants = {job for node in rack.nodes for job in (*node.owners, *node.next_owners)}
        if fixed := sorted(
            job.external_name or str(job.id) for job in tenants if not may_move(state, job) or job.next_seats
        ):
            return f"rack {rack} has jobs that cannot be moved now: {listing(fixed)}"
        return f"the other racks have no room for the jobs in {rack}" if tenants else f"rack {rack} is empty"
    fitting = sum(len(candidate.idle) // slice_nodes for candidate in state.racks)
    if state.idle_nodes < (fitting + 1) * slice_nodes:
        if not fitting:
            return f"{_idle(state.everywhere)}, too few for a slice of {slice_nodes}"
        return (
            f"{_idle(state.everywhere)} and already {'holds' if state.idle_nodes == 1 else 'hold'} "
            f"{count(fitting, 'slice')} of {slice_nodes}; one more would take {(fitting + 1) * slice_nodes:,}"
        )
    return "the jobs in the way are unmovable, at their move limits, or have nowhere to go"
