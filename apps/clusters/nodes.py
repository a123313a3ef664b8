"""What a cluster's nodes count as, for `inspect` and the live console alike."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from apps.clusters.racks import RackTraits, traits_by_domain
from apps.clusters.view import Condition, NodeView
from apps.engine.model import Health
from apps.engine.sizing import NVL72_GPUS_PER_NODE, commonest

HEALTH_BY_CONDITION = {
    Condition.READY: (Health.HEALTHY, ""),
    Condition.NOT_READY: (Health.SUSPECT, "the cluster says that it is not ready"),
    Condition.DOWN: (Health.SUSPECT, "the cluster says that it is down"),
    Condition.OFF_FABRIC: (Health.UNKNOWN, "it is off the NVLink fabric"),
    Condition.UNCOUNTED: (Health.UNKNOWN, "we cannot tell which of its GPUs are in use"),
    Condition.GONE: (Health.UNKNOWN, "the cluster no longer lists it"),
}
"""A node that is down stays suspect only until health has seen it, and is then failed."""


def as_installed(nodes: Sequence[NodeView], known: Mapping[str, RackTraits] | None = None) -> list[NodeView]:
    """Judge each node against those of its type. One that lost a GPU keeps its place, and takes no work."""
    racks = traits_by_domain(nodes, known)
    types = [racks[node.domain].gpu_type if node.domain else node.gpu_type for node in nodes]
    sizes: defaultdict[str, list[int]] = defaultdict(list)
    for node, gpu_type in zip(nodes, types, strict=True):
        if node.domain:
            # No node is built with three GPUs, however many have come to that.
            sizes[gpu_type].append(NVL72_GPUS_PER_NODE if node.gpus == 3 else node.gpus)
    usual = {gpu_type: commonest(gpus, NVL72_GPUS_PER_NODE) for gpu_type, gpus in sizes.items()}
    least = min(usual.values(), default=NVL72_GPUS_PER_NODE)
    return [_as_installed(node, it, usual.get(it, least)) for node, it in zip(nodes, types, strict=True)]


def _as_installed(node: NodeView, rack_type: str, usual_gpus: int) -> NodeView:
    if node.gpu_type not in ("", rack_type) and not node.blocked_by:
        node = replace(node, blocked_by=f"its GPUs are {node.gpu_type}, but its rack's are {rack_type}")
    if not node.domain:
        condition = Condition.OFF_FABRIC if node.condition is Condition.READY else node.condition
        return replace(node, gpus=max(node.gpus, usual_gpus), condition=condition)
    if node.gpus == usual_gpus:
        return node
    blocked_by = node.blocked_by or f"it has {node.gpus} GPUs, not {usual_gpus}"
    return replace(node, gpus=max(node.gpus, usual_gpus), blocked_by=blocked_by)
