"""What would start now. It is for people, and no decision depends on it."""

from bisect import bisect_left
from dataclasses import asdict, replace
from functools import cache

from apps.engine.admission import is_over_quota
from apps.engine.eligibility import nodes_for
from apps.engine.model import Job
from apps.engine.payoff import may_pass
from apps.engine.placement import NO_LIMITS, Allowance, place
from apps.engine.queue import firsts_waiting
from apps.engine.reservation import reserve_for, strictest
from apps.engine.sizing import Shape
from apps.engine.state import State, queue_order


def largest_job_now(state: State, like: Job, slice_nodes: int | None) -> Shape | None:
    """Find the largest job with the same team, priority and limits that would start on idle nodes at once."""
    if state.policy.paused or not state.racks:
        return None
    firsts = [] if like.preemptible else firsts_waiting(state)
    reservations = [reserve_for(state, *it) for it in firsts if queue_order(it.job) < queue_order(like)]
    largest = _largest_within(state, like, slice_nodes, NO_LIMITS)
    if not (largest and reservations):
        return largest
    # If that one gains too little to pass the reservations, so does any that is smaller.
    job = replace(like, **asdict(largest))
    if may_pass(state, job, nodes_for(state, like), reservations):
        return largest
    allowance = strictest([it.allowance_for(state, like) for it in reservations])
    return _largest_within(state, like, slice_nodes, allowance)


def _largest_within(state: State, like: Job, slice_nodes: int | None, allowance: Allowance) -> Shape | None:
    nodes = nodes_for(state, like)
    size, census = slice_nodes or nodes.slice_nodes, nodes.census()
    per_node = next((gpus for name, gpus in state.node_gpus.items() if name in nodes.gpu_types), 1)

    def whole_nodes(count: int, slice_nodes: int) -> Shape:
        return Shape(count, slice_nodes, count * per_node)

    @cache
    def starts(shape: Shape) -> bool:
        job = replace(like, **asdict(shape), node_gpus=per_node)
        return not is_over_quota(state, job) and bool(place(state, job, nodes_for(state, job), allowance))

    # If so many slices would start, so would fewer.
    counts = range(size, size * census.slices_that_fit(size) + 1, size)
    slices = len(counts)
    if counts and not starts(whole_nodes(counts[-1], size)):
        slices = bisect_left(counts, True, key=lambda count: not starts(whole_nodes(count, size)))
    most_idle = max(idle for idle, racks in enumerate(census.racks_by_idle) if racks or not idle)
    sizes = [(slices * size, size)] if slices else []
    sizes += [(count, count) for count in range(1, most_idle + 1) if count < size or not slice_nodes]
    shapes = [whole_nodes(*it) for it in sorted(sizes, reverse=True)]
    shapes += [Shape(1, 1, gpus, shares_node=True) for gpus in range(per_node - 1, 0, -1)]
    return next(filter(starts, shapes), None)
