"""The little that matters of a Node or a Pod, so that a large cluster can be kept in memory."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from sys import intern
from typing import Any, NamedTuple, TypeVar

from apps.clusters.kubernetes.conditions import FAULT_CONDITIONS, faults_in
from apps.clusters.kubernetes.gangs import Gang, gang_of
from apps.clusters.kubernetes.plugin import (
    GPU,
    PRODUCT_LABELS,
    PluginGpus,
    Units,
    is_gpu_resource,
    read_plugin,
)
from apps.clusters.view import Condition, Fault
from apps.formats.fleet.gpu_types import gpu_type_named

Object = Mapping[str, Any]

MANAGED_BY, US = "app.kubernetes.io/managed-by", "rackconsole"
OUR_CORDON = "rackconsole/cordon"
RACK_LABELS = (
    "nvidia.com/gpu.clique",
    "ds.coreweave.com/nvlink.domain",
    "oci.oraclecloud.com/host.gpu_memory_fabric_id",
    "accelerator.topograph.run/domain",
    "network.topology.nvidia.com/accelerator",
    "cloud.google.com/gce-topology-subblock",
)
SPINE_LABELS = (
    "fabric.topograph.run/tier-1",
    "network.topology.nvidia.com/spine",
    "ib.coreweave.cloud/superpod",
    "oci.oraclecloud.com/rdma.network_block_id",
    "cloud.google.com/gce-topology-block",
    "topology.k8s.aws/network-node-layer-2",
)
ALIAS_LABELS = ("rackconsole/alias", "node.coreweave.cloud/rack", "topology.kubernetes.io/rack")

_IMEX_DAEMON_LABEL = "resource.nvidia.com/computeDomain"
_NO_FABRIC = "00000000-0000-0000-0000-000000000000."
"""How the clique begins for a GPU that has no NVLink beyond its own node."""
_POWERED_OFF = {"node.kubernetes.io/out-of-service", "node.cloudprovider.kubernetes.io/shutdown"}
_QUANTITY = re.compile(r"\+?(\d{1,20}\.?\d*|\.\d+)(?:[eE]([+-]?\d{1,2})|([numkMGTPE]|[KMGTPE]i))?")
_SCALES = {
    "n": 1e-9,
    "u": 1e-6,
    "m": 1e-3,
    **{suffix: 1e3**power for power, suffix in enumerate("kMGTPE", start=1)},
    **{f"{suffix}i": 1024.0**power for power, suffix in enumerate("KMGTPE", start=1)},
}


class Taint(NamedTuple):
    key: str
    value: str
    effect: str


class PodClaim(NamedTuple):
    claim: str
    """The ResourceClaim's name. Empty until one is made from the template."""
    template: str


@dataclass(frozen=True, slots=True)
class KubeNode:
    name: str
    rack_labels: Mapping[str, str]
    spine_labels: Mapping[str, str]
    alias: str
    gpu_type: str
    plugin: PluginGpus
    labels: Mapping[str, str]
    allocatable: Mapping[str, float]
    """How much it offers to pods of each resource other than GPUs."""
    condition: Condition
    faults: tuple[Fault, ...]
    taints: tuple[Taint, ...]
    unschedulable: bool
    our_cordon: str | None
    """The reason that we gave, if our mark is on it."""


@dataclass(frozen=True, slots=True)
class KubePod:
    namespace: str
    name: str
    node: str
    """Empty until it is bound."""
    gpus: int
    """Whole GPUs, once `Census` has counted them. 0 too if an older pod is counted for the one it shares."""
    units: Units
    claims: tuple[PodClaim, ...]
    is_daemon: bool
    cpu: float
    memory: float
    created_s: float
    since_s: float
    gang: Gang | None
    """None where it uses no GPUs."""


Pod = TypeVar("Pod", bound=KubePod)


def read_node(
    node: Object, rack_label: str = "", conditions: Collection[str] = FAULT_CONDITIONS, spine_label: str = ""
) -> KubeNode:
    metadata, spec, status = node["metadata"], node.get("spec") or {}, node.get("status") or {}
    labels, capacity = metadata.get("labels") or {}, status.get("capacity") or {}
    allocatable = status.get("allocatable") or capacity
    taints = tuple(
        Taint(str(it["key"]), str(it.get("value") or ""), str(it.get("effect")))
        for it in spec.get("taints") or ()
    )
    counted = int(quantity(labels.get(f"{GPU}.count") or 0))
    racks = _among(labels, (rack_label,) if rack_label else RACK_LABELS)
    return KubeNode(
        name=_text(metadata, "name"),
        rack_labels={key: value for key, value in racks.items() if not value.startswith(_NO_FABRIC)},
        spine_labels=_among(labels, (spine_label,) if spine_label else SPINE_LABELS),
        alias=next(iter(_among(labels, ALIAS_LABELS).values()), ""),
        gpu_type=gpu_type_named(next(iter(_among(labels, PRODUCT_LABELS).values()), "")),
        plugin=read_plugin(labels, counted, _gpu_amounts(capacity), _gpu_amounts(allocatable)),
        # Thousands of nodes repeat the same hundred labels.
        labels={intern(str(key)): intern(str(value)) for key, value in labels.items()},
        allocatable={name: quantity(it) for name, it in allocatable.items() if not is_gpu_resource(name)},
        condition=_condition(status, taints),
        faults=tuple(faults_in(status, conditions)),
        taints=taints,
        unschedulable=bool(spec.get("unschedulable")),
        our_cordon=(metadata.get("annotations") or {}).get(OUR_CORDON),
    )


def read_pod(pod: Object, *, manages: bool = False, even_without_gpus: bool = False) -> KubePod | None:
    """Return what matters of a pod, or None if it has finished, is a node's daemon or is our own."""
    metadata, spec, status = pod["metadata"], pod.get("spec") or {}, pod.get("status") or {}
    if has_finished(pod) or (manages and is_ours(metadata)):
        return None
    units, node = gpu_units(spec), str(spec.get("nodeName") or "")
    is_daemon = any(owner["kind"] in ("DaemonSet", "Node") for owner in metadata.get("ownerReferences") or ())
    # A ComputeDomain's daemon claims no GPU, which must be known even where claims cannot be read.
    is_imex = is_daemon and _IMEX_DAEMON_LABEL in (metadata.get("labels") or {})
    claims = () if is_imex else claims_of(spec, status)
    if not (units or claims or even_without_gpus) and (is_daemon or not node):
        return None
    return KubePod(
        namespace=str(metadata.get("namespace") or "default"),
        name=str(metadata["name"]),
        node=node,
        gpus=sum(amount for _, amount in units),
        units=units,
        claims=claims,
        is_daemon=is_daemon,
        cpu=requested(spec, "cpu"),
        memory=requested(spec, "memory"),
        created_s=seconds(metadata.get("creationTimestamp")),
        since_s=seconds(status.get("startTime") or metadata.get("creationTimestamp")),
        gang=gang_of(pod) if units or claims else None,
    )


def gpu_units(spec: Object) -> Units:
    """Return what a pod asks of the device plugin."""
    names = filter(is_gpu_resource, resources_named(spec))
    return tuple((name, amount) for name in sorted(names) if (amount := int(requested(spec, name))))


def resources_named(spec: Object) -> set[str]:
    holders = [spec, *(spec.get("containers") or ()), *(spec.get("initContainers") or ())]
    return {name for holder in holders for name in _asked_by(holder)}


def claims_of(spec: Object, status: Object) -> tuple[PodClaim, ...]:
    made = {it["name"]: it.get("resourceClaimName") for it in status.get("resourceClaimStatuses") or ()}
    claims = [
        PodClaim(
            str(it.get("resourceClaimName") or made.get(it["name"]) or ""),
            str(it.get("resourceClaimTemplateName") or ""),
        )
        for it in spec.get("resourceClaims") or ()
    ]
    if extended := status.get("extendedResourceClaimStatus"):  # DRA is serving a request for the resource.
        claims.append(PodClaim(str(extended["resourceClaimName"]), ""))
    return tuple(claims)


def is_ours(metadata: Object) -> bool:
    return (metadata.get("labels") or {}).get(MANAGED_BY) == US


def has_finished(pod: Object) -> bool:
    return (pod.get("status") or {}).get("phase") in ("Succeeded", "Failed")


def condition_of(status: Object, kind: str) -> Object:
    return next((entry for entry in status.get("conditions") or () if entry.get("type") == kind), {})


def quantity(text: object) -> float:
    """Read `1500m`, `2Gi` or `1e3` as a number."""
    if not (match := _QUANTITY.fullmatch(str(text))):
        raise ValueError(f"{str(text)[:40]!r} is not a quantity")
    number, exponent, suffix = match.groups()
    return float(f"{number}e{exponent or 0}") * _SCALES.get(suffix, 1)


def seconds(timestamp: str | None) -> float:
    if not timestamp:
        return 0
    moment = datetime.fromisoformat(timestamp)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _gpu_amounts(resources: Object) -> dict[str, int]:
    return {name: int(quantity(amount)) for name, amount in resources.items() if is_gpu_resource(name)}


def _asked_by(holder: Object) -> Object:
    resources = holder.get("resources") or {}
    return {**(resources.get("limits") or {}), **(resources.get("requests") or {})}


def _among(labels: Object, wanted: tuple[str, ...]) -> dict[str, str]:
    return {key: _text(labels, key) for key in wanted if labels.get(key) not in (None, "")}


def _text(holder: Object, key: str) -> str:
    if not isinstance(value := holder[key], str):
        raise ValueError(f"{key} must be text")
    return value


def _condition(status: Object, taints: tuple[Taint, ...]) -> Condition:
    if any(taint.key in _POWERED_OFF for taint in taints):
        return Condition.DOWN
    is_ready = str(condition_of(status, "Ready").get("status")) == "True"
    return Condition.READY if is_ready else Condition.NOT_READY


def requested(spec: Object, resource: str) -> float:
    """Return a pod's request as the scheduler counts it: sidecars add to it, init containers run first."""

    def of(holder: Object) -> float:
        asked = _asked_by(holder)
        return quantity(asked[resource]) if resource in asked else 0

    sidecars = peak = 0.0
    for container in spec.get("initContainers") or ():
        if container.get("restartPolicy") == "Always":
            sidecars += of(container)
        else:
            peak = max(peak, sidecars + of(container))
    return max(peak, sidecars + sum(map(of, spec.get("containers") or ())), of(spec))
