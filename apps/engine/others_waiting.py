"""Why someone else's job is pending, as far as the fleet's idle nodes tell. Each job is judged alone."""

from typing import NamedTuple

from apps.engine.node_sets import NodeSet
from apps.engine.others import OtherJob, slice_nodes_of
from apps.engine.reasons import scattered
from apps.engine.sizing import Hardware
from apps.engine.state import State
from apps.words import count


class Verdict(NamedTuple):
    is_blocked_by_racks: bool
    reason: str


def judge(state: State, other: OtherJob) -> Verdict:
    """Judge the job on each GPU type that could run it, by that type's own racks. It never spans types."""
    if other.about.waits_on:
        return Verdict(False, other.about.waits_on)
    size, asked = max(1, other.nodes), other.about.gpu_type
    types = [name for name, gpus in state.node_gpus.items() if gpus * size >= other.gpus]
    # The cluster's name for a type may not be ours, and then tells us nothing.
    if asked in state.node_gpus and asked:
        types = [name for name in types if name == asked]
    if not types:
        return Verdict(False, f"no {asked + ' ' if asked else ''}rack has nodes with enough GPUs for it")
    parts = {name: state.everywhere.of_types(frozenset([name])) for name in types}
    slices = {name: _slice_nodes(other, size, nodes) for name, nodes in parts.items()}
    if any(it.census().slices_that_fit(slices[name]) >= size // slices[name] for name, it in parts.items()):
        return Verdict(False, "there is room for it")
    name = max(parts, key=lambda name: parts[name].census().idle_nodes)
    kind = f"{name} ".lstrip() if len(state.node_gpus) > 1 else ""
    if (idle := parts[name].census().idle_nodes) >= size:
        return Verdict(True, scattered(parts[name], slices[name], size // slices[name], kind))
    if len(parts) > 1:
        return Verdict(False, f"it needs {count(size, 'idle node')}, and no GPU type has more than {idle:,}")
    return Verdict(False, f"it needs {count(size, f'idle {kind}node')}, and the cluster has {idle:,}")


def _slice_nodes(other: OtherJob, size: int, nodes: NodeSet) -> int:
    largest = max(len(rack.nodes) for rack in nodes.racks if not rack.is_placeholder)
    return slice_nodes_of(other, size, Hardware(largest, nodes.slice_nodes))
