"""The one set of nodes that a job may use. Every reason to keep a job off a node narrows it here."""

from collections.abc import Callable, Iterable
from math import inf

from apps.engine.closings import still_open
from apps.engine.maintenance import is_closed_to, runs_into
from apps.engine.model import Avoided, Job, Node, Team, Window
from apps.engine.node_sets import NodeSet
from apps.engine.state import State

AVOIDED_FOR_S = 600


def nodes_for(state: State, job: Job) -> NodeSet:
    nodes = hardware_for(state, job)
    if state.windows:
        nodes = still_open(state, job, nodes)
    return _less_avoided(state, job, nodes) if job.avoided else nodes


def hardware_for(state: State, job: Job) -> NodeSet:
    """Return the nodes that suit the job by what they are and where, whatever is due on them."""
    nodes = state.everywhere
    if len(state.node_gpus) > 1 or job.gpu_type:
        nodes = nodes.of_types(_gpu_types_for(state, job))
    if (names := job.only_nodes) is not None:
        nodes = nodes.where(names, lambda node: node.name in names)
    if is_tied_to_a_spine(state, job):
        nodes = nodes.under(frozenset({rack.spine for rack in job.racks} or state.spines))
    return nodes


def parts_of(state: State, job: Job, nodes: NodeSet) -> list[NodeSet]:
    """Split a job's nodes into the parts that it may not span: GPU types and, if it asked, spines."""
    parts = [nodes]
    if len(nodes.gpu_types) > 1:
        parts = [nodes.of_types(frozenset([name])) for name in state.node_gpus if name in nodes.gpu_types]
    if is_tied_to_a_spine(state, job):
        parts = [
            it for part in parts for spine in state.spines if (it := part.under(frozenset([spine]))).racks
        ]
    return parts


def is_tied_to_a_spine(state: State, job: Job) -> bool:
    return job.same_spine and job.slices > 1 and bool(state.spines)


def in_order_of_liking(state: State, job: Job, nodes: NodeSet) -> list[NodeSet]:
    """Return the job's nodes after the subsets to try first: its team's own, then those not flagged."""
    liked = [nodes.without(state.flagged_nodes), nodes] if state.flagged_nodes else [nodes]
    if state.windows and (own := reserved_for(state, job.team)):
        return [liked[0].only(*own), *liked]
    return liked


def reserved_for(state: State, team: Team) -> list[frozenset[Node]]:
    """Return the groups of nodes that are or will be kept for the team."""
    key = (Team, team.name)
    groups: list[frozenset[Node]] | None = state.windows_memo.get(key)
    if groups is None:
        groups = state.windows_memo[key] = [
            group for window, group in state.windows.items() if team.name in dict(window.reservations)
        ]
    return groups


def open_to_all(state: State) -> NodeSet:
    """Return the nodes that no team has reserved for now."""
    return outside(
        state, state.everywhere, lambda it: any(at_s <= state.now_s for _, at_s in it.reservations)
    )


def nodes_for_recovery(state: State, job: Job) -> NodeSet:
    """Return a slightly wider set: a spare is no worse than nodes on which the job stays through a window."""
    staying_from_s = (
        inf
        if job.yields
        else min((seat.node.window.closes_s(job) for seat in job.seats.values()), default=inf)
    )

    def is_closed(window: Window) -> bool:
        is_no_worse = window.closes_s(job) >= staying_from_s and window.evict_s == inf
        return is_closed_to(state, job, window) and not is_no_worse

    return _less_avoided(state, job, outside(state, hardware_for(state, job), is_closed))


def clear_of_windows(state: State, job: Job, nodes: NodeSet) -> NodeSet:
    """Leave out every node that closes to the job before it ends."""
    return outside(state, nodes, lambda window: runs_into(state, job, window))


def clear_for_movers(state: State, nodes: NodeSet) -> NodeSet:
    """Leave out the nodes that some mover might have to leave again before its cool-down is over."""
    if not state.windows:
        return nodes
    policy, grace_s = state.policy, state.longest_grace_of_movers_s()
    until_s = state.now_s + 2 * grace_s + policy.stuck_after_s + policy.restart_s + policy.move_cooldown_s
    return outside(state, nodes, lambda window: window.vacate_s <= until_s)


def outside(state: State, nodes: NodeSet, is_closed: Callable[[Window], bool]) -> NodeSet:
    return nodes.without(*(group for window, group in state.windows.items() if is_closed(window)))


def avoid(state: State, job: Job, nodes: Iterable[Node], why: str) -> None:
    """Keep the job off these nodes for a while."""
    state.kinds.pop(job, None)
    job.avoided = (
        *avoided(state, job),
        *(Avoided(node.id, state.now_s + AVOIDED_FOR_S, why) for node in nodes),
    )


def avoided(state: State, job: Job) -> list[Avoided]:
    return [each for each in job.avoided if each.until_s > state.now_s]


def _gpu_types_for(state: State, job: Job) -> frozenset[str]:
    for node, _ in (job.seats or job.next_seats).values():
        return frozenset([node.rack.gpu_type])
    # A kept type that the fleet no longer has, as after a relabelling, must not strand the job.
    if job.gpu_type or (job.kept_gpu_type and job.kept_gpu_type in state.node_gpus):
        return frozenset([job.gpu_type or job.kept_gpu_type])
    if job.shares_node:
        return frozenset(name for name, gpus in state.node_gpus.items() if gpus >= job.gpus)
    return frozenset(name for name, gpus in state.node_gpus.items() if job.node_gpus in (0, gpus))


def _less_avoided(state: State, job: Job, nodes: NodeSet) -> NodeSet:
    ids = frozenset(each.node_id for each in avoided(state, job))
    return nodes.where((Avoided, ids), lambda node: node.id not in ids) if ids else nodes
