"""The physics of a simulation: jobs arrive, work, save and finish, and nodes fail.

A scheduler hears of each event only when it happens, and never learns how much work a job really has.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from heapq import heapify, heappop, heappush
from math import ceil
from typing import NamedTuple, Protocol

from apps.simulator.scenario import Ending, Fault, Run, Scenario, Submission

PROGRESS_REPORTS = 200
ROUNDING_S = 1e-7


class Request(NamedTuple):
    """What a scheduler may know of a job. Jobs are numbered in order of submission."""

    number: int
    nodes: int
    slice_nodes: int
    movable: bool
    preemptible: bool
    expected_s: int
    """How long its next run can take at most, by its owner's estimate."""


class Order(NamedTuple):
    job: int
    nodes: tuple[int, ...]
    """Start the job on these, or with none, have it save and stop."""


class Scheduler(Protocol):
    def advance(self, now_s: int) -> None: ...
    def submit(self, request: Request) -> None: ...
    def run_ended(self, job: int, ending: Ending, expected_s: int) -> None: ...
    def set_node(self, node: int, *, is_up: bool) -> None: ...
    def decide(self) -> Iterable[Order]: ...


class Event(IntEnum):
    """The kinds of event, in the order in which they happen within one second."""

    DONE = 0
    DOWN = 1
    SAVED = 2
    UP = 3
    SUBMIT = 4


@dataclass(slots=True)
class _Running:
    start_s: int
    nodes: tuple[int, ...]
    speed: float


def simulate(
    scenario: Scenario, scheduler: Scheduler, on_progress: Callable[[int], object] = lambda now_s: None
) -> list[Run]:
    return World(scenario, scheduler).run(on_progress)


class World:
    """Plays a scenario, at once or in steps. Jobs and faults may be added between steps."""

    def __init__(self, scenario: Scenario, scheduler: Scheduler) -> None:
        self.scenario = scenario
        self.scheduler = scheduler
        self.jobs = sorted(scenario.jobs, key=lambda job: job.submit_s)
        self.rack_of = [rack for rack, size in enumerate(scenario.rack_sizes) for _ in range(size)]
        self.now_s = 0
        self.done_s = [0.0] * len(self.jobs)
        self.running: dict[int, _Running] = {}
        self.tenants: dict[int, int] = {}
        self.faults_in_force: Counter[int] = Counter()
        self.runs: list[Run] = []
        # Time, kind, the job or node, and for a run's events when that run began.
        self.events = [(job.submit_s, Event.SUBMIT, number, 0) for number, job in enumerate(self.jobs)]
        heapify(self.events)
        for fault in scenario.faults:
            self.add_fault(fault)

    def add_job(self, job: Submission) -> None:
        heappush(self.events, (job.submit_s, Event.SUBMIT, len(self.jobs), 0))
        self.jobs.append(job)
        self.done_s.append(0.0)

    def add_fault(self, fault: Fault) -> None:
        heappush(self.events, (fault.down_s, Event.DOWN, fault.node, 0))
        heappush(self.events, (fault.up_s, Event.UP, fault.node, 0))

    def run(self, on_progress: Callable[[int], object]) -> list[Run]:
        self.run_until(self.scenario.horizon_s, on_progress)
        for number in list(self.running):
            self._end(number, Ending.CUT_OFF)
        on_progress(self.now_s)
        return sorted(self.runs, key=lambda run: (run.start_s, run.nodes))

    def run_until(self, until_s: int, on_progress: Callable[[int], object] = lambda now_s: None) -> None:
        events, horizon_s, report_s = self.events, self.scenario.horizon_s, 0
        while events and events[0][0] <= until_s:
            self.now_s = events[0][0]
            self.scheduler.advance(self.now_s)
            is_news = False
            while events and events[0][0] == self.now_s:
                is_news |= self._apply(*heappop(events)[1:])
            if is_news and self.now_s < horizon_s:
                for order in self.scheduler.decide():
                    self._obey(order)
            if self.now_s >= report_s:
                on_progress(self.now_s)
                report_s = self.now_s + horizon_s // PROGRESS_REPORTS
        self.now_s = until_s

    def _apply(self, event: Event, subject: int, start_s: int) -> bool:
        """Apply an event. Returns False if it ends a run that had already ended in another way."""
        if event is Event.SUBMIT:
            job = self.jobs[subject]
            shape = (job.nodes, job.slice_nodes, job.movable, job.preemptible)
            self.scheduler.submit(Request(subject, *shape, self._expected_s(subject)))
        elif event in (Event.DOWN, Event.UP):
            self.faults_in_force[subject] += 1 if event is Event.DOWN else -1
            self.scheduler.set_node(subject, is_up=not self.faults_in_force[subject])
            if subject in self.tenants and event is Event.DOWN:
                self._end(self.tenants[subject], Ending.FAILED)
        elif subject in self.running and self.running[subject].start_s == start_s:
            self._end(subject, Ending.DONE if event is Event.DONE else Ending.STOPPED)
        else:
            return False
        return True

    def _obey(self, order: Order) -> None:
        scenario, number = self.scenario, order.job
        if order.nodes:
            job = self.jobs[number]
            speed = scenario.spill_speed if self._is_spilled(job, order.nodes) else 1.0
            self.running[number] = _Running(self.now_s, order.nodes, speed)
            self.tenants.update(dict.fromkeys(order.nodes, number))
            lasts_s = scenario.startup_s + max(
                1, ceil((job.work_s - self.done_s[number]) / speed - ROUNDING_S)
            )
            heappush(self.events, (self.now_s + lasts_s, Event.DONE, number, self.now_s))
        elif run := self.running.get(number):
            heappush(self.events, (self.now_s + scenario.save_s, Event.SAVED, number, run.start_s))

    def _end(self, number: int, ending: Ending) -> None:
        scenario, job, run = self.scenario, self.jobs[number], self.running.pop(number)
        kept_s = max(0, self.now_s - run.start_s - scenario.startup_s) * run.speed
        if ending is Ending.DONE:
            kept_s = job.work_s - self.done_s[number]
        elif ending is Ending.FAILED:
            kept_s -= kept_s % job.checkpoint_s
        elif ending is Ending.STOPPED and self.now_s < scenario.horizon_s:
            kept_s = max(0, kept_s - scenario.save_s * run.speed)
        self.done_s[number] += kept_s
        for node in run.nodes:
            del self.tenants[node]
        self.runs.append(Run(job, run.start_s, self.now_s, run.nodes, ending, kept_s, run.speed))
        if ending is not Ending.CUT_OFF:
            self.scheduler.run_ended(number, ending, self._expected_s(number))

    def _expected_s(self, number: int) -> int:
        return self.scenario.startup_s + max(1, ceil(self.jobs[number].limit_s - self.done_s[number]))

    def _is_spilled(self, job: Submission, nodes: tuple[int, ...]) -> bool:
        slices = {(rank // job.slice_nodes, self.rack_of[node]) for rank, node in enumerate(nodes)}
        return len(slices) > job.nodes // job.slice_nodes
