"""The whole GPUs behind what NVIDIA's device plugin advertises, which may be replicas or MIG partitions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import ceil

from apps.clusters.kubernetes.marks import number
from apps.clusters.servers import is_rack_scale
from apps.engine.sizing import NVL72_GPUS_PER_NODE
from apps.formats.fleet.gpu_types import gpu_type_named

GPU = "nvidia.com/gpu"
SHARED_GPU = f"{GPU}.shared"
CLIQUE_LABEL = f"{GPU}.clique"
PRODUCT_LABEL = f"{GPU}.product"
PRODUCT_LABELS = (PRODUCT_LABEL, "cloud.google.com/gke-accelerator")
MIG_SLICES_PER_GPU = 7
PARTITIONED = "its GPUs are partitioned by MIG"

_MOST_GPUS_IN_A_SERVER = 8
_GKE_CLIENTS = "cloud.google.com/gke-max-shared-clients-per-gpu"
_GKE_PARTITION = "cloud.google.com/gke-gpu-partition-size"
_MIG_PROFILE = re.compile(r"([1-7])g\.[0-9]+gb")

Units = tuple[tuple[str, int], ...]
"""Each GPU resource's name and amount."""


@dataclass(frozen=True, slots=True)
class PluginGpus:
    installed: int = 0
    offered: int = 0
    is_registered: bool = False
    """The node has some GPU resource, if only 0 of it."""
    resource: str = GPU
    """The one to ask for."""
    replicas: int = 1
    """How many units of `resource` make one GPU."""
    obstacle: str = ""
    """Why no pod can have a whole GPU here, if none can."""

    def gpus_in(self, units: Units) -> Fraction:
        """Return how many of this node's GPUs a request amounts to."""
        shares = (amount * mig_share(name) / self._units_per_gpu(name) for name, amount in units)
        return sum(shares, Fraction())

    def _units_per_gpu(self, name: str) -> int:
        return self.replicas if name == self.resource else 1


def is_gpu_resource(name: str) -> bool:
    return name in (GPU, SHARED_GPU) or name.startswith("nvidia.com/mig-")


def mig_share(text: str) -> Fraction:
    """Return the part of a GPU that a MIG profile in the text is, or 1 if it names none."""
    profile = _MIG_PROFILE.search(text)
    return Fraction(int(profile[1]), MIG_SLICES_PER_GPU) if profile else Fraction(1)


def read_plugin(
    labels: Mapping[str, object], counted: int, capacity: Mapping[str, int], allocatable: Mapping[str, int]
) -> PluginGpus:
    """Read a node's GPU resources. `counted` is from GPU Feature Discovery, and outlasts the plugin."""
    resource = SHARED_GPU if capacity.get(SHARED_GPU) else GPU
    product, units = (
        next((str(labels[it]) for it in PRODUCT_LABELS if labels.get(it)), ""),
        capacity.get(resource, 0),
    )
    # Under MIG's single strategy, the resource and the count are both of partitions.
    partitions = int(1 / mig_share(f"{product} {labels.get(_GKE_PARTITION, '')}"))
    is_replicated = resource == SHARED_GPU or units > _MOST_GPUS_IN_A_SERVER or product.endswith("-SHARED")
    is_a_tray = (
        is_rack_scale(gpu_type_named(product)) if product else is_replicated and CLIQUE_LABEL in labels
    )
    # The label for replicas may be missing, or lag behind the plugin.
    devices = counted or (is_a_tray and is_replicated) * NVL72_GPUS_PER_NODE * partitions
    replicas = max(
        number(labels.get(f"{GPU}.replicas") or labels.get(_GKE_CLIENTS)),
        units // devices if devices and units % devices == 0 else 0,
        1,
    )
    scale = PluginGpus(resource=resource, replicas=replicas * partitions)
    installed = max(ceil(scale.gpus_in(tuple(capacity.items()))), ceil(counted / partitions))
    offered = int(scale.gpus_in(tuple(allocatable.items())))
    obstacle = ""
    has_partitions = any("/mig-" in name and amount for name, amount in capacity.items())
    if has_partitions or "-MIG-" in product or _GKE_PARTITION in labels:
        obstacle = PARTITIONED
        # Partitions need not fill a GPU and may be time-sliced too, so they only give an estimate.
        if is_a_tray:
            installed = NVL72_GPUS_PER_NODE
        elif has_partitions and counted:
            installed = counted
    elif replicas > 1 and (labels.get(f"{GPU}.sharing-strategy") == "mps" or _GKE_CLIENTS in labels):
        obstacle = "its GPUs are shared, and a container may ask for only one share"
    return PluginGpus(installed, offered, bool(capacity), resource, scale.replicas, obstacle)
