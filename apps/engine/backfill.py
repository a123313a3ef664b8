"""Starts later jobs where they cannot delay the first waiting job by more than a borrower's grace."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial

from apps.engine import defrag
from apps.engine.admission import (
    is_over_quota,
    preempt_on_a_shared_node,
    start_on_idle_nodes,
    take_room,
)
from apps.engine.eligibility import nodes_for
from apps.engine.model import Job
from apps.engine.node_sets import NodeSet
from apps.engine.payoff import may_pass, plan_that_pays
from apps.engine.placement import NO_LIMITS, Allowance, place
from apps.engine.reservation import First, Reservation, reserve_for, strictest
from apps.engine.sieve import Sieve
from apps.engine.state import State


class Backfill:
    def __init__(self, state: State, firsts: Sequence[First], stop_at_queued: int = 0) -> None:
        """Set up a pass that ends early if the queue shrinks to `stop_at_queued` jobs."""
        self.state = state
        self.firsts = firsts
        self.stop_at_queued = stop_at_queued
        self._reservations: dict[First, Reservation] = {}
        # What has been refused in this pass, so that a long queue of like jobs costs little.
        self._shapes_with_no_fit: set[Hashable] = set()
        self._shapes_with_no_plan: set[Hashable] = set()

    def run(self, jobs: Sequence[Job]) -> None:
        guaranteed = (job for job in jobs if not job.preemptible)
        self._each(guaranteed, self._take_or_open_room)
        # Jobs that may be stopped later get what is left by those that can run to their end.
        self._each(jobs, self._take_reserved_nodes)

    def fill_gaps(self, jobs: Iterable[Job]) -> None:
        """Start the jobs that fit on idle nodes of the first jobs' types, and so will stop nobody."""
        gpu_types = frozenset[str]().union(*(first.nodes.gpu_types for first in self.firsts))
        self._each(
            (job for job in jobs if not job.preemptible),
            lambda job, nodes: self._take_idle_nodes(job, nodes.of_types(gpu_types)),
        )

    def _each(self, jobs: Iterable[Job], start: Callable[[Job, NodeSet], bool]) -> None:
        state = self.state
        depth, idle_nodes = state.policy.backfill_depth, state.idle_nodes
        refusals: Counter[frozenset[str]] = Counter()  # By type, so that one's queue hides no other's.
        sieve = Sieve(state)
        for job in sieve.sift(jobs):
            if len(state.queue) <= self.stop_at_queued:
                return
            if not job.is_queued:
                continue
            reach = idle_nodes + (0 if job.preemptible else state.preemptible_nodes)
            if (job.nodes > reach and not job.shares_node) or is_over_quota(state, job):
                sieve.refuse_kind(job)
                continue
            nodes = nodes_for(state, job)
            shape = _shape(job, nodes)
            if not job.preemptible and refusals[nodes.gpu_types] >= depth:
                # A longer job has fewer nodes, which may be of fewer types and so have a count of their own.
                sieve.refuse(job, and_longer=len(nodes.gpu_types) <= 1)
                continue
            if shape in self._shapes_with_no_fit and (job.preemptible or shape in self._shapes_with_no_plan):
                sieve.refuse(job, and_longer=job.preemptible)
                continue
            if not start(job, nodes):
                refusals[nodes.gpu_types] += 1
                continue
            sieve.forget()
            idle_nodes = state.idle_nodes
            racks = {node.rack for node, _ in job.seats.values()}
            self._reservations = {
                first: it for first, it in self._reservations.items() if racks.isdisjoint(it.allowance)
            }

    def _take_idle_nodes(self, job: Job, nodes: NodeSet) -> bool:
        return self._fits(job, nodes) and start_on_idle_nodes(
            self.state, job, nodes, self._allowance(job, ending_first=True)
        )

    def _take_reserved_nodes(self, job: Job, nodes: NodeSet) -> bool:
        state = self.state
        if not (self._fits(job, nodes) and may_pass(state, job, nodes, self._reserved())):
            return False
        return start_on_idle_nodes(state, job, nodes, NO_LIMITS, passed_reservation=not job.preemptible)

    def _fits(self, job: Job, nodes: NodeSet) -> bool:
        shape = _shape(job, nodes)
        if shape not in self._shapes_with_no_fit and place(self.state, job, nodes) is None:
            self._shapes_with_no_fit.add(shape)
        return shape not in self._shapes_with_no_fit

    def _take_or_open_room(self, job: Job, nodes: NodeSet) -> bool:
        shape = _shape(job, nodes)
        if self._take_idle_nodes(job, nodes) or (
            shape not in self._shapes_with_no_plan and self._open_room(job, nodes)
        ):
            return True
        self._shapes_with_no_plan.add(shape)
        return False

    def _open_room(self, job: Job, nodes: NodeSet) -> bool:
        state = self.state
        # A handover takes a while, and whoever is moved stays for good, so both keep out of reserved racks.
        if state.preemptible_nodes:
            allowance = self._allowance(job, ending_first=False)
            if preempt_on_a_shared_node(state, job, nodes, allowance) or take_room(
                state, defrag.room_by_preemption(state, job, nodes, allowance)
            ):
                return True
        if job.slice_nodes == 1 or job.nodes > state.idle_nodes or not defrag.may_defragment_for(state, job):
            return False
        allowance = self._allowance(job, ending_first=False)
        search = partial(defrag.room_by_few_moves, state, job, nodes, allowance)
        return take_room(state, plan_that_pays(state, job, nodes, search))

    def _allowance(self, job: Job, *, ending_first: bool) -> Allowance:
        return strictest(
            [it.allowance_for(self.state, job) if ending_first else it.allowance for it in self._reserved()]
        )

    def _reserved(self) -> Iterator[Reservation]:
        for first in self.firsts:
            if first not in self._reservations:
                self._reservations[first] = reserve_for(self.state, *first)
            yield self._reservations[first]


def _shape(job: Job, nodes: NodeSet) -> Hashable:
    return job.nodes, job.gpus, job.slice_nodes, job.same_spine, nodes
