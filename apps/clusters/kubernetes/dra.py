"""GPUs that come by Dynamic Resource Allocation: what ResourceSlices offer, and what claims take."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from apps.clusters.kubernetes.objects import Object, PodClaim, is_ours
from apps.clusters.kubernetes.plugin import MIG_SLICES_PER_GPU
from apps.engine.sizing import NVL72_GPUS_PER_NODE
from apps.formats.fleet.gpu_types import gpu_type_named

DRIVER = GPU_CLASS = "gpu.nvidia.com"
VERSIONS = ("v1", "v1beta2", "v1beta1")
SLICES, CLAIMS, TEMPLATES = "resourceslices", "resourceclaims", "resourceclaimtemplates"
_GPUS_BY_CLASS = {GPU_CLASS: Fraction(1), "mig.nvidia.com": Fraction(1, MIG_SLICES_PER_GPU)}
_CHANNEL_CLASS = re.compile(r"compute-domain.*\.nvidia\.com")
_GPU_NUMBER = re.compile(r"gpu-(?:vfio-)?([0-9]+)")

Key = tuple[str, str]
"""A namespace and a name, or a pool and a device."""


class Device(NamedTuple):
    name: str
    node: str
    gpu: str
    """The physical GPU that it is, or is a part of."""
    gpu_type: str
    is_offered_whole: bool
    is_partition: bool


class Slice(NamedTuple):
    pool: str
    generation: int
    devices: tuple[Device, ...]


class Claim(NamedTuple):
    """A ResourceClaim, or a template for one."""

    requests: tuple[tuple[str, int], ...]
    """Each device class and how many it asks for."""
    allocated: tuple[Key, ...] | None
    """The GPUs' devices that it was given. None until it is allocated."""
    gpu_classes: tuple[str, ...]
    """The device classes by which it was given them."""
    is_ours: bool

    @property
    def is_a_channel(self) -> bool:
        return any(_CHANNEL_CLASS.fullmatch(name) for name, _ in self.requests)


@dataclass(frozen=True, slots=True)
class DraObjects:
    slices: Collection[Slice] = ()
    claims: Mapping[Key, Claim] = field(default_factory=dict)
    templates: Mapping[Key, Claim] = field(default_factory=dict)
    has_all_slices: bool = True
    remedy: str = ""
    """A sentence that says how to supply the objects that are missing."""


def read_slice(item: Object) -> Slice | None:
    """Return a slice of GPUs, or None for another driver's, such as one of ComputeDomain channels."""
    spec = item["spec"]
    if spec["driver"] != DRIVER:
        return None
    devices = tuple(_device(entry, spec) for entry in spec.get("devices") or ())
    pool = spec.get("pool") or {}
    return Slice(str(pool.get("name") or spec.get("nodeName")), int(pool.get("generation") or 0), devices)


def read_claim(item: Object, *, manages: bool = False) -> Claim:
    spec = item.get("spec") or {}
    requests = {
        request.get("name"): _asked(request)
        for request in ((spec.get("spec") or spec).get("devices") or {}).get("requests") or ()
    }
    allocation = (item.get("status") or {}).get("allocation")
    results = [
        result
        for result in ((allocation or {}).get("devices") or {}).get("results") or ()
        if result["driver"] == DRIVER and not _is_true(result.get("adminAccess"))
    ]
    return Claim(
        requests=tuple(requests.values()),
        allocated=tuple((str(it["pool"]), str(it["device"])) for it in results) if allocation else None,
        gpu_classes=tuple({requests[it["request"]][0] for it in results if it.get("request") in requests}),
        is_ours=manages and is_ours(item["metadata"]),
    )


class Dra:
    """A cluster's slices and claims, joined."""

    def __init__(self, objects: DraObjects) -> None:
        self.objects = objects
        newest: dict[str, int] = {}
        for it in objects.slices:
            newest[it.pool] = max(it.generation, newest.get(it.pool, 0))
        current = (it for it in objects.slices if it.generation == newest[it.pool])
        self._devices = {(it.pool, device.name): device for it in current for device in it.devices}
        self.devices_by_node: defaultdict[str, list[Device]] = defaultdict(list)
        for device in self._devices.values():
            self.devices_by_node[device.node].append(device)
        # A site may define device classes of its own. Those that have yielded GPUs are known by that.
        learnt = {name: Fraction(1) for claim in objects.claims.values() for name in claim.gpu_classes}
        self._gpus_by_class = learnt | _GPUS_BY_CLASS

    def devices_of(self, claim: Claim) -> Iterator[Device]:
        """Yield what a claim was given. Where no slice lists a device, its name and its pool's must do."""
        for pool, name in claim.allocated or ():
            yield self._devices.get((pool, name)) or _device({"name": name}, {"nodeName": pool})

    def claim_named(self, namespace: str, named: PodClaim) -> Claim | None:
        """Return a pod's claim or, until that is made, its template."""
        claim = self.objects.claims.get((namespace, named.claim))
        return claim or self.objects.templates.get((namespace, named.template))

    def gpus_asked(self, claim: Claim) -> Fraction | None:
        """Return how many GPUs a claim asks for, or None if its device classes do not tell."""
        known = [(self._gpus_by_class[it], n) for it, n in claim.requests if it in self._gpus_by_class]
        if known or all(_CHANNEL_CLASS.fullmatch(name) or not amount for name, amount in claim.requests):
            return sum((share * amount for share, amount in known), Fraction())
        return None


def whole_gpus(devices: Iterable[Device]) -> int:
    return len({device.gpu for device in devices})


def _device(entry: Object, slice_spec: Object) -> Device:
    name, details = str(entry["name"]), entry.get("basic") or entry  # v1beta1 has the extra level.
    attributes = {
        key.removeprefix(f"{DRIVER}/"): str(value.get("string") or "")
        for key, value in (details.get("attributes") or {}).items()
    }
    kind, number = attributes.get("type") or "gpu", _GPU_NUMBER.match(name)
    is_partition = kind.startswith("mig") or "-mig-" in name
    is_tainted = any(it.get("effect") in ("NoSchedule", "NoExecute") for it in details.get("taints") or ())
    return Device(
        name=name,
        node=str(details.get("nodeName") or slice_spec.get("nodeName") or ""),
        gpu=number[1] if number else attributes.get("parentUUID") or attributes.get("uuid") or name,
        gpu_type=gpu_type_named(attributes.get("productName", "")),
        is_offered_whole=kind == "gpu" and not is_partition and not is_tainted,
        is_partition=is_partition,
    )


def _asked(request: Object) -> tuple[str, int]:
    """Return a request's device class and count. Of alternatives, the first stands for all."""
    exact = request.get("exactly") or next(iter(request.get("firstAvailable") or ()), request)
    amount = NVL72_GPUS_PER_NODE if exact.get("allocationMode") == "All" else int(exact.get("count") or 1)
    return str(exact.get("deviceClassName")), 0 if _is_true(exact.get("adminAccess")) else amount


def _is_true(flag: object) -> bool:
    return str(flag).lower() == "true"
