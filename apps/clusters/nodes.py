"""What a cluster's nodes count as, for `inspect` and the live console alike."""

from collections.abc import Sequence
from dataclasses import replace

from apps.clusters.view import Condition, NodeView
from apps.engine.model import Health
from apps.engine.sizing import NVL72_GPUS_PER_NODE, commonest

HEALTH_BY_CONDITION = {
    Condition.READY: (Health.HEALTHY, ""),
    Condition.NOT_READY: (Health.SUSPECT, "the cluster says that it is not ready"),
    Condition.DOWN: (Health.SUSPECT, "the cluster says that it is down"),
    Condition.OFF_FABRIC: (Health.UNKNOWN, "it is off the NVLink fabric"),
    Condition.GONE: (Health.UNKNOWN, "the cluster no longer lists it"),
}
"""A node that is down stays suspect only until health has seen it, and is then failed."""


def as_installed(nodes: Sequence[NodeView]) -> list[NodeView]:
    """Judge each node against its peers. One that lost a GPU keeps its place for it, and takes no work."""
    usual_gpus = commonest((node.gpus for node in nodes if node.domain), NVL72_GPUS_PER_NODE)
    return [_as_installed(node, usual_gpus) for node in nodes]


def _as_installed(node: NodeView, usual_gpus: int) -> NodeView:
    if not node.domain:
        condition = Condition.OFF_FABRIC if node.condition is Condition.READY else node.condition
        return replace(node, gpus=max(node.gpus, usual_gpus), condition=condition)
    if node.gpus == usual_gpus:
        return node
    blocked_by = node.blocked_by or f"it has {node.gpus} GPUs, not {usual_gpus}"
    return replace(node, gpus=max(node.gpus, usual_gpus), blocked_by=blocked_by)
