"""Who may be stopped to make room, and what that costs."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import inf
from typing import NamedTuple, TypeVar

from apps.engine.model import Cause, Job, Node, Rack
from apps.engine.policy import DefragMode
from apps.engine.state import State, queue_order

T = TypeVar("T")


class Terms(NamedTuple):
    cost_gpu_s: float
    must_land: bool
    """It may only be stopped with somewhere to go. Otherwise it returns to the queue."""


Rule = Callable[[Job], Terms | None]
"""On what terms a running job may be stopped, if at all."""


@dataclass(slots=True, eq=False)
class Piece:
    """What leaves a rack as one: a slice, or all the small jobs that share a node."""

    rack: Rack
    jobs: tuple[Job, ...]
    ranks: range
    frees: list[Node]
    """Its nodes that could take other work."""
    elsewhere: Sequence[Node] | None = None
    """For a split slice, which is a piece in each of its racks, the nodes that it frees in the others."""

    @property
    def is_split(self) -> bool:
        return self.elsewhere is not None


def pieces_in(rack: Rack) -> list[Piece]:
    """List the pieces whose owners allow stopping them, and that are not already on their way somewhere."""
    pieces: list[Piece] | None = rack.memo.get(Piece)
    if pieces is None:
        pieces = rack.memo[Piece] = []
        seen: set[Job] = set()
        for node in rack.nodes:
            for job in node.owners:
                if job not in seen and job.yields:
                    seen.update(node.owners)
                    pieces += _shared_piece(node) if job.shares_node else _slices_in(rack, job)
    return pieces


def most_nodes_freed(rack: Rack, moved_below_nodes: int, movers: float) -> int:
    """Count the most nodes freed if `movers` jobs moved pieces below a size, and all that might gave way."""
    key = (Piece, moved_below_nodes)
    by_movers: list[int] | None = rack.memo.get(key)
    if by_movers is None:
        given, moved = 0, Counter[Job]()
        for piece in pieces_in(rack):
            if piece.is_split or piece.jobs[0].preemptible or piece.jobs[0].passed_reservation:
                given += len(piece.frees)
            elif len(piece.ranks) < moved_below_nodes:
                moved[piece.jobs[0]] += len(piece.frees)
        by_movers = rack.memo[key] = list(accumulate(sorted(moved.values(), reverse=True), initial=given))
    return by_movers[int(movers) if movers < len(by_movers) else -1]


def _is_settled(job: Job) -> bool:
    return (
        job.running
        and len(job.seats) == job.nodes
        and not (job.cause or job.next_seats or job.leaving or job.stays)
    )


def _shared_piece(node: Node) -> list[Piece]:
    staying = sorted((job for job in node.owners if job.cause is None), key=lambda job: job.id)
    if node.next_owners or not staying or not all(job.yields and _is_settled(job) for job in staying):
        return []
    return [Piece(node.rack, tuple(staying), range(1), [node] if node.takes_work else [])]


def _slices_in(rack: Rack, job: Job) -> list[Piece]:
    if not _is_settled(job):
        return []
    pieces = []
    for ranks in map(job.slice_of, range(0, job.nodes, job.slice_nodes)):
        nodes = [job.seats[rank].node for rank in ranks]
        frees = [node for node in nodes if node.takes_work]
        if job.is_observed and len(racks := {node.rack for node in nodes}) > 1:
            if rack in racks:
                here = [node for node in frees if node.rack is rack]
                pieces.append(
                    Piece(rack, (job,), ranks, here, [node for node in frees if node.rack is not rack])
                )
        elif nodes[0].rack is rack:
            pieces.append(Piece(rack, (job,), ranks, frees))
    return pieces


def stop_cost_gpu_s(state: State, job: Job) -> float:
    """Estimate a stop's cost: a restart, plus the work since the checkpoint. An unknown one counts as old."""
    return _cost_gpu_s(state, job, state.now_s, state.policy.restart_s)


def move_cost_gpu_s(state: State, job: Job) -> float:
    """Estimate a move's cost. An idle job loses no work to a restart, but does lose what it had not saved."""
    if job.idle_since_s is None:
        return stop_cost_gpu_s(state, job)
    return _cost_gpu_s(state, job, job.idle_since_s, restart_s=0)


def _cost_gpu_s(state: State, job: Job, worked_until_s: float, restart_s: int) -> float:
    if job.checkpoint_s is None:
        unsaved_s = min(worked_until_s - job.started_s, state.policy.assumed_checkpoint_s)
    else:
        unsaved_s = worked_until_s - job.checkpoint_s
    # A second at least, so that a stop is never free.
    return job.gpus * max(1, restart_s + unsaved_s)


def may_move(state: State, job: Job) -> bool:
    policy = state.policy
    return (
        job.movable
        and job.moves < policy.moves_per_job
        and state.now_s - job.moved_s >= policy.move_cooldown_s
    )


def gives_way(state: State, job: Job, to: Job) -> bool:
    """Whether `job` returns to the queue when `to` needs its nodes."""
    if to.preemptible or job.stays:
        return False
    return job.preemptible or (
        job.passed_reservation
        and job.movable
        and state.policy.defrag_mode is DefragMode.AUTOMATIC
        and to.submitted_s <= job.started_s
        and _outranks(to, job)
    )


def _outranks(job: Job, other: Job) -> bool:
    """Whether `job` comes first. At equal priority, across teams, it always does: fair share drifts."""
    is_between_teams = job.team is not other.team and job.priority == other.priority
    return is_between_teams or queue_order(job) < queue_order(other)


def evict(state: State, job: Job, why: str) -> None:
    state.stop(job, Cause.PREEMPTION if job.preemptible else Cause.MOVE, why)


def cheapest_cover(offers: Sequence[tuple[T, int, float]], nodes: int) -> tuple[float, tuple[T, ...]]:
    """Pick the cheapest offers of (what, nodes freed, cost) that free enough. The cost is inf if none do."""
    best: list[tuple[float, tuple[T, ...]]] = [(0.0, ()), *[(inf, ())] * nodes]
    for what, frees, cost in offers:
        for wanted in range(nodes, 0, -1):
            rest_cost, rest = best[wanted - frees] if wanted > frees else best[0]
            if rest_cost + cost < best[wanted][0]:
                best[wanted] = (rest_cost + cost, (*rest, what))
    return best[nodes]
