"""How a requested size becomes nodes and slices on a given fleet."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from apps.engine.model import Rack
from apps.errors import Invalid
from apps.words import count

NVL72_NODES = 18
NVL72_GPUS_PER_NODE = 4
MOST_GPUS_PER_NODE = 32


@dataclass(frozen=True, slots=True)
class Hardware:
    """The little that sizing needs to know of a fleet."""

    largest_rack: int = NVL72_NODES
    slice_nodes: int = 16
    gpus_per_node: int = NVL72_GPUS_PER_NODE


@dataclass(frozen=True, slots=True)
class Shape:
    nodes: int
    slice_nodes: int
    gpus: int
    shares_node: bool = False


def power_of_two_within(number: int) -> int:
    return 1 << (max(number, 1).bit_length() - 1)


def commonest(sizes: Iterable[int], default: int) -> int:
    """Return the commonest size, or the larger of two that are equally common."""
    tally = Counter(size for size in sizes if size)
    return max(tally, key=lambda size: (tally[size], size), default=default)


def default_slice_nodes(rack_sizes: Iterable[int]) -> int:
    return power_of_two_within(commonest(rack_sizes, NVL72_NODES))


def node_gpus_by_type(racks: Iterable[Rack]) -> dict[str, int]:
    """Return the usual number of GPUs in a node of each type. The type with the most nodes is first."""
    sizes: defaultdict[str, list[int]] = defaultdict(list)
    for rack in racks:
        if not rack.is_placeholder:
            sizes[rack.gpu_type] += [node.gpus for node in rack.nodes]
    by_count = sorted(sizes, key=lambda name: (-len(sizes[name]), name))
    return {name: commonest(sizes[name], NVL72_GPUS_PER_NODE) for name in by_count}


def shape_of(hardware: Hardware, *, nodes: int | None, gpus: int | None, slice_nodes: int | None) -> Shape:
    per_node = hardware.gpus_per_node
    if nodes is None:
        if gpus is None:
            raise Invalid("nodes", "give the job's size, as nodes or as gpus")
        if gpus > per_node and gpus % per_node:
            raise Invalid("gpus", f"{gpus} is neither part of one node nor a multiple of its {per_node} GPUs")
        nodes = max(1, gpus // per_node)
    elif gpus is not None and gpus != nodes * per_node:
        raise Invalid(
            "gpus", f"{count(nodes, 'node')} would have {nodes * per_node} GPUs; give one size only"
        )
    gpus = gpus or nodes * per_node
    return Shape(nodes, _slice_nodes(hardware, nodes, slice_nodes), gpus, shares_node=gpus < per_node)


def _slice_nodes(hardware: Hardware, nodes: int, wanted: int | None) -> int:
    if wanted is None:
        wanted = nodes if nodes <= hardware.largest_rack else hardware.slice_nodes
    if wanted > hardware.largest_rack:
        raise Invalid(
            "slice_nodes", f"a slice of {wanted} fits no rack; the largest has {hardware.largest_rack} nodes"
        )
    if nodes % wanted:
        sizes = [str(size) for size in range(1, hardware.largest_rack + 1) if nodes % size == 0]
        raise Invalid(
            "slice_nodes", f"slices of {wanted} do not divide {nodes} nodes; these do: {', '.join(sizes)}"
        )
    return wanted
