"""A plan's stored racks, made ready to draw."""

from dataclasses import dataclass
from itertools import groupby

from apps.control.decider.plan_effects import FREE, Cell, Use
from apps.control.decider.plan_records import cells
from apps.control.models import Plan, PlanRack
from apps.words import listing

MOST_CABINETS = 6
NAMES = {
    Use.MOVER: "job of this plan",
    Use.ROOM: "opened room",
    Use.WORKING: "other jobs",
    Use.IDLE: "idle",
    Use.HELD: "held",
    Use.FAILED: "failed",
    Use.UNKNOWN: "unknown",
}


@dataclass(frozen=True, slots=True)
class Run:
    """Neighbouring nodes that are used alike."""

    use: Use
    nodes: int
    moves: list[int]
    label: str
    title: str


@dataclass(frozen=True, slots=True)
class View:
    name: str
    runs: list[Run]
    free_nodes: int


@dataclass(frozen=True, slots=True)
class DrawnRack:
    rack: PlanRack
    opens: bool
    views: list[View]


@dataclass(frozen=True, slots=True)
class PlanMap:
    racks: list[DrawnRack]
    tier: str
    legend: dict[Use, str]


def plan_map(plan: Plan) -> PlanMap:
    """Lay out a plan's racks, those where room opens first. The outcome is drawn only if not as promised."""
    stored = list(plan.racks.all())
    jobs = [move.other_job or str(move.job) for move in plan.moves.all()]
    differs = any(rack.real and rack.real != rack.after for rack in stored)
    names = {"before": "Before"} | ({"after": "Promised", "real": "Real"} if differs else {"after": "After"})
    racks = [
        DrawnRack(
            rack,
            any(use == Use.ROOM for use, _ in rack.after),
            [_view(name, rack, cells(getattr(rack, field)), jobs) for field, name in names.items()],
        )
        for rack in stored
    ]
    used = {run.use for rack in racks for view in rack.views for run in view.runs}
    return PlanMap(
        sorted(racks, key=lambda rack: not rack.opens),
        "as-cabinets" if len(racks) <= MOST_CABINETS else "as-strips",
        {use: name for use, name in NAMES.items() if use in used},
    )


def _view(name: str, rack: PlanRack, drawn: list[Cell], jobs: list[str]) -> View:
    runs = []
    for cell, members in groupby(zip(drawn, rack.nodes, strict=True), key=lambda pair: pair[0]):
        nodes = [node for _, (_, node) in members]
        label = listing([jobs[number - 1] for number in cell.moves]) or NAMES[cell.use]
        where = f"{nodes[0]} to {nodes[-1]}" if len(nodes) > 1 else nodes[0]
        runs.append(Run(cell.use, len(nodes), list(cell.moves), label, f"{where}: {label}"))
    return View(name, runs, sum(cell.use in FREE for cell in drawn))
