"""The engine alone: how many four-node jobs it places a second. Run as `python -m benchmarks.engine`."""

import statistics
import time

from apps.engine import cycle
from apps.engine.model import Job, Node, Rack, Team
from apps.engine.policy import Policy
from apps.engine.state import State

RACKS = 278
JOBS = 1000
REPEATS = 15


def empty_fleet(racks: int, nodes_per_rack: int = 18) -> State:
    fleet = [Rack(index, f"r{index}") for index in range(racks)]
    for index in range(racks * nodes_per_rack):
        Node(index, f"n{index}", fleet[index // nodes_per_rack], 4)
    return State(fleet, policy=Policy())


def jobs_a_second() -> float:
    state, team = empty_fleet(RACKS), Team("")
    for number in range(JOBS):
        state.submit(Job(number, 4, 4, 16, team, time_limit_s=3600))
    began = time.perf_counter()
    cycle.decide(state)
    took_s = time.perf_counter() - began
    return sum(job.running for job in state.jobs.values()) / took_s


if __name__ == "__main__":
    rate = statistics.median(jobs_a_second() for _ in range(REPEATS))
    print(f"{rate:,.0f} four-node jobs placed a second at {RACKS} racks (median of {REPEATS} runs)")
