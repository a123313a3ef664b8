"""Gives a job new nodes for those that it lost, by the cheapest step that works.

For each damaged slice: an idle spare in its rack; a lent spare, recalled; another rack for that slice
alone, opened if need be. If any slice finds nothing, the job goes to the front of the queue.
"""

from dataclasses import dataclass
from math import inf

from apps.engine import blame, defrag, plans, spares
from apps.engine.eligibility import avoid, avoided, clear_of_windows, nodes_for_recovery
from apps.engine.eviction import Piece, cheapest_cover, evict, pieces_in, stop_cost_gpu_s
from apps.engine.lifecycle import live_nodes, stop_for_good
from apps.engine.maintenance import is_closed_to, may_have_leavers, must_leave
from apps.engine.model import Cause, Exit, Health, Job, Node, Rack, Recovery, Seats
from apps.engine.node_sets import NodeSet
from apps.engine.placement import flagged_last, pick_slice, place, seats_on
from apps.engine.state import State, queue_order
from apps.words import listing

PATIENCE_S = 3600
MISPLACEMENT_FORGIVEN_S = 300
VANISHING_FORGIVEN_S = 1200


@dataclass(slots=True)
class Damage:
    cause: Cause
    ranks: set[int]
    """The running ranks that cannot go on."""
    why: str
    is_unexplained: bool = False


def repair(state: State) -> None:
    if state.policy.paused:
        return
    due = [rack for rack in state.racks if may_have_leavers(state, rack)] if state.windows else []
    nodes = [node for rack in (*state.troubled_racks, *due) for node in rack.nodes]
    suspects = {job for node in nodes for job in node.owners} | state.expecting | state.unsettled
    for job in sorted(suspects, key=queue_order):
        if (
            job.cancelled
            or job.ends_because
            or job.outcome
            or job.is_observed
            or (job.running and not job.can_stop)
        ):
            continue
        damage = _damage(state, job)
        if job.misplaced and not job.cause:
            _place_again(state, job)
        elif damage and _is_fatal(state, job, damage):
            stop_for_good(state, job, Cause.FAULT, damage.why)
        elif damage or _lost_next_seats(state, job):
            _repair(state, job, damage)


def reseat(state: State) -> None:
    """Find other nodes for whoever counted on a job that stays because its plan was aborted."""
    for job in sorted(state.expecting, key=queue_order):
        if _lost_next_seats(state, job):
            _repair(state, job, None)


def _lost_next_seats(state: State, job: Job) -> bool:
    return not job.awaits_move and bool(_lost_ranks(state, job, job.next_seats))


def _place_again(state: State, job: Job) -> None:
    """Stop a misplaced job and send it to the front of the queue, or fail it if that keeps happening."""
    state.note(job, "misplaced", job.misplaced)
    avoid(state, job, [job.seats[rank].node for rank in sorted(job.misplaced_ranks)], job.misplaced)
    if not job.is_steered and _has_no_patience_left(state, job, MISPLACEMENT_FORGIVEN_S):
        stop_for_good(state, job, Cause.FAULT, f"{job.misplaced}, again and again")
    else:
        state.stop(job, Cause.FAULT, job.misplaced)
        state.send_to_front(job)


def _has_no_patience_left(state: State, job: Job, forgiven_after_s: float) -> bool:
    """Count a fault against the job, and return whether it has had too many to restart again."""
    job.fault_budget_until_s = max(job.fault_budget_until_s, state.now_s) + forgiven_after_s
    return job.fault_budget_until_s - state.now_s > PATIENCE_S


def _is_fatal(state: State, job: Job, damage: Damage) -> bool:
    if damage.is_unexplained and _has_no_patience_left(state, job, VANISHING_FORGIVEN_S):
        damage.why += " again and again"
        return True
    return job.recovery is Recovery.NONE and (damage.cause is Cause.FAULT or not job.yields)


def _damage(state: State, job: Job) -> Damage | None:
    if not job.running or job.cause:
        return None
    live = live_nodes(job)
    failed = {rank: node.name for rank, node in live.items() if node.health is Health.FAILED}
    vanished = {rank for rank in live if job.exits.get(rank) is Exit.VANISHED and not job.is_steered}
    crashed = {rank for rank in live if job.exits.get(rank, Exit.OK) is not Exit.OK}
    if failed or vanished:
        why = f"{_nodes(failed)} failed" if failed else f"rank {min(vanished)} vanished from its node"
        return Damage(Cause.FAULT, {*failed, *crashed}, why, is_unexplained=not failed)
    if doubted := {rank: job.seats[rank].node.name for rank in blame.doubted_ranks(state, job)}:
        why = f"a rank exited with an error while health had doubts about {_nodes(doubted)}"
        avoid(state, job, [job.seats[rank].node for rank in sorted(doubted)], why)
        return Damage(Cause.FAULT, {*doubted, *crashed}, why, is_unexplained=True)
    if drained := {rank: node.name for rank, node in live.items() if must_leave(state, job, node.window)}:
        is_maintenance = any(live[rank].vacate_s <= live[rank].window.closes_s(job) for rank in drained)
        what = "maintenance on" if is_maintenance else "another team's reservation of"
        return Damage(Cause.MAINTENANCE, set(drained), f"{what} {_nodes(drained)}")
    return None


def _nodes(names: dict[int, str]) -> str:
    return f"{'node' if len(names) == 1 else 'nodes'} {listing([names[rank] for rank in sorted(names)])}"


def _lost_ranks(state: State, job: Job, seats: Seats) -> set[int]:
    lost, shunned = set(), {each.node_id for each in avoided(state, job)}
    for rank, (node, gpus) in seats.items():
        if job in node.owners:  # A hold keeps new work off a node, but not the job that is on it.
            is_lost = (
                node.health in (Health.FAILED, Health.UNKNOWN)
                or node.stuck
                or any(owner.is_observed and owned & gpus for owner, owned in node.owners.items())
            )
        else:
            is_lost = not node.is_sound or any(
                owned & gpus and not (owner.cause or owner.awaits_move)
                for owner, owned in node.owners.items()
            )
        is_lost = is_lost or node.id in shunned
        if (
            is_lost
            or must_leave(state, job, node.window)
            or (not job.attempt and is_closed_to(state, job, node.window))
        ):
            lost.add(rank)
    return lost


def _repair(state: State, job: Job, damage: Damage | None) -> None:
    if not job.running and not job.seats and not job.attempt:
        state.reserve(job, {})  # It never ran, so it loses nothing by being placed afresh.
        return
    hurt = damage.ranks if damage else set()
    survivors = job.seats.keys() - job.leaving.keys() - hurt
    replaces = bool(job.recovery is Recovery.REPLACE and job.running and survivors)
    replaces = replaces and not (job.cause or job.awaits_move)
    cause = damage.cause if damage else Cause.FAULT
    why = damage.why if damage else "a replacement node was lost"

    placement, nodes = job.seats | job.next_seats, nodes_for_recovery(state, job)
    if job.running and not job.cause and not replaces:
        state.stop(job, cause, why)
    if len(placement) < job.nodes and replaces:  # Its lost ranks come back as newcomers.
        state.reserve(job, {})
        state.stop_ranks(job, hurt, cause, why)
        return
    with state.what_if() as trial:
        ladder = _Ladder(state, job, nodes, placement, hurt | job.next_seats.keys() if replaces else None)
        trial.kept = len(placement) == job.nodes and ladder.climb()

    if not trial.kept:
        if job.running and not job.cause:
            state.stop(job, cause, why)
        state.send_to_front(job)
        state.note(
            job, "requeued", "no rack can take the slice that lost a node, so it is first in the queue"
        )
        return
    if replaces and (moving := job.next_seats.keys() & job.seats.keys() - job.leaving.keys()):
        state.stop_ranks(job, moving, cause, why)
    if ladder.steps:
        state.note(job, "recovered", "; ".join(ladder.steps))


def _free_by(rack: Rack, nodes: NodeSet, by_s: float) -> list[Node]:
    def gone_s(node: Node) -> float:
        return max(until_s for job in node.owners for until_s in job.leaving.values())

    vacating = [node for node in nodes.among(rack, rack.vacating) if gone_s(node) <= by_s]
    return flagged_last(nodes.idle_in(rack) + sorted(vacating, key=gone_s))


class _Ladder:
    def __init__(
        self, state: State, job: Job, nodes: NodeSet, placement: Seats, replaced: set[int] | None
    ) -> None:
        """Set up a repair. Only the `replaced` ranks are launched anew; None restarts them all."""
        self.state = state
        self.job = job
        self.nodes = nodes
        self.placement = placement
        self.restarts_all = replaced is None
        self.steps: list[str] = []
        relaunched = placement.keys() if replaced is None else replaced
        self.lost = _lost_ranks(state, job, placement) & set(relaunched)
        state.reserve(job, {rank: placement[rank] for rank in sorted(relaunched - self.lost)})

    def climb(self) -> bool:
        homeless: list[int] = []
        for first in sorted({self.job.slice_of(rank)[0] for rank in self.lost}):
            ranks = self.job.slice_of(first)
            if not self._mend(ranks):
                homeless += ranks
        return not homeless or self._open_racks(homeless)

    def _mend(self, ranks: range) -> bool:
        if self.job.shares_node:
            seats = place(self.state, self.job, self.nodes)
            return seats is not None and self._move_to(seats)
        return (
            self._use_spares(ranks, from_movable=False)
            or (self.restarts_all and self._move_to_idle_room(ranks))
            or self._use_spares(ranks, from_movable=True)
            or self._move_to_idle_room(ranks)
        )

    def _use_spares(self, ranks: range, *, from_movable: bool) -> bool:
        rack = self.placement[ranks[0]].node.rack
        lost = [rank for rank in ranks if rank in self.lost]
        # Waiting out a long grace is as slow as recalling a movable borrower, so it comes as late.
        by_s = inf if from_movable else self.state.now_s + self.state.policy.short_grace_s
        if (short := len(lost) - len(_free_by(rack, self.nodes, by_s))) > 0:
            _, recalled = cheapest_cover(self._borrowers(rack, from_movable), short)
            if not recalled:
                return False
            for borrower in {job: None for piece in recalled for job in piece.jobs}:
                evict(self.state, borrower, f"job {self.job.id} recalled its spare")
        nodes = _free_by(rack, self.nodes, inf)[: len(lost)]
        seats = seats_on(self.job, lost, nodes)
        return self._take(seats, _rank_by_rank(seats, "recalls spare" if short > 0 else "takes spare"))

    def _borrowers(self, rack: Rack, from_movable: bool) -> list[tuple[Piece, int, float]]:
        state, policy = self.state, self.state.policy
        if self.job.preemptible:
            return []
        has_spares = from_movable and spares.are_kept_for(self.job.slice_nodes, policy)
        return [
            # Move limits do not stop a recall, but a borrower with moves to spare is asked first.
            (
                piece,
                len(self.nodes.among(rack, piece.frees)),
                sum(stop_cost_gpu_s(state, job) * (1 + job.moves) for job in piece.jobs),
            )
            for piece in pieces_in(rack)
            if self.job not in piece.jobs
            and all(job.preemptible or (has_spares and spares.may_borrow(job, policy)) for job in piece.jobs)
        ]

    def _move_to_idle_room(self, ranks: range) -> bool:
        # Clear of any window first, or rolling maintenance would chase it from rack to rack.
        nodes = pick_slice(self.state, self.job, clear_of_windows(self.state, self.job, self.nodes))
        nodes = nodes or pick_slice(self.state, self.job, self.nodes)
        return nodes is not None and self._move_to(seats_on(self.job, ranks, nodes))

    def _open_racks(self, ranks: list[int]) -> bool:
        state, job = self.state, self.job
        # What is left of these slices is room too, if their ranks are stopping.
        state.reserve(job, {rank: seat for rank, seat in job.next_seats.items() if rank not in ranks})
        slices = len(ranks) // job.slice_nodes
        plan = defrag.room_by_eviction(state, job, self.nodes, slices)
        if plan is None and defrag.may_defragment_for(state, job):
            plan = defrag.room_by_moves(state, job, self.nodes, slices)
        if plan is None:
            return False
        plans.begin(state, plan, ranks)
        self.steps.append(f"room is opened in {listing(list({str(node.rack): None for node in plan.room}))}")
        return True

    def _move_to(self, seats: Seats) -> bool:
        if len(seats) == 1:
            return self._take(seats, _rank_by_rank(seats, "moves to"))
        first, last = min(seats), max(seats)
        return self._take(seats, [f"ranks {first} to {last} move to rack {seats[first].node.rack}"])

    def _take(self, seats: Seats, steps: list[str]) -> bool:
        self.state.reserve(self.job, self.job.next_seats | seats)
        self.steps += steps
        return True


def _rank_by_rank(seats: Seats, verb: str) -> list[str]:
    return [f"rank {rank} {verb} {node.name}" for rank, (node, _) in seats.items()]
