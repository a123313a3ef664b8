"""What a plan does to the racks that it touches: as they were, as promised, and as it left them.

The state is only read, so this is safe in the middle of a pass. Each view of a rack is a copy of it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from apps.engine.capacity import Figures, FiguresData, measure_rack, total
from apps.engine.model import Health, Job, Node, Plan, Rack
from apps.engine.state import State, by_id


class Use(StrEnum):
    MOVER = "mover"
    ROOM = "room"
    WORKING = "working"
    IDLE = "idle"
    HELD = "held"
    FAILED = "failed"
    UNKNOWN = "unknown"


FREE = {Use.ROOM, Use.IDLE}
OUT_OF_SERVICE = {Use.HELD, Use.FAILED, Use.UNKNOWN}


class Cell(NamedTuple):
    """One node, and the numbers of the moves whose jobs are on it. The first move is 1."""

    use: Use
    moves: Sequence[int] = ()


class RackChange(NamedTuple):
    rack: Rack
    before: list[Cell]
    after: list[Cell]


@dataclass(frozen=True, slots=True)
class Promise:
    racks: list[RackChange]
    before: FiguresData
    after: FiguresData
    slices: int


def promise(state: State, plan: Plan, slice_nodes: int, gpu_type: str = "") -> Promise:
    """Work out what the plan should gain. It may have begun, as long as none of its jobs has left yet."""
    numbers = _move_numbers(plan)
    seats = [seat for move in plan.moves for seat in (*move.source.values(), *move.seats.values())]
    touched = sorted({node.rack for node in (*plan.room, *(seat.node for seat in seats))}, key=by_id)
    before = [_copy(rack, plan) for rack in touched]
    after = _moved([_copy(rack, plan) for rack in touched], plan)
    room = {node.id for node in plan.room}
    changes = [
        RackChange(
            rack,
            [_cell(node, _staying(node, numbers), numbers, is_room=False) for node in old.nodes],
            [_cell(node, _staying(node, numbers), numbers, is_room=node.id in room) for node in new.nodes],
        )
        for rack, old, new in zip(touched, before, after, strict=True)
    ]

    def measure(racks: Iterable[Rack]) -> Figures:
        return total(measure_rack(rack, slice_nodes, state.policy).figures for rack in racks)

    rest = measure(set(state.of_type(gpu_type).racks).difference(touched))
    return Promise(
        changes,
        total([rest, measure(before)]).as_data(),
        total([rest, measure(after)]).as_data(),
        sum(_free(change.after) // slice_nodes - _free(change.before) // slice_nodes for change in changes),
    )


def as_left(plan: Plan, nodes: Iterable[Node]) -> dict[int, Cell]:
    """Return each node's cell, by id, as the plan ends. A stopping job counts where it is going."""
    numbers = _move_numbers(plan)
    room = set(plan.room)

    def cell(node: Node) -> Cell:
        jobs = {job for job in node.owners if not job.cause} | node.next_owners.keys()
        is_room = node in room
        return _cell(node, jobs - {plan.for_job} if is_room else jobs, numbers, is_room=is_room)

    return {node.id: cell(node) for node in nodes}


def slices_gained(before: list[Cell], after: list[Cell], real: list[Cell], slice_nodes: int) -> int:
    """Count how many more slices fit in one rack than would have without the plan.

    Both sides have the same failures and holds. Other jobs that came or went outside the room do not count.
    """
    without_plan = with_plan = 0
    for was, promised, now in zip(before, after, real, strict=True):
        if now.use in OUT_OF_SERVICE:
            continue
        without_plan += was.use in FREE
        if promised.use is Use.ROOM:
            with_plan += now.use in FREE
        else:
            with_plan += now.use is not Use.MOVER and (was.use in FREE or promised.use in FREE)
    return with_plan // slice_nodes - without_plan // slice_nodes


def _move_numbers(plan: Plan) -> dict[int, int]:
    return {move.job.id: number for number, move in enumerate(plan.moves, 1)}


def _copy(rack: Rack, plan: Plan) -> Rack:
    """Copy the rack, without what the plan has reserved."""
    planned = {plan.for_job, *(move.job for move in plan.moves)}
    copy = Rack(rack.id, rack.name, rack.is_placeholder)
    for node in rack.nodes:
        expected = {job: gpus for job, gpus in node.next_owners.items() if job not in planned}
        replace(node, rack=copy, owners=dict(node.owners), next_owners=expected).takes_work = node.takes_work
    _find_idle(copy)
    return copy


def _moved(copies: list[Rack], plan: Plan) -> list[Rack]:
    """Change the copies to how they will be once the plan's moves, and other stops under way, have ended."""
    nodes = {node.id: node for rack in copies for node in rack.nodes}
    movers = {move.job for move in plan.moves}
    for node in nodes.values():
        node.owners = {job: gpus for job, gpus in node.owners.items() if not (job.cause or job in movers)}
    for move in plan.moves:
        landed = replace(move.job, seats=move.seats)
        for node, gpus in move.seats.values():
            nodes[node.id].owners[landed] = gpus
    for rack in copies:
        _find_idle(rack)
    return copies


def _find_idle(rack: Rack) -> None:
    rack.idle = [node for node in rack.nodes if node.takes_work and not (node.owners or node.next_owners)]


def _staying(node: Node, numbers: dict[int, int]) -> set[Job]:
    return {job for job in node.owners if job.id in numbers or not job.cause} | node.next_owners.keys()


def _cell(node: Node, jobs: set[Job], numbers: dict[int, int], *, is_room: bool) -> Cell:
    if node.health in (Health.FAILED, Health.UNKNOWN):
        return Cell(Use(node.health.value))
    if moves := sorted(numbers[job.id] for job in jobs if job.id in numbers):
        return Cell(Use.MOVER, moves)
    if jobs:
        return Cell(Use.WORKING)
    if not node.is_sound or ((node.opened or node.reserved_for) and not is_room):
        return Cell(Use.HELD)
    return Cell(Use.ROOM if is_room else Use.IDLE)


def _free(cells: list[Cell]) -> int:
    return sum(cell.use in FREE for cell in cells)
