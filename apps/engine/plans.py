"""Carries plans out: reserves what they need, stops movers in turn, and gives up cleanly."""

from collections.abc import Sequence

from apps.engine.actions import AdvanceMove, BeginPlan, EndPlan
from apps.engine.eligibility import nodes_for
from apps.engine.eviction import evict
from apps.engine.maintenance import end_s
from apps.engine.model import Cause, Job, Move, Node, Plan, Step
from apps.engine.placement import seats_on
from apps.engine.state import State


def begin(state: State, plan: Plan, ranks: Sequence[int] = ()) -> None:
    """Start the plan. The job that it is for becomes the room's next owner: for these ranks, or for all."""
    # Preemption alone needs no steps, and so no record as a plan.
    is_recorded = plan.for_job is None or any(not move.job.preemptible for move in plan.moves)
    if is_recorded:
        state.plans.append(plan)
        state.actions.append(BeginPlan(plan))
    for move in plan.moves:
        if move.seats:
            move.job.awaits_move = True
            state.reserve(move.job, move.seats)
        else:
            evict(state, move.job, _purpose(plan))
            if is_recorded:
                _advance(state, plan, move, Step.UNDER_WAY)
    if job := plan.for_job:
        state.reserve(job, job.next_seats | seats_on(job, ranks or range(job.nodes), plan.room))
    else:
        _keep_room(state, plan, True)
    _stop_next_movers(state)


def advance(state: State) -> bool:
    """Take each running plan's next steps. Returns True if one was aborted."""
    aborted = False
    for plan in list(state.plans):
        for move in plan.moves:
            _follow(state, plan, move)
        waiting = [move for move in plan.moves if move.step is Step.WAITING]
        if problem := "an operator aborted it" if plan.abort_requested else _what_broke(state, plan, waiting):
            _abort(state, plan, waiting, problem)
            aborted = True
        elif not waiting and not any(move.step is Step.UNDER_WAY for move in plan.moves):
            _end(state, plan, "")
    _stop_next_movers(state)
    return aborted


def abort_moving(state: State, job: Job, why: str) -> None:
    """Abort each plan that has begun to move this job, which is staying after all."""
    for plan in list(state.plans):
        for move in plan.moves:
            if move.job is job and move.step is Step.UNDER_WAY:
                _advance(state, plan, move, Step.SKIPPED)
                for other in plan.moves:  # One that seems to wait may just have ended.
                    _follow(state, plan, other)
                _abort(state, plan, [it for it in plan.moves if it.step is Step.WAITING], why)


def why_stale(state: State, plan: Plan) -> str:
    """Say why a plan that was made earlier cannot run exactly as it is. Empty if it can."""
    if plan.for_job and plan.for_job not in state.queue:
        return f"job {plan.for_job.id} is no longer waiting"
    movers = {move.job for move in plan.moves}
    for move in plan.moves:
        job = move.job
        is_undisturbed = job.running and not (job.leaving or job.next_seats)
        if not (is_undisturbed and job.attempt == move.attempt and job.seats == move.source):
            return f"job {job.id} is no longer running as it was"
        if job.cancelled or not (job.movable if move.seats else job.preemptible):
            return f"job {job.id} may no longer be moved"
    for node in _nodes_needed(plan, plan.moves):
        others = [job for job in node.owners if job not in movers and job.cause is None]
        if others or node.next_owners or not node.takes_work:
            return f"node {node.name} is no longer free"
    return _closed_node_in_the_way(state, plan, plan.moves)


def _nodes_needed(plan: Plan, moves: list[Move]) -> list[Node]:
    return [*plan.room, *(node for move in moves for node in _destinations(move))]


def _destinations(move: Move) -> list[Node]:
    return [seat.node for rank, seat in move.seats.items() if seat != move.source[rank]]


def _follow(state: State, plan: Plan, move: Move) -> None:
    job = move.job
    has_ended = job.id not in state.jobs
    if move.step is Step.WAITING and not (job.awaits_move and job.attempt == move.attempt):
        # It ended, or a fault stopped it before its turn and so sends it to its destination now.
        goes_there = not has_ended and move.seats in (job.next_seats, job.seats)
        _advance(state, plan, move, Step.UNDER_WAY if goes_there else Step.SKIPPED)
    if move.step is Step.UNDER_WAY and (has_ended or job.attempt > move.attempt or job.is_queued):
        _advance(state, plan, move, Step.DONE)


def _what_broke(state: State, plan: Plan, waiting: list[Move]) -> str:
    if not waiting:
        return ""
    if plan.for_job and not any(plan.for_job in node.next_owners for node in plan.room):
        return f"job {plan.for_job.id} no longer needs the room"
    for move in waiting:
        if not move.job.movable:
            return f"job {move.job.id} is no longer movable"
    landed = {move.job for move in plan.moves if move.seats == move.job.seats}
    for node in _nodes_needed(plan, waiting):
        if not node.is_sound:
            return f"node {node.name} can no longer take work"
        for job in node.owners:
            if job.running and not (job.cause or job.awaits_move or job in landed):
                return f"{job} is staying on node {node.name}"
    return _closed_node_in_the_way(state, plan, waiting)


def _closed_node_in_the_way(state: State, plan: Plan, moves: list[Move]) -> str:
    arrivals = [(move.job, node) for move in moves for node in _destinations(move)]
    arrivals += [(plan.for_job, node) for node in plan.room] if plan.for_job else []
    for job, node in arrivals:
        if (job.yields or not job.attempt) and node not in nodes_for(state, job):
            is_due = node.vacate_s < end_s(state, job)
            return (
                f"node {node.name} has maintenance due" if is_due else f"{job} may not use node {node.name}"
            )
    return ""


def _stop_next_movers(state: State) -> None:
    if not state.plans:
        return
    steps = [(plan, move) for plan in state.plans for move in plan.moves]
    stopping = sum(move.step is Step.UNDER_WAY and move.job.cause is Cause.MOVE for _, move in steps)
    for plan, move in steps:
        is_paused = state.policy.paused and plan.automatic
        if stopping >= state.policy.moves_at_once:
            return
        if move.step is Step.WAITING and move.job.awaits_move and not is_paused:
            state.stop(move.job, Cause.MOVE, _purpose(plan))
            _advance(state, plan, move, Step.UNDER_WAY)
            stopping += 1


def _abort(state: State, plan: Plan, waiting: list[Move], why: str) -> None:
    """Abort the plan. Jobs that were already stopped go on to their destinations; the rest stay put."""
    for move in waiting:
        move.job.awaits_move = False
        state.reserve(move.job, {})
        _advance(state, plan, move, Step.SKIPPED)
    if plan.for_job and plan.abort_requested and plan.for_job.id in state.jobs:
        plan.for_job.defrag_after_s = state.now_s + state.policy.move_cooldown_s
        state.note(plan.for_job, "plan_aborted", "an operator aborted the plan that was opening room for it")
    _end(state, plan, why)


def _end(state: State, plan: Plan, aborted_because: str) -> None:
    state.plans.remove(plan)
    if plan.for_job is None:
        _keep_room(state, plan, False)
    state.actions.append(EndPlan(plan, aborted_because))


def _keep_room(state: State, plan: Plan, opened: bool) -> None:
    for node in plan.room:
        node.opened = opened
    state.nodes_changed(plan.room)


def _advance(state: State, plan: Plan, move: Move, step: Step) -> None:
    move.step = step
    state.actions.append(AdvanceMove(plan, move, step))


def _purpose(plan: Plan) -> str:
    return (
        f"to make room for job {plan.for_job.id}" if plan.for_job else f"for defragmentation plan {plan.id}"
    )
