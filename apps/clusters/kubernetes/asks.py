"""The locality that a pod asks for, in the words of each scheduler and operator."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from apps.clusters.kubernetes.marks import (
    GROVE,
    KUEUE,
    LEADER_WORKER_SET,
    SLICE_NODES,
    VOLCANO,
    Marks,
    first,
    number,
)
from apps.clusters.kubernetes.workloads import Member

RACK = "<rack>"
PROBABLY_RACK = "<probably a rack>"
WIDER = "<wider than a rack>"
_RACK_WORDS = re.compile(r"(^|[/._-])(rack|clique|nvlink|nvl)([._-]?(id|name|domain))?$", re.IGNORECASE)


class Ask(NamedTuple):
    """Some pods should share one value of a node label."""

    level: str
    """The label, or one of the three levels above where the mark names none."""
    among: str = ""
    """Which of the workload's pods: those that say the same here."""
    sizes: tuple[int, ...] = ()
    """The sizes of the slices that those pods form, in rank order. The last size repeats."""
    is_preferred: bool = False
    counts_nodes: bool = False
    """The sizes are in nodes, not pods."""


def asks_of(marks: Marks, spec: Mapping[str, Any], member: Member) -> tuple[Ask, ...]:
    """Return what a pod asks for. Each scheduler's asks go from the most pods to the fewest."""
    if size := number(marks.get(SLICE_NODES)):
        return (Ask(RACK, sizes=(size,), counts_nodes=True),)
    readers = (_kueue, _kai, _job_set, _leader_worker_set, _volcano, _grove)
    # Operators turn their own marks into affinity, so that counts only where there are none.
    return tuple(ask for read in readers for ask in read(marks, member)) or tuple(_affinity(spec))


def is_named_like_a_rack(level: str) -> bool:
    return level == PROBABLY_RACK or bool(_RACK_WORDS.search(level))


def _kueue(marks: Marks, member: Member) -> Iterator[Ask]:
    pod_set = marks.get(f"{KUEUE}/podset", "" if member.kind == "LeaderWorkerSet" else member.role)
    yield from _either(
        marks,
        f"{KUEUE}/podset-{{}}-topology",
        marks.get(f"{KUEUE}/podset-group-name", pod_set),
    )
    level = marks.get(f"{KUEUE}/podset-slice-required-topology")
    if size := number(marks.get(f"{KUEUE}/podset-slice-size")):
        yield Ask(level or PROBABLY_RACK, pod_set, (size,))
    elif level and member.kind == "JobSet":  # Its slices are its Jobs by default.
        yield Ask(level, f"{member.role}/{member.replica}")
    for layer in _layers(marks.get(f"{KUEUE}/podset-slice-required-topology-constraints")):
        given = layer["sizes"] if isinstance(layer.get("sizes"), list) else [layer.get("size")]
        if (sizes := tuple(map(number, given))) and all(sizes):
            yield Ask(str(layer.get("topology")), pod_set, sizes)
    if marks.get(f"{KUEUE}/podset-unconstrained-topology", "").lower() == "true":
        yield Ask(WIDER)


def _layers(text: str | None) -> list[dict[str, Any]]:
    try:
        return [layer for layer in json.loads(text) if isinstance(layer, dict)] if text else []
    except (RecursionError, TypeError, ValueError):
        return []


def _kai(marks: Marks, member: Member) -> Iterator[Ask]:
    yield from _either(marks, "kai.scheduler/topology-{}-placement", "")
    if size := number(marks.get("kai.scheduler/segment-size")):
        among = "" if member.kind == "LeaderWorkerSet" else member.role
        yield from _either(marks, "kai.scheduler/segment-topology-{}-placement", among, (size,))


def _either(marks: Marks, key: str, among: str, sizes: tuple[int, ...] = ()) -> Iterator[Ask]:
    for strength in "required", "preferred":
        if level := marks.get(key.format(strength)):
            yield Ask(level, among, sizes, is_preferred=strength == "preferred")


def _job_set(marks: Marks, member: Member) -> Iterator[Ask]:
    if level := marks.get("alpha.jobset.sigs.k8s.io/exclusive-topology"):
        yield Ask(level, f"{member.role}/{member.replica}")


def _leader_worker_set(marks: Marks, member: Member) -> Iterator[Ask]:
    if level := marks.get(f"{LEADER_WORKER_SET}/exclusive-topology"):
        yield Ask(level)
    level = marks.get(f"{LEADER_WORKER_SET}/subgroup-exclusive-topology", PROBABLY_RACK)
    size = number(marks.get(f"{LEADER_WORKER_SET}/subgroup-size"))
    if subgroup := marks.get(f"{LEADER_WORKER_SET}/subgroup-index"):
        yield Ask(level, f"subgroup {subgroup}")
    elif (
        marks.get(f"{LEADER_WORKER_SET}/subgroup-policy-type") == "LeaderExcluded" and member.role == "leader"
    ):
        yield Ask(WIDER)
    elif size:
        leader_is_extra = (member.size - 1) % size == 0
        worker = 0 if member.role == "leader" else (member.index or 0) + (not leader_is_extra)
        yield Ask(level, f"subgroup {worker // size}")


def _volcano(marks: Marks, member: Member) -> Iterator[Ask]:
    """Read Volcano's asks as guesses: each site numbers its own tiers, and no pod has its partition's."""
    key = f"{VOLCANO}/network-topology-highest-tier"
    if tier := first(marks, key, f"{key}-allowed"):
        is_soft = marks.get(f"{VOLCANO}/network-topology-mode") == "soft"
        yield Ask(PROBABLY_RACK if number(tier) <= 1 else WIDER, is_preferred=is_soft)
    if partition := marks.get(f"{VOLCANO}/partition-id"):
        yield Ask(PROBABLY_RACK, f"{member.role}/{partition}", is_preferred=True)


def _grove(marks: Marks, member: Member) -> Iterator[Ask]:
    """Guess that a Grove scaling group prefers a rack. Its `packDomain` says, but is not on the pod."""
    key = f"{GROVE}/podcliquescalinggroup"
    if key in marks:
        yield Ask(PROBABLY_RACK, f"{marks[key]}/{marks.get(f'{key}-replica-index')}", is_preferred=True)


def _affinity(spec: Mapping[str, Any]) -> Iterator[Ask]:
    affinity = (spec.get("affinity") or {}).get("podAffinity") or {}
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution") or ()
    preferred = affinity.get("preferredDuringSchedulingIgnoredDuringExecution") or ()
    for is_preferred, terms in (False, required), (True, [each["podAffinityTerm"] for each in preferred]):
        for term in terms:
            selector = json.dumps(term.get("labelSelector"), sort_keys=True, default=str)
            yield Ask(str(term.get("topologyKey")), selector, is_preferred=is_preferred)
