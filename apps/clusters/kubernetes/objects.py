"""The little that matters of a Node or a Pod, so that a large cluster can be kept in memory."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from apps.clusters.kubernetes.conditions import FAULT_CONDITIONS, faults_in
from apps.clusters.kubernetes.gangs import Gang, gang_of
from apps.clusters.view import Condition, Fault
from apps.formats.fleet.gpu_types import gpu_type_named

Object = Mapping[str, Any]

GPU = "nvidia.com/gpu"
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
PRODUCT_LABEL = f"{GPU}.product"

_POWERED_OFF = {"node.kubernetes.io/out-of-service", "node.cloudprovider.kubernetes.io/shutdown"}
_QUANTITY = re.compile(r"\+?(\d{1,20}\.?\d*|\.\d+)(?:[eE]([+-]?\d{1,2})|([numkMGTPE]|[KMGTPE]i))?")
_SCALES = {
    "n": 1e-9,
    "u": 1e-6,
    "m": 1e-3,
    **{suffix: 1e3**power for power, suffix in enumerate("kMGTPE", start=1)},
    **{f"{suffix}i": 1024.0**power for power, suffix in enumerate("KMGTPE", start=1)},
}


@dataclass(frozen=True, slots=True)
class KubeNode:
    name: str
    rack_labels: Mapping[str, str]
    spine_labels: Mapping[str, str]
    alias: str
    gpu_type: str
    gpus: int
    allocatable_gpus: int
    cpu: float
    memory: float
    condition: Condition
    faults: tuple[Fault, ...]
    taints: tuple[tuple[str, str], ...]
    """Each one's key and effect."""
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
    cpu: float
    memory: float
    since_s: float
    gang: Gang | None
    """None where it uses no GPUs."""


def read_node(
    node: Object, rack_label: str = "", conditions: Collection[str] = FAULT_CONDITIONS, spine_label: str = ""
) -> KubeNode:
    metadata, spec, status = node["metadata"], node.get("spec") or {}, node.get("status") or {}
    labels, capacity = metadata.get("labels") or {}, status.get("capacity") or {}
    allocatable = status.get("allocatable") or capacity
    taints = tuple((str(taint["key"]), str(taint.get("effect"))) for taint in spec.get("taints") or ())
    return KubeNode(
        name=_text(metadata, "name"),
        rack_labels=_among(labels, (rack_label,) if rack_label else RACK_LABELS),
        spine_labels=_among(labels, (spine_label,) if spine_label else SPINE_LABELS),
        alias=next(iter(_among(labels, ALIAS_LABELS).values()), ""),
        gpu_type=gpu_type_named(_among(labels, (PRODUCT_LABEL,)).get(PRODUCT_LABEL, "")),
        # While the device plugin is down the capacity is 0, and only the label says what is installed.
        gpus=int(quantity(capacity.get(GPU, 0)) or quantity(labels.get(f"{GPU}.count") or 0)),
        allocatable_gpus=int(quantity(allocatable.get(GPU, 0))),
        cpu=quantity(allocatable.get("cpu", 0)),
        memory=quantity(allocatable.get("memory", 0)),
        condition=_condition(status, taints),
        faults=tuple(faults_in(status, conditions)),
        taints=taints,
        unschedulable=bool(spec.get("unschedulable")),
        our_cordon=(metadata.get("annotations") or {}).get(OUR_CORDON),
    )


def read_pod(pod: Object, *, manages: bool = False) -> KubePod | None:
    """Return what matters of a pod, or None if it has finished, is a node's daemon or is our own."""
    metadata, spec, status = pod["metadata"], pod.get("spec") or {}, pod.get("status") or {}
    if has_finished(pod) or (manages and (metadata.get("labels") or {}).get(MANAGED_BY) == US):
        return None
    gpus, node = int(_requested(spec, GPU)), str(spec.get("nodeName") or "")
    is_daemon = any(owner["kind"] in ("DaemonSet", "Node") for owner in metadata.get("ownerReferences") or ())
    if not gpus and (is_daemon or not node):
        return None
    return KubePod(
        namespace=str(metadata.get("namespace") or "default"),
        name=str(metadata["name"]),
        node=node,
        gpus=gpus,
        cpu=_requested(spec, "cpu"),
        memory=_requested(spec, "memory"),
        since_s=seconds(status.get("startTime") or metadata.get("creationTimestamp")),
        gang=gang_of(metadata) if gpus else None,
    )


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


def _among(labels: Object, wanted: tuple[str, ...]) -> dict[str, str]:
    return {key: _text(labels, key) for key in wanted if labels.get(key) not in (None, "")}


def _text(holder: Object, key: str) -> str:
    if not isinstance(value := holder[key], str):
        raise ValueError(f"{key} must be text")
    return value


def _condition(status: Object, taints: tuple[tuple[str, str], ...]) -> Condition:
    if any(key in _POWERED_OFF for key, _ in taints):
        return Condition.DOWN
    is_ready = str(condition_of(status, "Ready").get("status")) == "True"
    return Condition.READY if is_ready else Condition.NOT_READY


def _requested(spec: Object, resource: str) -> float:
    """Return a pod's request as the scheduler counts it: sidecars add to it, init containers run first."""

    def of(holder: Object) -> float:
        resources = holder.get("resources") or {}
        asked = {**(resources.get("limits") or {}), **(resources.get("requests") or {})}
        return quantity(asked[resource]) if resource in asked else 0

    sidecars = peak = 0.0
    for container in spec.get("initContainers") or ():
        if container.get("restartPolicy") == "Always":
            sidecars += of(container)
        else:
            peak = max(peak, sidecars + of(container))
    return max(peak, sidecars + sum(map(of, spec.get("containers") or ())), of(spec))
