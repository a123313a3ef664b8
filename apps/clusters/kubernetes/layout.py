"""Lays a gang out: a slot for each pod, the slots packed onto nodes, and the nodes cut into slices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from apps.clusters.kubernetes.candidates import Candidate
from apps.clusters.kubernetes.controllers import PodSet
from apps.clusters.kubernetes.jobs import gang_in
from apps.clusters.kubernetes.locality import Locality, Racks, locality_of
from apps.clusters.kubernetes.marks import SLICE_NODES, number
from apps.clusters.kubernetes.needs import Needs
from apps.clusters.kubernetes.objects import KubePod
from apps.clusters.kubernetes.workloads import ranks_of
from apps.engine.sizing import power_of_two_within
from apps.words import count

Place = tuple[str, int, int | None]
"""A pod's role, its Job's number in that role, and its index."""


@dataclass(slots=True)
class Slot:
    place: Place
    like: Candidate
    """Its pod or, while it has none, one like it."""
    comes_late: bool = False
    is_finished: bool = False
    is_filled: bool = False
    rank: int = 0


def place_of(pod: KubePod) -> Place:
    member = gang_in(pod).member
    return member.role, member.replica, member.index


def declared_slots(sets: Iterable[PodSet]) -> list[Slot]:
    slots = []
    for each in sets:
        role, replica, first = place_of(each.pod)
        for offset in range(each.size):
            place = role, replica, None if first is None else first + offset
            slots.append(Slot(place, each.pod, each.comes_late, offset in each.finished_indexes))
    return slots


def counted_slots(pods: Sequence[Candidate], size: int) -> list[Slot]:
    """Return the slots of a gang of which we know only the size. Its pods' indexes count if they fit it."""
    slots = [Slot(("", 0, None), pods[0]) for _ in range(size)]
    live = [pod for pod in pods if not pod.state.is_terminating]
    places, ranks = [place_of(pod) for pod in live], ranks_of([gang_in(pod).member for pod in live])
    if all(index is not None for _, _, index in places) and len(live) == len({*ranks} & {*range(size)}):
        for pod, place, rank in zip(live, places, ranks, strict=True):
            slots[rank] = Slot(place, pod)
    return slots


def seat(
    slots: Sequence[Slot], pods: Sequence[Candidate], node_gpus: int, offered: Mapping[str, float]
) -> dict[str, Slot]:
    """Give each slot its node's rank and its pod. Returns the slots by their pods' uids."""
    indexed = {slot.place: slot for slot in slots if slot.place[2] is not None}
    seated: dict[str, Slot] = {}

    def fill(slot: Slot, pod: Candidate) -> None:
        slot.like, slot.is_filled, seated[pod.state.uid] = pod, True, slot

    live = [pod for pod in pods if not pod.state.is_terminating]
    for pod in live:
        if (slot := indexed.get(place_of(pod))) and not slot.is_filled:
            fill(slot, pod)
    _pack(slots, node_gpus, offered)

    # A pod with no index keeps the rank that it was pinned to, and a newcomer takes the first that is free.
    free: defaultdict[tuple[str, int], list[Slot]] = defaultdict(list)
    for slot in slots:
        if slot.place[2] is None:
            free[slot.place[:2]].append(slot)
    unseated = [pod for pod in live if pod.state.uid not in seated]
    for pod in sorted(unseated, key=lambda it: (not it.state.rank_mark, len(it.name), it.name)):
        choices, mark = free.get(place_of(pod)[:2]) or free["", 0], pod.state.rank_mark
        at = next((at for at, it in enumerate(choices) if not mark or it.rank == number(mark)), None)
        if at is not None:
            fill(choices.pop(at), pod)
    return seated


def needs_by_node(slots: Iterable[Slot], needs: Mapping[int, Needs]) -> set[Needs]:
    """Return each pod's needs, with the requests of all on its node. `needs` is by the `id` of a pod."""
    sharing = defaultdict(list)
    for slot in slots:
        sharing[slot.rank].append(needs[id(slot.like)])
    found = set()
    for group in {tuple(group) for group in sharing.values()}:
        total: defaultdict[str, float] = defaultdict(float)
        for name, amount in (request for each in group for request in each.requests):
            total[name] += amount
        gpus = sum(each.gpus for each in group)
        found |= {each._replace(requests=tuple(sorted(total.items())), gpus=gpus) for each in group}
    return found


def locality_in(slots: Sequence[Slot], racks: Racks) -> Locality:
    gangs = []
    for slot in slots:
        gang, index = gang_in(slot.like), slot.place[2]
        is_a_stand_in = index is not None and index != gang.member.index
        gangs.append(replace(gang, member=replace(gang.member, index=index)) if is_a_stand_in else gang)
    return locality_of(gangs, [slot.like.gpus for slot in slots], racks, is_a_queue=False)


def slice_nodes_of(slots: Sequence[Slot], racks: Racks) -> tuple[int, str]:
    """Return the size of the gang's slices, and what is wrong with the size that it asks for."""
    nodes = slots[-1].rank + 1
    sizes = [size for size in range(1, min(nodes, racks.largest) + 1) if nodes % size == 0]
    choices = ", ".join(map(str, sizes))
    if len(given := {slot.like.options.slice_nodes for slot in slots} - {0}) > 1:
        return 1, f"its pods disagree on {SLICE_NODES}"
    for size in given:
        if size > racks.largest:
            return 1, f"{SLICE_NODES} is {size}, but the largest rack has {count(racks.largest, 'node')}"
        if size not in sizes:
            return (
                1,
                f"{SLICE_NODES} is {size}, which does not divide {nodes} nodes; these do: {choices}",
            )
        return size, ""
    slices = locality_in(slots, racks).slices if nodes > 1 else []
    if slices is None:
        usual = nodes if nodes <= racks.largest else power_of_two_within(racks.largest)
        return max(size for size in sizes if size <= usual), ""
    # Our slices are equal and consecutive, so take the smallest that cuts none of its own.
    spans = [(slots[min(positions)].rank, slots[max(positions)].rank) for positions in slices]
    for size in sizes:
        if all(first // size == last // size for first, last in spans):
            return size, ""
    widest = max(last - first + 1 for first, last in spans)
    if widest > racks.largest:
        return 1, f"it asks for {widest} nodes in one rack, but the largest has {racks.largest}"
    return 1, f"its slices are unequal, and no one size holds them all: set {SLICE_NODES} to one of {choices}"


def _pack(slots: Iterable[Slot], node_gpus: int, offered: Mapping[str, float]) -> None:
    """Put consecutive pods on one node while they fit."""
    rank, used, is_shunned = -1, Counter[str](), True
    room = {**offered, "gpus": node_gpus}
    for slot in slots:
        pod = slot.like
        asked = {**dict(pod.needs.requests), "gpus": max(1, pod.gpus)}
        is_full = any(used[name] + amount > room.get(name, 0) for name, amount in asked.items())
        if is_full or is_shunned or pod.shuns_its_peers:
            rank, used = rank + 1, Counter()
        used.update(asked)
        slot.rank, is_shunned = rank, pod.shuns_its_peers
