"""The whole GPUs behind what NVIDIA's device plugin advertises, which may be replicas or MIG partitions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import ceil

from apps.clusters.servers import is_rack_scale
from apps.engine.sizing import NVL72_GPUS_PER_NODE

GPU = "nvidia.com/gpu"
SHARED_GPU = f"{GPU}.shared"
PRODUCT_LABEL = f"{GPU}.product"
MIG_SLICES_PER_GPU = 7
PARTITIONED = "its GPUs are partitioned by MIG"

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
    return Fraction(1, MIG_SLICES_PER_GPU // int(profile[1])) if profile else Fraction(1)


def read_plugin(
    labels: Mapping[str, object], counted: int, capacity: Mapping[str, int], allocatable: Mapping[str, int]
) -> PluginGpus:
    """Read a node's GPU resources. `counted` is from GPU Feature Discovery, and outlasts the plugin."""
    resource = SHARED_GPU if capacity.get(SHARED_GPU) else GPU
    product, units = str(labels.get(PRODUCT_LABEL, "")), capacity.get(resource, 0)
    replicas = _whole_number(labels.get(f"{GPU}.replicas") or labels.get(_GKE_CLIENTS))
    replicas = replicas or (units // counted if counted and units and units % counted == 0 else 1)
    # Under MIG's single strategy, the resource and the count are both of partitions.
    partitions = mig_share(f"{product} {labels.get(_GKE_PARTITION, '')}").denominator
    scale = PluginGpus(resource=resource, replicas=replicas * partitions)
    installed = max(ceil(scale.gpus_in(tuple(capacity.items()))), ceil(counted / partitions))
    offered = int(scale.gpus_in(tuple(allocatable.items())))
    obstacle = ""
    has_partitions = any("/mig-" in name and amount for name, amount in capacity.items())
    if has_partitions or "-MIG-" in product or _GKE_PARTITION in labels:
        obstacle = PARTITIONED
        if is_rack_scale(product):  # Partitions need not fill a GPU, so they only give a least number.
            installed = NVL72_GPUS_PER_NODE
    elif replicas > 1 and (labels.get(f"{GPU}.sharing-strategy") == "mps" or _GKE_CLIENTS in labels):
        obstacle = "its GPUs are shared, and a container may ask for only one share"
    return PluginGpus(installed, offered, bool(capacity), resource, scale.replicas, obstacle)


def _whole_number(label: object) -> int:
    return int(text) if (text := str(label)).isdecimal() and len(text) < 10 else 0
