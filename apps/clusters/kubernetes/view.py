"""A cluster from its Node and Pod objects, whether kubectl saved them or the API server sent them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from apps.clusters.kubernetes.batch import BatchJob, is_batch_job, read_job
from apps.clusters.kubernetes.conditions import FAULT_CONDITIONS
from apps.clusters.kubernetes.dra import (
    CLAIMS,
    SLICES,
    TEMPLATES,
    Claim,
    DraObjects,
    Key,
    Slice,
    read_claim,
    read_slice,
)
from apps.clusters.kubernetes.gpus import Census, NodeGpus
from apps.clusters.kubernetes.jobs import jobs_of, racks_of
from apps.clusters.kubernetes.needs import Matcher
from apps.clusters.kubernetes.objects import (
    RACK_LABELS,
    SPINE_LABELS,
    KubeNode,
    KubePod,
    Object,
    Taint,
    read_node,
    read_pod,
)
from apps.clusters.kubernetes.reader import SteeringReader
from apps.clusters.kubernetes.taints import holding_keys, site_taints
from apps.clusters.kubernetes.terms import Site
from apps.clusters.servers import is_rack_scale
from apps.clusters.view import ClusterView, Condition, NodeView
from apps.formats.text import excerpt
from apps.formats.yaml_text import error_in
from apps.words import listing

LIST_CLAIMS_TOO = f"List them too: kubectl get nodes,pods,{SLICES},{CLAIMS},{TEMPLATES} -A -o json"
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
    jobs: dict[tuple[str, str], BatchJob] = {}
    slices: dict[str, Slice | None] = {}
    claims: dict[str, dict[Key, Claim]] = {"ResourceClaim": {}, "ResourceClaimTemplate": {}}
    for number, item in enumerate(objects, start=1):
        try:
            if item.get("kind") == "Node":
                node = read_node(item, rack_label, conditions, spine_label)
                nodes[node.name] = node
            elif item.get("kind") == "Pod" and (pod := read_pod(item)):
                pods[pod.namespace, pod.name] = pod
            elif is_batch_job(item) and (job := read_job(item)):
                jobs[job.pod.namespace, job.pod.name] = job
            elif item.get("kind") == "ResourceSlice":
                slices[str(item["metadata"]["name"])] = read_slice(item)
            elif item.get("kind") in claims:
                key = str(item["metadata"].get("namespace") or "default"), str(item["metadata"]["name"])
                claims[item["kind"]][key] = read_claim(item)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else excerpt(str(error))
            raise error_in(item, f"object {number} is not a valid {item['kind']}: {cause}") from None
    dra = DraObjects(
        [it for it in slices.values() if it],
        claims["ResourceClaim"],
        claims["ResourceClaimTemplate"],
        has_all_slices=bool(slices),
        remedy=LIST_CLAIMS_TOO,
    )
    return summarise(
        nodes.values(),
        pods.values(),
        jobs.values(),
        dra=dra,
        rack_label=rack_label,
        pool=pool,
        spine_label=spine_label,
    )


def summarise(
    nodes: Collection[KubeNode],
    pods: Collection[KubePod],
    jobs: Collection[BatchJob],
    *,
    dra: DraObjects,
    rack_label: str,
    pool: str,
    spine_label: str = "",
    reader: SteeringReader | None = None,
) -> ClusterView:
    """Return the view. With a `reader`, it also says which jobs are steered."""
    census = Census(nodes, pods, dra)
    gpus = census.nodes
    label = rack_label or detect_rack_label(nodes)
    sites = site_taints(nodes, label)
    racked = [node for node in nodes if label in node.rack_labels]
    spine = spine_label or _in_wide_use(SPINE_LABELS, (node.spine_labels for node in racked))
    bystanders = defaultdict(list)
    for pod in census.pods:
        if not (pod.gpus or pod.gang):
            bystanders[pod.node].append(pod)
    views = tuple(
        NodeView(
            node.name,
            node.rack_labels.get(label),
            gpus[node.name].installed,
            Condition.UNCOUNTED
            if gpus[node.name].doubt and node.condition is Condition.READY
            else node.condition,
            _obstacle(node, gpus[node.name], pool, sites) or _crowding(node, bystanders.get(node.name, ())),
            faults=node.faults,
            gpu_type=gpus[node.name].gpu_type,
            spine=node.spine_labels.get(spine, ""),
            alias=node.alias,
        )
        for node in nodes
        if gpus[node.name].installed or label in node.rack_labels
    )
    warnings = census.warnings()
    if views and not any(view.domain for view in views):
        wanted = f"the label {label}" if label else "a known rack label"
        warnings.append(f"No node has {wanted}. Set RACKCONSOLE_RACK_LABEL to the one that names its rack.")
    if spine_label and racked and not any(view.spine for view in views):
        warnings.append(f"No node has the label {spine_label}, which RACKCONSOLE_SPINE_LABEL names.")
    if pool and not any(taint.key == pool for node in nodes for taint in node.taints):
        warnings.append(f"The pool is empty: no node has the taint {pool}.")
    racks, listed, steering = racks_of(views, label), census.pods, {}
    if reader:
        matcher = Matcher(nodes, views, census.dra.devices_by_node, pool, sites)
        site = Site(racks, sum(view.gpus for view in views), _usual_offer(racked), matcher, census.dra)
        listed, jobs = reader.read(pods, jobs, census, site, sites)
        steering = {uid: workload.steering for uid, workload in reader.latest.workloads.items()}
    unfinished = [replace(job, pod=census.as_it_would_ask(job.pod)) for job in jobs if not job.ending]
    return ClusterView(views, jobs_of(listed, unfinished, racks), tuple(warnings), steering=steering)


def _usual_offer(nodes: Sequence[KubeNode]) -> Mapping[str, float]:
    """Return what the median node, by CPU and then memory, has for pods."""
    offers = sorted((it.allocatable for it in nodes), key=lambda it: (it.get("cpu", 0), it.get("memory", 0)))
    return offers[len(offers) // 2] if offers else {}


def detect_rack_label(nodes: Collection[KubeNode]) -> str:
    """Return the label of the nodes likeliest to be in racks. Other servers may outnumber them."""
    return (
        _in_wide_use(RACK_LABELS, (node.rack_labels for node in nodes if is_rack_scale(node.gpu_type)))
        or _in_wide_use(RACK_LABELS, (node.rack_labels for node in nodes if node.plugin.installed))
        or _in_wide_use(RACK_LABELS, (node.rack_labels for node in nodes))
    )


def _in_wide_use(best_first: Sequence[str], labels_of_nodes: Iterable[Mapping[str, str]]) -> str:
    """Return the best label in wide use. The commonest would change when a node left the fabric."""
    uses = Counter(label for labels in labels_of_nodes for label in labels)
    return next((label for label in best_first if uses[label] * 4 > max(uses.values(), default=0)), "")


def _obstacle(node: KubeNode, gpus: NodeGpus, pool: str, sites: Collection[Taint]) -> str:
    if node.faults:
        return f"Kubernetes reports {listing(sorted({fault.name for fault in node.faults}))}"
    if gpus.doubt:
        return gpus.doubt
    if node.unschedulable and node.our_cordon is None:
        return "cordoned by someone else"
    if keys := holding_keys(node, pool, sites):
        return f"tainted {listing(keys)}"
    if pool and all(taint.key != pool for taint in node.taints):
        return f"outside the pool: it has no taint {pool}"
    return gpus.obstacle


def _crowding(node: KubeNode, pods: Sequence[KubePod]) -> str:
    """Say which pods without GPUs leave too little of the node for a trainer, if any do."""
    for resource, allocatable, requests in (
        ("CPU", node.allocatable.get("cpu"), [pod.cpu for pod in pods]),
        ("memory", node.allocatable.get("memory"), [pod.memory for pod in pods]),
    ):
        if allocatable and sum(requests) > allocatable * CROWDED_SHARE:
            largest_first = sorted(zip(requests, pods, strict=True), key=lambda p: (-p[0], p[1].name))
            names = [f"{pod.namespace}/{pod.name}" for request, pod in largest_first if request]
            return f"most of its {resource} is held by {listing(names)}"
    return ""
