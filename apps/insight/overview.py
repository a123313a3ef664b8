"""The fleet's figures, as pages and routes show them."""

from dataclasses import dataclass

from apps.control.decider.loading import load
from apps.engine.capacity import Figures, RackCapacity, measure_rack, total
from apps.engine.state import State
from apps.errors import Invalid


@dataclass(frozen=True, slots=True)
class Overview:
    state: State
    slice_nodes: int
    racks: list[RackCapacity]
    figures: Figures


def overview(slice_nodes: int | None = None, state: State | None = None) -> Overview:
    """Measure the fleet, at its default slice size unless one is given."""
    if slice_nodes is not None and slice_nodes < 1:
        raise Invalid("slice", "must be 1 or more")
    state = state or load(queue_front=0).state
    size = slice_nodes or state.slice_nodes
    racks = [measure_rack(rack, size, state.policy) for rack in state.racks]
    return Overview(state, size, racks, total(rack.figures for rack in racks))
