"""The schedulers to compare with. They keep their books in the engine's state, but follow their own rules.

Both take jobs in order, give the first blocked one a reservation from the time limits, and backfill around
it. A failed job requeues at once with its seniority. Guaranteed jobs preempt preemptible ones. Nothing moves.
"""

from collections.abc import Iterator

from apps.engine import defrag, lifecycle, plans
from apps.engine.admission import fits_when_emptied
from apps.engine.model import Job, Node, Outcome, Rack
from apps.engine.placement import NO_LIMITS, Allowance, seats_on
from apps.engine.reservation import Reservation, reserve_for
from apps.simulator.scenario import Ending
from apps.simulator.schedulers import Rackconsole
from apps.simulator.world import Request

BACKFILL_DEPTH = 200


class Block(Rackconsole):
    """Slurm's topology/block rule: each slice goes to the fullest rack that holds it, the last on ties."""

    def run_ended(self, job: int, ending: Ending, expected_s: int) -> None:
        super().run_ended(job, ending, expected_s)
        if ending is Ending.DONE:
            self.state.finish(self.state.jobs[job], Outcome.SUCCEEDED)
        else:
            self.state.end_attempt(self.state.jobs[job])

    def _pass(self) -> None:
        state = self.state
        for job in list(state.expecting):
            if not all(node.takes_work for node, _ in job.next_seats.values()):
                state.reserve(job, {})
        lifecycle.hand_over(state)
        waiting = iter(list(state.queue))
        for job in waiting:
            if fits_when_emptied(state, job, state.everywhere) and not self._start(job, NO_LIMITS):
                if plan := defrag.room_by_eviction(state, job, state.everywhere, job.slices):
                    plans.begin(state, plan)
                else:
                    self._backfill(job, waiting)

    def _backfill(self, first: Job, waiting: Iterator[Job]) -> None:
        state = self.state
        reservation: Reservation | None = None
        for job in list(waiting)[:BACKFILL_DEPTH]:
            if (
                job.nodes > state.idle_nodes
                or state.everywhere.census().slices_that_fit(job.slice_nodes) < job.slices
            ):
                continue
            reservation = reservation or reserve_for(state, first, state.everywhere)
            if self._start(job, NO_LIMITS if job.preemptible else reservation.allowance_for(state, job)):
                reservation = None

    def _start(self, job: Job, allowance: Allowance) -> bool:
        nodes = self._choose(job, allowance) if job.nodes <= self.state.idle_nodes else []
        if len(nodes) < job.nodes:
            return False
        self.state.start(job, seats_on(job, range(job.nodes), nodes[: job.nodes]))
        return True

    def _choose(self, job: Job, allowance: Allowance) -> list[Node]:
        nodes: list[Node] = []
        for racks in self.state.everywhere.census().racks_by_idle[job.slice_nodes :]:
            for rack in reversed(racks):
                nodes += _whole_slices(rack, job, allowance)
                if len(nodes) >= job.nodes:
                    return nodes
        return nodes


class Blind(Block):
    """A scheduler that ignores racks: a job gets the lowest-numbered idle nodes."""

    def submit(self, request: Request) -> None:
        super().submit(request._replace(slice_nodes=1))

    def _choose(self, job: Job, allowance: Allowance) -> list[Node]:
        return [
            node for rack in self.state.racks if rack.idle for node in _whole_slices(rack, job, allowance)
        ]


def _whole_slices(rack: Rack, job: Job, allowance: Allowance) -> list[Node]:
    most = max(0, min(len(rack.idle), allowance.get(rack, len(rack.idle))))
    return rack.idle[: most - most % job.slice_nodes]
