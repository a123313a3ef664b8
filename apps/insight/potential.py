"""What defragmentation could win now."""

from dataclasses import dataclass

from apps.control.decider.plan_effects import promise
from apps.engine import defrag
from apps.insight.overview import overview


@dataclass(frozen=True, slots=True)
class Potential:
    slices: int
    """The slices that would fit if the best plan were run."""
    moves: int


def potential(slice_nodes: int | None, gpu_type: str = "") -> Potential:
    """Work out what defragmentation could win now. It runs the planner, and stores nothing."""
    now = overview(slice_nodes, gpu_type=gpu_type)
    plan = defrag.open_slices(now.state, now.slice_nodes, gpu_type=now.gpu_type or None)
    return Potential(now.figures.slices + promise(now.state, plan, now.slice_nodes).slices, len(plan.moves))
