"""The engine alone: how fast it places jobs, and what a long queue of each shape costs it in CPU time.

Run as `python -m benchmarks.engine [SHAPE ...]`.
"""

import statistics
import sys
import time
from collections.abc import Callable
from random import Random

from apps.engine import cycle, estimates, forecast, holds
from apps.engine.model import Job, Node, Rack, Team
from apps.engine.policy import Policy
from apps.engine.queue import firsts_waiting
from apps.engine.reasons import why_waiting
from apps.engine.state import State

RACKS = 278
JOBS = 1000
REPEATS = 15
QUEUES = (1000, 10_000)
PAGE = 50
HOUR = 3600
WEIGHT_BY_NODES = {1: 30, 2: 20, 4: 20, 8: 12, 16: 12, 32: 4, 64: 2}


def empty_fleet(racks: int, nodes_per_rack: int = 18) -> State:
    fleet = [Rack(index, f"r{index}") for index in range(racks)]
    for index in range(racks * nodes_per_rack):
        Node(index, f"n{index}", fleet[index // nodes_per_rack], 4)
    return State(fleet, policy=Policy())


def jobs_a_second() -> float:
    state, team = empty_fleet(RACKS), Team("")
    for number in range(JOBS):
        state.submit(Job(number, 4, 4, 16, team, time_limit_s=3600))
    began = time.process_time()
    cycle.decide(state)
    took_s = time.process_time() - began
    return sum(job.running for job in state.jobs.values()) / took_s


class Workload:
    """A fleet, 8 teams, and jobs of 1 to 64 nodes, 80% movable, with time limits of 1 to 48 hours."""

    def __init__(self, racks: int = RACKS) -> None:
        self.state, self.random = empty_fleet(racks), Random(1)
        self.teams = [Team(f"team-{number}") for number in range(8)]
        self.movable_share = 0.8
        self.draw_size: Callable[[], tuple[int, int, int]] = self._mixed_size
        """Returns a job's nodes, slice size and GPUs."""
        self._drawn = 0

    def job(self) -> Job:
        random, (nodes, slice_nodes, gpus) = self.random, self.draw_size()
        self._drawn += 1
        return Job(
            *(self._drawn, nodes, slice_nodes, gpus, random.choice(self.teams)),
            shares_node=gpus < 4,
            submitted_s=self.state.now_s,
            movable=random.random() < self.movable_share,
            time_limit_s=random.randint(HOUR, 48 * HOUR),
        )

    def submit(self, jobs: int) -> None:
        for _ in range(jobs):
            self.state.submit(self.job())

    def fill(self, share: float) -> None:
        """Start jobs until this share of the nodes is busy, and leave none waiting."""
        state = self.state
        while state.idle_nodes > (1 - share) * 18 * len(state.racks):
            self.submit(1)
            cycle.decide(state)
            for job in list(state.queue):
                state.cancel(job)
        cycle.decide(state)

    def drain_every_rack(self, first_s: float, apart_s: float) -> None:
        state = self.state
        for number, rack in enumerate(state.racks):
            starts_s = first_s + number * apart_s
            state.holds.append(holds.Hold(frozenset(rack.nodes), starts_s, starts_s + 2 * HOUR, drains=True))
        state.nodes_changed(holds.apply(state.holds, state.now_s))

    def _mixed_size(self) -> tuple[int, int, int]:
        [nodes] = self.random.choices(list(WEIGHT_BY_NODES), list(WEIGHT_BY_NODES.values()))
        return nodes, min(nodes, 16), 4 * nodes


def full_fleet(load: Workload) -> None:
    load.fill(0.99)


def no_quota(load: Workload) -> None:
    load.fill(0.5)
    load.teams = [Team(f"new-{number}", quota_gpus=0) for number in range(8)]


def quota_used_up(load: Workload) -> None:
    load.fill(0.5)
    for team in load.teams:
        team.quota_gpus = team.guaranteed_gpus


def one_gpu_jobs(load: Workload) -> None:
    load.draw_size = lambda: (1, 1, 1)


def one_window(load: Workload) -> None:
    load.fill(0.5)
    load.movable_share = 0
    load.drain_every_rack(HOUR / 2, apart_s=0)


def many_windows(load: Workload) -> None:
    load.fill(0.5)
    load.movable_share = 0
    load.drain_every_rack(HOUR / 2, apart_s=5)


def rolling_windows(load: Workload) -> None:
    """Spread the windows over the range of the time limits, so that jobs differ in the racks open to them."""
    load.fill(0.5)
    load.movable_share = 0
    load.drain_every_rack(HOUR, apart_s=24 * HOUR / len(load.state.racks))


def fit_nowhere(load: Workload) -> None:
    load.fill(0.5)
    nodes = 16 * (len(load.state.racks) + 1)
    load.draw_size = lambda: (nodes, 16, 4 * nodes)
    for team in load.teams[:4]:
        team.quota_gpus = 10**6


SHAPES = (
    *(full_fleet, no_quota, quota_used_up, one_gpu_jobs),
    *(one_window, many_windows, rolling_windows, fit_nowhere),
)


def queue_of(shape: Callable[[Workload], None], jobs: int, racks: int = RACKS) -> Workload:
    load = Workload(racks)
    shape(load)
    load.submit(jobs)
    return load


def one_change(load: Workload) -> None:
    load.state.now_s += 1
    load.submit(1)
    cycle.decide(load.state)


def reasons(load: Workload) -> None:
    firsts = firsts_waiting(load.state)
    for job in load.state.queue[-PAGE:]:
        why_waiting(load.state, job, firsts)


def estimated_starts(load: Workload) -> None:
    estimates.starts_s(load.state, load.state.queue[-PAGE:])


def largest_job(load: Workload) -> None:
    forecast.largest_job_now(load.state, load.job(), slice_nodes=1)


MEASURES = (one_change, reasons, estimated_starts, largest_job)


def cpu_ms(measure: Callable[[Workload], object], load: Workload) -> float:
    began = time.process_time()
    measure(load)
    return 1000 * (time.process_time() - began)


def main(names: list[str]) -> None:
    rate = statistics.median(jobs_a_second() for _ in range(REPEATS))
    print(f"{rate:,.0f} four-node jobs placed a second of CPU at {RACKS} racks (median of {REPEATS} runs)\n")
    print("Milliseconds of CPU. All but the first pass are the median of 5 runs on a kept state.")
    titles = ["jobs", "first_pass", *(measure.__name__ for measure in MEASURES)]
    print(" " * 16, *(f"{title:>16}" for title in titles))
    for shape in [it for it in SHAPES if it.__name__ in names or not names]:
        for jobs in QUEUES:
            load = queue_of(shape, jobs)
            figures = [cpu_ms(lambda it: cycle.decide(it.state), load)]
            figures += [statistics.median(cpu_ms(measure, load) for _ in range(5)) for measure in MEASURES]
            print(f"{shape.__name__:16} {jobs:16,}", *(f"{ms:16,.1f}" for ms in figures), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
