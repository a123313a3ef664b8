"""The fleet's figures, as pages and routes show them."""

from dataclasses import dataclass

from apps.control.decider.loading import load
from apps.engine.capacity import Figures, RackCapacity, measure_rack, total
from apps.engine.state import State
from apps.errors import Invalid
from apps.fleet.selectors import find_gpu_type


@dataclass(frozen=True, slots=True)
class Overview:
    state: State
    slice_nodes: int
    racks: list[RackCapacity]
    """Every rack, whatever GPU type was asked about."""
    gpu_type: str
    """The GPU type that was asked about. Empty for the whole fleet."""
    chosen: list[RackCapacity]
    """The racks that `figures` sums."""
    figures: Figures


def overview(slice_nodes: int | None = None, state: State | None = None, gpu_type: str = "") -> Overview:
    """Measure the fleet, or one GPU type's racks, at their default slice size unless one is given."""
    if slice_nodes is not None and slice_nodes < 1:
        raise Invalid("slice", "must be 1 or more")
    state = state or load(with_queue=False).state
    gpu_type = gpu_type and find_gpu_type(gpu_type, state.node_gpus)
    nodes = state.of_type(gpu_type)
    size = slice_nodes or nodes.slice_nodes
    racks = [measure_rack(rack, size, state.policy) for rack in state.racks]
    chosen = [capacity for capacity in racks if capacity.rack in nodes.racks]
    return Overview(state, size, racks, gpu_type, chosen, total(rack.figures for rack in chosen))
