"""The fleet's figures, as pages and routes show them."""

from dataclasses import dataclass
from typing import TypedDict

from apps.control.loading import load
from apps.engine.capacity import Figures, GpuClass, RackCapacity, measure_rack, total
from apps.engine.state import State
from apps.errors import Invalid


class FiguresData(TypedDict):
    usable_ratio: float
    fragmentation: float
    gpus: dict[str, int]
    idle_nodes: int
    slices: int


@dataclass(frozen=True, slots=True)
class Overview:
    state: State
    slice_nodes: int
    racks: list[RackCapacity]
    figures: Figures


def overview(slice_nodes: int | None = None, state: State | None = None) -> Overview:
    """At the fleet's default slice size unless one is given."""
    if slice_nodes is not None and slice_nodes < 1:
        raise Invalid("slice", "must be 1 or more")
    state = state or load(queue_front=0).state
    size = slice_nodes or state.slice_nodes
    racks = [measure_rack(rack, size, state.policy) for rack in state.racks]
    return Overview(state, size, racks, total(rack.figures for rack in racks))


def figures_data(figures: Figures) -> FiguresData:
    return FiguresData(
        usable_ratio=figures.usable_ratio,
        fragmentation=figures.fragmentation,
        gpus={name.value: figures.gpus[name] for name in GpuClass},
        idle_nodes=figures.idle_nodes,
        slices=figures.slices,
    )
