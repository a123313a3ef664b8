"""Plays the demo's past week through the real engine, in virtual time.

It ends with a sweep of small jobs that fills the gaps and then mostly finishes, which leaves the idle nodes
scattered, and with a large job that only a plan can start.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from heapq import heappop, heappush
from itertools import count
from math import ceil
from random import Random

from apps.control.decider.deciding import STEPS
from apps.demo import faults, workload
from apps.demo.journal import Journal
from apps.engine import actions
from apps.engine.model import Cause, Exit, Health, Job, Node, Rack
from apps.engine.policy import DefragMode
from apps.formats.job.spec import JobSpec
from apps.reports.tiers import DAY_S, HOUR_S, MINUTE_S

FINALE_S = 3 * HOUR_S
LOAD_BEFORE_THE_SWEEP = 0.62
LEAST_SWEEP_NODES = 30
SWEEP_SURVIVES_ONE_IN = 4


class Past:
    def __init__(self, journal: Journal, began_s: int, until_s: int) -> None:
        self.journal, self.state = journal, journal.snapshot.state
        self.began_s, self.until_s, self.finale_s = began_s, until_s, until_s - FINALE_S
        self.nodes = list(journal.snapshot.nodes.values())
        self.random = Random(1)
        self.work_s: dict[Job, float] = {}
        self.agenda: list[tuple[int, int, partial[None]]] = []
        self.order = count()

    def play(self) -> None:
        self._plan_the_week()
        while self.agenda and self.agenda[0][0] <= self.until_s:
            self.state.now_s = self.agenda[0][0]
            while self.agenda and self.agenda[0][0] == self.state.now_s:
                heappop(self.agenda)[2]()
            self._decide()
        self._note_checkpoints()

    def _at(self, time_s: float, happening: Callable[..., None], *arguments: object) -> None:
        heappush(self.agenda, (ceil(time_s), next(self.order), partial(happening, *arguments)))

    def _plan_the_week(self) -> None:
        self._at(self.began_s, self._arrive)
        for _ in range(max(3, len(self.state.racks))):
            self._at(self.random.uniform(self.began_s + HOUR_S, self.finale_s - HOUR_S), self._fail)
        self._at(self.began_s + 2.5 * DAY_S, self._hold, self.state.racks[-1], 8 * HOUR_S)
        self._at(self.finale_s, self._make_way)
        self._at(self.finale_s + 2 * MINUTE_S, self._sweep)
        self._at(self.until_s - 12 * MINUTE_S, self._submit_what_must_wait)

        for from_s, to_s in workload.sampled_periods(self.began_s, self.until_s, len(self.state.racks)):
            self._at(to_s, self.journal.ledger.add_state, self.state, self.journal.account_of, from_s, to_s)

    def _decide(self) -> None:
        for loop, step in STEPS.items():
            step(self.state)
            for action in self.state.take_actions():
                self.journal.decided(action, f"{loop} loop")
                job = action.job if isinstance(action, actions.JobAction) else None
                if job and isinstance(action, actions.Start):
                    left_s = max(MINUTE_S, self.work_s[job] - job.ran_s)
                    self._at(self.state.now_s + left_s, self._run_out, job, job.attempt)
                elif job and isinstance(action, actions.Stop):
                    self._at(
                        self.state.now_s + self.random.uniform(0.3, 0.8) * action.grace_s, self._stop, job
                    )

    # Jobs.

    def _arrive(self) -> None:
        """Submit jobs up to the wanted load, which rises and falls with the day."""
        if (now_s := self.state.now_s) >= self.finale_s:
            return
        self._note_checkpoints()
        wanted = sum(job.nodes for job in self.state.jobs.values())
        # With slack, so that no time limit falls in the finale or in the demo's first hour.
        for spec, work_s in workload.arrivals(
            self.random, len(self.nodes), wanted, now_s - self.began_s, FINALE_S
        ):
            self._submit(spec, work_s)
        self._at(now_s + self.random.uniform(5, 35) * MINUTE_S, self._arrive)

    def _submit(self, spec: JobSpec, work_s: float) -> Job:
        job = self.journal.submitted(spec)
        self.work_s[job] = work_s
        self.state.submit(job)
        return job

    def _run_out(self, job: Job, attempt: int) -> None:
        if job.attempt == attempt and self.state.now_s < self.finale_s:
            self._end(job, Exit.ERROR if self.random.random() < workload.ERROR_SHARE else Exit.OK)

    def _end(self, job: Job, how: Exit = Exit.OK) -> None:
        if job.running and not job.cause:
            self._exit(job, dict.fromkeys(job.seats, how))

    def _stop(self, job: Job) -> None:
        if job.cause in (Cause.MOVE, Cause.PREEMPTION):
            job.checkpoint_s = self.state.now_s  # It had its grace, and saved.
        if job.cause:
            self._exit(job, dict.fromkeys(job.seats.keys() - job.exits.keys(), Exit.STOPPED))

    def _exit(self, job: Job, exits: dict[int, Exit]) -> None:
        self._note_checkpoint(job)
        self.journal.exited(job, exits)
        self.state.report_exits(job, exits)

    def _note_checkpoints(self) -> None:
        for job in self.journal.running:
            self._note_checkpoint(job)

    def _note_checkpoint(self, job: Job) -> None:
        ran_s = self.state.now_s - job.started_s
        if not job.cause and ran_s >= workload.CHECKPOINT_EVERY_S:
            job.checkpoint_s = self.state.now_s - ran_s % workload.CHECKPOINT_EVERY_S

    # Hardware.

    def _fail(self) -> None:
        node = self.random.choice([node for node in self.nodes if node.health is Health.HEALTHY])
        for job in node.owners:
            self._note_checkpoint(job)
        self.journal.failed(node, self.random.choice(list(faults.ERRORS)))
        node.health = Health.FAILED
        self.state.nodes_changed([node])
        if (back_s := self.state.now_s + DAY_S * self.random.lognormvariate(0, 0.7)) < self.finale_s:
            self._at(back_s, self._repair, node)

    def _repair(self, node: Node) -> None:
        self.journal.repaired(node)
        node.health = Health.HEALTHY
        self.state.nodes_changed([node])

    def _hold(self, rack: Rack, for_s: int) -> None:
        self.journal.held(rack, self.state.now_s + for_s, "coolant loop inspection")
        self._set_held(rack, True)
        self._at(self.state.now_s + for_s, self._set_held, rack, False)

    def _set_held(self, rack: Rack, held: bool) -> None:
        for node in rack.nodes:
            node.held = held
        self.state.nodes_changed(rack.nodes)

    # The finale.

    def _make_way(self) -> None:
        self.state.policy = replace(self.state.policy, defrag_mode=DefragMode.SUGGEST)
        sizes = Counter(node.rack.gpu_type for node in self.nodes)
        room = {name: min(LOAD_BEFORE_THE_SWEEP * it, it - LEAST_SWEEP_NODES) for name, it in sizes.items()}
        for job in self.random.sample(list(self.state.jobs.values()), len(self.state.jobs)):
            if job.cause or not job.running:
                job.ends_because = "cancelled by demo"
                self.state.cancel(job)
            elif job.preemptible or job.nodes > room[job.kept_gpu_type]:
                self._end(job)
            else:
                room[job.kept_gpu_type] -= job.nodes

    def _sweep(self) -> None:
        pairs = sum(len(rack.idle) // 2 for rack in self.state.racks)
        for number, nodes in enumerate([2] * pairs + [1] * (self.state.idle_nodes - 2 * pairs), start=1):
            spec = JobSpec(name=f"sweep-{number}", team="research", nodes=nodes, time_limit_s=DAY_S // 2)
            job = self._submit(replace(spec, movable=True, grace_s=workload.GRACE_S), DAY_S)
            if number % SWEEP_SURVIVES_ONE_IN != 1:
                self._at(self.until_s - self.random.randrange(20, 120, 5) * MINUTE_S, self._end, job)

    def _submit_what_must_wait(self) -> None:
        gpu_type, size = next(iter(self.state.node_gpus)), self.state.slice_nodes
        census = self.state.of_type(gpu_type).census()
        slices = census.slices_that_fit(size)
        slices += 2 if census.idle_nodes // size > slices + 2 else 1
        spec = JobSpec(name="pretrain-next", team="pretraining", nodes=slices * size, time_limit_s=DAY_S)
        self._submit(replace(spec, gpu_type=gpu_type), DAY_S)
