"""A cluster from its Node and Pod objects, whether kubectl saved them or the API server sent them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from apps.clusters.kubernetes.conditions import FAULT_CONDITIONS
from apps.clusters.kubernetes.jobs import jobs_of
from apps.clusters.kubernetes.objects import (
    GPU,
    RACK_LABELS,
    SPINE_LABELS,
    KubeNode,
    KubePod,
    Object,
    read_node,
    read_pod,
)
from apps.clusters.servers import is_rack_scale
from apps.clusters.view import ClusterView, NodeView
from apps.formats.text import excerpt
from apps.formats.yaml_text import error_in
from apps.words import count, listing

# Clouds put these on every GPU node, or every arm64 node. Our pods tolerate them.
TOLERATED_TAINTS = (GPU, "kubernetes.io/arch")
_TAINTS_THAT_ECHO_A_FIELD = {
    f"node.kubernetes.io/{key}" for key in ("unschedulable", "not-ready", "unreachable")
}
CROWDED_SHARE = 0.5


def view_of(
    objects: Iterable[Object],
    *,
    rack_label: str = "",
    pool: str = "",
    conditions: Collection[str] = FAULT_CONDITIONS,
    spine_label: str = "",
) -> ClusterView:
    """Return the view that Nodes and Pods give. Of one listed twice the later wins. Raises `FormatError`."""
    nodes: dict[str, KubeNode] = {}
    pods: dict[tuple[str, str], KubePod] = {}
    for number, item in enumerate(objects, start=1):
        try:
            if item.get("kind") == "Node":
                node = read_node(item, rack_label, conditions, spine_label)
                nodes[node.name] = node
            elif item.get("kind") == "Pod" and (pod := read_pod(item)):
                pods[pod.namespace, pod.name] = pod
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else excerpt(str(error))
            raise error_in(item, f"object {number} is not a valid {item['kind']}: {cause}") from None
    return summarise(nodes.values(), pods.values(), rack_label=rack_label, pool=pool, spine_label=spine_label)


def summarise(
    nodes: Collection[KubeNode],
    pods: Collection[KubePod],
    *,
    rack_label: str,
    pool: str,
    spine_label: str = "",
) -> ClusterView:
    label = rack_label or _detect_rack_label(nodes)
    racked = [node for node in nodes if label in node.rack_labels]
    spine = spine_label or _in_wide_use(SPINE_LABELS, (node.spine_labels for node in racked))
    bystanders = defaultdict(list)
    for pod in pods:
        if not pod.gpus:
            bystanders[pod.node].append(pod)
    views = tuple(
        NodeView(
            node.name,
            node.rack_labels.get(label),
            node.gpus,
            node.condition,
            _obstacle(node, pool) or _crowding(node, bystanders.get(node.name, ())),
            faults=node.faults,
            gpu_type=node.gpu_type,
            spine=node.spine_labels.get(spine, ""),
            alias=node.alias,
        )
        for node in nodes
        if node.gpus or label in node.rack_labels
    )
    warnings = []
    if views and not any(view.domain for view in views):
        wanted = f"the label {label}" if label else "a known rack label"
        warnings.append(f"No node has {wanted}. Set RACKCONSOLE_RACK_LABEL to the one that names its rack.")
    if spine_label and racked and not any(view.spine for view in views):
        warnings.append(f"No node has the label {spine_label}, which RACKCONSOLE_SPINE_LABEL names.")
    if pool and not any(key == pool for node in nodes for key, _ in node.taints):
        warnings.append(f"The pool is empty: no node has the taint {pool}.")
    return ClusterView(views, jobs_of(pods), tuple(warnings))


def _detect_rack_label(nodes: Collection[KubeNode]) -> str:
    """Return the label of the nodes likeliest to be in racks. Other servers may outnumber them."""
    return (
        _in_wide_use(RACK_LABELS, (node.rack_labels for node in nodes if is_rack_scale(node.gpu_type)))
        or _in_wide_use(RACK_LABELS, (node.rack_labels for node in nodes if node.gpus))
        or _in_wide_use(RACK_LABELS, (node.rack_labels for node in nodes))
    )


def _in_wide_use(best_first: Sequence[str], labels_of_nodes: Iterable[Mapping[str, str]]) -> str:
    """Return the best label in wide use. The commonest would change when a node left the fabric."""
    uses = Counter(label for labels in labels_of_nodes for label in labels)
    return next((label for label in best_first if uses[label] * 4 > max(uses.values(), default=0)), "")


def _obstacle(node: KubeNode, pool: str) -> str:
    if node.faults:
        return f"Kubernetes reports {listing(sorted({fault.name for fault in node.faults}))}"
    if node.unschedulable and node.our_cordon is None:
        return "cordoned by someone else"
    harmless = {pool, *TOLERATED_TAINTS, *_TAINTS_THAT_ECHO_A_FIELD}
    if keys := {key for key, effect in node.taints if effect != "PreferNoSchedule"} - harmless:
        return f"tainted {listing(sorted(keys))}"
    if pool and all(key != pool for key, _ in node.taints):
        return f"outside the pool: it has no taint {pool}"
    if node.allocatable_gpus < node.gpus:
        return f"Kubernetes offers {node.allocatable_gpus} of its {count(node.gpus, 'GPU')}"
    return ""


def _crowding(node: KubeNode, pods: Sequence[KubePod]) -> str:
    """Say which pods without GPUs leave too little of the node for a trainer, if any do."""
    for resource, allocatable, requests in (
        ("CPU", node.cpu, [pod.cpu for pod in pods]),
        ("memory", node.memory, [pod.memory for pod in pods]),
    ):
        if allocatable and sum(requests) > allocatable * CROWDED_SHARE:
            largest_first = sorted(zip(requests, pods, strict=True), key=lambda p: (-p[0], p[1].name))
            names = [f"{pod.namespace}/{pod.name}" for request, pod in largest_first if request]
            return f"most of its {resource} is held by {listing(names)}"
    return ""
