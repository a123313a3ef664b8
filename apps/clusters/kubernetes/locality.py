"""Which of a workload's pods must share a rack: those that asked to, plainly need to, or probably do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import repeat
from math import ceil
from typing import NamedTuple

from apps.clusters.kubernetes.asks import RACK, Ask, is_named_like_a_rack
from apps.clusters.kubernetes.gangs import Gang
from apps.clusters.kubernetes.objects import RACK_LABELS
from apps.clusters.kubernetes.workloads import Coupling, ranks_of

_WITHIN_A_RACK = {RACK, *RACK_LABELS, "kubernetes.io/hostname"}


class Racks(NamedTuple):
    label: str
    largest: int
    node_gpus: int

    def pods_per_node(self, gpus: int) -> int:
        return max(1, self.node_gpus // max(1, gpus))

    def nodes_for(self, gpus_of_pods: Sequence[int]) -> int:
        """Return the fewest nodes that these pods fit on."""
        return ceil(round(sum(1 / self.pods_per_node(gpus) for gpus in gpus_of_pods), 6))


class Locality(NamedTuple):
    slices: list[list[int]] | None
    """The pods of each, by position. None for a gang that does not say how it is cut."""
    is_guessed: bool = False


def locality_of(
    gangs: Sequence[Gang], gpus: Sequence[int], racks: Racks, *, is_a_queue: bool, is_one_model: bool = False
) -> Locality:
    """Judge a workload by its pods' marks and GPUs. A queue has more tasks than run at once."""
    slices, is_guessed, placed = [], False, set[int]()
    for ask, positions in _asked(gangs, gpus, racks):
        is_hopeless = ask.is_preferred and racks.nodes_for([gpus[at] for at in positions]) > racks.largest
        if not is_hopeless and not placed.issuperset(positions):
            slices.append(positions)
            placed.update(positions)
            is_guessed |= not _is_surely_within_a_rack(ask, racks)
    if slices:
        return Locality(slices, is_guessed)
    coupling = Coupling.ONE_MODEL if is_one_model else gangs[0].member.coupling
    if coupling is Coupling.INDEPENDENT:
        return Locality([])
    is_too_large = racks.nodes_for(gpus) > racks.largest
    if any(gang.in_compute_domain for gang in gangs):
        return Locality(None, is_too_large)
    if any(gang.names_a_channel for gang in gangs):
        return Locality(None, is_guessed=True)
    if is_a_queue or any(gang.asks for gang in gangs):
        return Locality([])
    if coupling is Coupling.ONE_MODEL:
        return Locality(None, is_too_large)
    fills_nodes = coupling is Coupling.RANKED and min(gpus) >= racks.node_gpus
    if coupling is Coupling.GANG or fills_nodes or any(gang.has_rendezvous for gang in gangs):
        return Locality(None, is_guessed=True)
    return Locality([])


def _asked(gangs: Sequence[Gang], gpus: Sequence[int], racks: Racks) -> Iterator[tuple[Ask, list[int]]]:
    """Yield each set of pods that asked to share a rack, or something smaller."""
    askers = defaultdict(list)
    for position, gang in enumerate(gangs):
        for ask in gang.asks:
            askers[ask].append(position)
    for ask, positions in askers.items():
        if _is_surely_within_a_rack(ask, racks) or is_named_like_a_rack(ask.level):
            if not ask.sizes:
                yield ask, positions
                continue
            scale = racks.pods_per_node(gpus[positions[-1]]) if ask.counts_nodes else 1
            ranks = ranks_of([gangs[position].member for position in positions])
            slices = defaultdict(list)
            for position, rank in zip(positions, ranks, strict=True):
                slices[_slice_of(rank // scale, ask.sizes)].append(position)
            yield from zip(repeat(ask), slices.values())


def _slice_of(rank: int, sizes: Sequence[int]) -> int:
    for number, size in enumerate(sizes[:-1]):
        if rank < size:
            return number
        rank -= size
    return len(sizes) - 1 + rank // sizes[-1]


def _is_surely_within_a_rack(ask: Ask, racks: Racks) -> bool:
    return ask.level in _WITHIN_A_RACK or ask.level == racks.label
