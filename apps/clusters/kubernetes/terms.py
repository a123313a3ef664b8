"""The terms on which one workload is steered: its shape, its stop, its nodes, and what it waits for."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from apps.clusters.kubernetes.candidates import Candidate
from apps.clusters.kubernetes.controllers import KINDS, Controller, PodSet
from apps.clusters.kubernetes.dra import Dra
from apps.clusters.kubernetes.jobs import HELD_BY_KUEUE, gang_in, held_at
from apps.clusters.kubernetes.layout import (
    Slot,
    counted_slots,
    declared_slots,
    locality_in,
    needs_by_node,
    place_of,
    seat,
    slice_nodes_of,
)
from apps.clusters.kubernetes.locality import Racks
from apps.clusters.kubernetes.marks import SIZE, number
from apps.clusters.kubernetes.needs import Matcher, Needs
from apps.clusters.kubernetes.steered import ALONE, GATE, SteeredPod, SteeredWorkload, Stop
from apps.clusters.kubernetes.workloads import Coupling, Member
from apps.clusters.steering import Steering
from apps.words import count, listing

_OWNERS_THAT_SURVIVE_EVICTION = {"ReplicaSet", "ReplicationController", "StatefulSet"}
_PARENTS_THAT_LEAVE_SUSPEND_ALONE = {"", "CronJob"}


@dataclass(frozen=True, slots=True)
class Site:
    """What every workload is read against."""

    racks: Racks
    gpus: int
    offered: Mapping[str, float]
    """What the usual node has for pods, other than GPUs."""
    matcher: Matcher
    dra: Dra


@dataclass(frozen=True)
class Reading:
    """One workload's pods that opted in, and what its owners declare."""

    uid: str
    site: Site
    pods: Sequence[Candidate]
    sets: Sequence[PodSet] = ()
    owners: Sequence[Controller] = ()
    """Its owners, from the one that makes its pods up to the top one that we can read."""
    strays: int = 0
    """How many of its pods did not opt in."""
    is_alone: bool = False

    @cached_property
    def member(self) -> Member:
        return gang_in(self.pods[0] if self.pods else self.sets[0].pod).member

    @cached_property
    def size(self) -> int:
        """Return how many GPU pods it has when it is whole, or 0 if nothing says."""
        if self.is_alone:
            return 1
        return sum(each.size for each in self.sets) or max(gang_in(pod).member.size for pod in self.pods)

    @cached_property
    def slots(self) -> list[Slot]:
        # One mistyped annotation must not cost every survey 100,000 slots.
        size = self.size if 0 < self.size <= self.site.gpus else len(self.pods)
        return declared_slots(self.sets) or counted_slots(self.pods, size)

    def is_a_gang(self) -> bool:
        """Return whether its pods must start together. If not, each is placed alone."""
        member, likes = self.member, [*self.pods, *(each.pod for each in self.sets)]
        if member.coupling is Coupling.INDEPENDENT or any(each.is_a_queue for each in self.sets):
            return False
        if any(gang_in(pod).asks or pod.options.size for pod in likes):
            return True
        if self.strays:  # As when a namespace is labelled, and its pods are then replaced one by one.
            return False
        if member.kind == "JobSet" or (member.kind == "Job" and self.size == 1):
            return True
        if member.kind in KINDS and not self.sets:
            return True  # Until its owner has been read, it cannot be known to be anything else.
        return locality_in(self.slots, self.site.racks).slices != []

    def workload(self, usual_priority: int) -> SteeredWorkload:
        """Work out the workload's terms. It has `usual_priority` while it has no pod to give one."""
        slots, racks = self.slots, self.site.racks
        seated = seat(slots, self.pods, racks.node_gpus, self.site.offered)
        self._mark_finished()
        nodes, gpus = slots[-1].rank + 1, sum(max(1, slot.like.gpus) for slot in slots)
        slice_nodes, bad_slice = (1, "") if self.is_alone else slice_nodes_of(slots, racks)
        likes = list({id(slot.like): slot.like for slot in slots}.values())
        only_nodes, no_nodes = self._nodes(likes)
        options = {pod.options for pod in self.pods or likes}
        problems = (*sorted(it.problem for it in options), bad_slice, *self._holds(seated), no_nodes)
        top, stop = self.owners[-1] if self.owners else None, self._stop()
        limits = [it.time_limit_s for it in options]
        limits = [max(limits) if all(limits) else 0, *(owner.time_limit_s for owner in self.owners)]
        steering = Steering(
            nodes=nodes,
            slice_nodes=slice_nodes,
            gpus=gpus if nodes == 1 else nodes * racks.node_gpus,
            shares_node=nodes == 1 and gpus < racks.node_gpus,
            waits_on=next(filter(None, problems), ""),
            only_nodes=only_nodes,
            wanted_ranks=frozenset(
                slot.rank for slot in slots if slot.is_filled and slot.like.state.gates == (GATE,)
            ),
            can_stop=stop is not Stop.NONE,
            replaces_ranks=stop is Stop.EVICT and self.member.kind != "LeaderWorkerSet" and nodes > 1,
            movable=all(it.movable for it in options),
            preemptible=all(it.preemptible for it in options),
            priority=min((it.priority for it in options if it.priority is not None), default=usual_priority),
            grace_s=max(it.grace_s for it in options),
            time_limit_s=min(filter(None, limits), default=None),
        )
        members = [self._ranked(pod.state, seated.get(pod.state.uid)) for pod in self.pods]
        return SteeredWorkload(
            uid=self.uid,
            members=tuple(sorted(members, key=lambda it: (it.rank is None, it.rank, it.name))),
            steering=steering,
            stop=stop,
            owner=top.owner if top else None,
            is_suspended=bool(top and top.is_suspended),
            is_suspended_by_us=bool(top and top.is_suspended and top.has_our_mark),
            has_ended=any(owner.ending for owner in self.owners),
            finished_ranks=frozenset(range(nodes)) - {slot.rank for slot in slots if not slot.is_finished},
            starts_in_order=any(slot.comes_late for slot in slots),
        )

    def _mark_finished(self) -> None:
        """Take a Job's pods that have succeeded, and had no indexes, to have been in its last empty slots."""
        if finished := sum(each.finished for each in self.sets):
            for slot in [slot for slot in self.slots if not slot.is_filled][-finished:]:
                slot.is_finished = True

    def _ranked(self, pod: SteeredPod, slot: Slot | None) -> SteeredPod:
        if self.is_alone:
            return replace(pod, rank=0, rank_mark=ALONE)
        rank = number(pod.rank_mark) if pod.rank_mark else slot.rank if slot else None
        return replace(pod, rank=rank, rank_mark="" if rank is None else str(rank))

    def _is_under_kueue(self) -> bool:
        return any(it.is_under_kueue for it in self.pods) or any(it.is_under_kueue for it in self.owners)

    def _stop(self) -> Stop:
        likes = self.pods or [each.pod for each in self.sets]
        if all(gang_in(pod).owner.kind in _OWNERS_THAT_SURVIVE_EVICTION for pod in likes):
            return Stop.EVICT
        if not self.owners or self._is_under_kueue():
            return Stop.NONE
        # An owner above it that we do not know may undo a suspension, or take it for a failure.
        top = self.owners[-1]
        is_safe = top.owner.suspend_field and top.parent.kind in _PARENTS_THAT_LEAVE_SUSPEND_ALONE
        return Stop.SUSPEND if is_safe else Stop.NONE

    def _holds(self, seated: Collection[str]) -> Iterator[str]:
        """Yield what keeps it from starting, other than its options and its nodes."""
        if any(owner.ending for owner in self.owners):
            yield "it has ended"
        if self.owners and self.owners[-1].is_suspended and self.owners[-1].has_our_mark:
            return
        if any(owner.is_suspended for owner in self.owners):
            yield HELD_BY_KUEUE if self._is_under_kueue() else "it is suspended"
        if not self.size:
            kind = self.member.kind
            unread = f"we cannot read its {kind}" if kind in KINDS else "it does not say"
            yield f"its size is unknown, as {unread}: set {SIZE} on its pods"
        if self.size > self.site.gpus:
            gpus = count(self.site.gpus, "GPU")
            yield f"its size is {count(self.size, 'GPU pod')}, and the cluster has {gpus}"
        if self.strays:
            yield f"{self.strays:,} of its pods did not opt in to steering, so it cannot be placed as one"
        live = [pod for pod in self.pods if not pod.state.is_terminating]
        if self.is_alone and live and self.member.kind == "Pod" and live[0].options.size > 1:
            yield f"it has {SIZE}, but no label that names its pod group"
        if not self.sets and len(live) > self.size:
            yield f"it has {count(len(live), 'GPU pod')}, but its size is {self.size:,}"
        yield self._missing(len(seated))
        yield held_at({gate for pod in live for gate in pod.state.gates} - {GATE})
        for pod in live:
            for named in pod.claims if not pod.units else ():
                if not self.site.dra.claim_named(pod.namespace, named) and not pod.gpus:
                    yield f"we cannot see its claim {named.template or named.claim}"

    def _missing(self, present: int) -> str:
        empty = [slot for slot in self.slots if not (slot.is_filled or slot.is_finished)]
        # Late pods come only once the earlier ones run, but at least one must be there to place.
        if not (missing := [slot for slot in empty if not (slot.comes_late and present)]):
            return ""
        text = f"it has {present:,} of its {count(present + len(empty), 'GPU pod')}"
        if not present or any(slot.place[2] is None for slot in missing):
            return text
        has_replicas = any(slot.place[1] for slot in self.slots)
        places = (slot.place for slot in missing)
        names = [f"{role} {f'{job}-' if has_replicas else ''}{index}".strip() for role, job, index in places]
        return f"{text}; missing: {listing(names)}"

    def _nodes(self, likes: Sequence[Candidate]) -> tuple[frozenset[str] | None, str]:
        """Return the nodes that every one of its pods could run on, and why there are none."""
        # A template lacks what admission adds to a pod, so it counts only for a role that has no pod yet.
        by_role = {place_of(pod)[0]: pod for pod in self.pods}
        real = {id(pod): pod if pod.state.uid else by_role.get(place_of(pod)[0], pod) for pod in likes}
        needs = needs_by_node(self.slots, {key: self._needs(pod) for key, pod in real.items()})
        matches = [self.site.matcher.match(each) for each in needs]
        if lacking := sorted(match.lacking for match in matches if match.lacking):
            return frozenset(), f"no GPU node meets its {lacking[0]}"
        if not (limits := {match.names for match in matches if match.names}):
            return None, ""
        names = reduce(frozenset.intersection, limits)
        return names, "" if names else "its pods' selectors and requests have no node in common"

    def _needs(self, pod: Candidate) -> Needs:
        # A claim that is made from a template goes with its pod. Only a named one ties the job to a node.
        dra, named = self.site.dra, [it for it in pod.claims if not (it.template or pod.units)]
        claims = filter(None, (dra.claim_named(pod.namespace, it) for it in named if pod.state.is_gated))
        nodes = {device.node for claim in claims for device in dra.devices_of(claim)}
        return pod.needs._replace(gpus=max(1, pod.gpus), claimed_nodes=tuple(sorted(nodes)))
