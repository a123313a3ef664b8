"""Where every GPU went: the classes, the usable-GPU ratio and fragmentation."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain
from typing import TypedDict

from apps.engine import spares
from apps.engine.model import Health, Job, Node, Rack, gpu_indexes
from apps.engine.policy import Policy
from apps.engine.sizing import power_of_two_within


class GpuClass(StrEnum):
    """What a GPU is being used for. It is in the first class that matches."""

    FAILED = "failed"
    UNKNOWN = "unknown"
    SPLIT = "split"
    WORKING = "working"
    HELD = "held"
    PLACEABLE = "placeable"
    SPARE = "spare"
    STRANDED = "stranded"


class FiguresData(TypedDict):
    usable_ratio: float
    fragmentation: float
    gpus: dict[str, int]
    idle_nodes: int
    slices: int


@dataclass(slots=True)
class Figures:
    gpus: Counter[GpuClass] = field(default_factory=Counter)
    idle_nodes: int = 0
    slices: int = 0
    """How many slices of the viewer's size would start now."""

    @property
    def installed(self) -> int:
        return self.gpus.total()

    @property
    def usable_ratio(self) -> float:
        return self._share(GpuClass.WORKING, GpuClass.PLACEABLE)

    @property
    def fragmentation(self) -> float:
        return self._share(GpuClass.STRANDED, GpuClass.SPLIT)

    def as_data(self) -> FiguresData:
        return FiguresData(
            usable_ratio=self.usable_ratio,
            fragmentation=self.fragmentation,
            gpus={name.value: self.gpus[name] for name in GpuClass},
            idle_nodes=self.idle_nodes,
            slices=self.slices,
        )

    def _share(self, *classes: GpuClass) -> float:
        return sum(self.gpus[name] for name in classes) / (self.installed or 1)


@dataclass(slots=True)
class RackCapacity:
    rack: Rack
    figures: Figures
    classes: dict[Node, list[GpuClass]]
    """For each node, the class of each of its GPUs."""

    def spares(self, policy: Policy) -> spares.Spares:
        shown = [node for node in self.rack.idle if GpuClass.SPARE in self.classes[node]]
        return spares.spares_of(self.rack, shown, policy)


def measure_rack(rack: Rack, slice_nodes: int, policy: Policy) -> RackCapacity:
    size = slice_nodes if slice_nodes <= len(rack.nodes) else power_of_two_within(len(rack.nodes))
    idle = [node for node in rack.idle if not node.reserved_for]
    placeable = size * (len(idle) // size)
    keeps_spares = spares.are_kept_in(rack, policy) or (placeable and spares.are_kept_for(size, policy))
    kept = policy.spare_nodes if keeps_spares else 0
    idle_classes = dict.fromkeys(idle[:placeable], GpuClass.PLACEABLE)
    idle_classes |= dict.fromkeys(idle[placeable : placeable + kept], GpuClass.SPARE)
    owners = {job for node in rack.nodes for job in node.owners}
    uses = {job: GpuClass.SPLIT if is_split(job) else GpuClass.WORKING for job in owners}

    classes = {node: _classify(node, idle_classes.get(node, GpuClass.STRANDED), uses) for node in rack.nodes}
    gpus = Counter(chain.from_iterable(classes.values()))
    return RackCapacity(rack, Figures(gpus, len(idle), len(idle) // slice_nodes), classes)


def total(parts: Iterable[Figures]) -> Figures:
    whole = Figures()
    for part in parts:
        whole.gpus.update(part.gpus)
        whole.idle_nodes += part.idle_nodes
        whole.slices += part.slices
    return whole


def _classify(node: Node, when_free: GpuClass, uses: dict[Job, GpuClass]) -> list[GpuClass]:
    if node.health is Health.FAILED:
        return [GpuClass.FAILED] * node.gpus
    if node.health is Health.UNKNOWN:
        return [GpuClass.UNKNOWN] * node.gpus
    for job, gpus in node.owners.items():
        if gpus == node.whole.gpus:
            return [uses[job]] * node.gpus
    classes = [when_free if node.takes_work and not node.reserved_for else GpuClass.HELD] * node.gpus
    claims = [(gpus, GpuClass.HELD) for gpus in node.next_owners.values()]
    claims += [(gpus, uses[job]) for job, gpus in node.owners.items()]
    for gpus, name in claims:
        for index in gpu_indexes(gpus & node.whole.gpus):
            classes[index] = name
    return classes


def is_split(job: Job) -> bool:
    if job.uneven_slices:
        racks = ({node.rack for node in nodes if not node.rack.is_placeholder} for nodes in job.uneven_slices)
        return any(len(of_slice) > 1 for of_slice in racks)
    rack_of_slice: dict[int, Rack] = {}
    for rank, (node, _) in job.seats.items():
        rack = node.rack
        if not rack.is_placeholder and rack_of_slice.setdefault(rank // job.slice_nodes, rack) is not rack:
            return True
    return False
