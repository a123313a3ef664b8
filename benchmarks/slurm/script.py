"""The seeded jobs and node failures that both sides are given. Times are in compressed seconds."""

from math import ceil, log
from random import Random
from typing import NamedTuple

ARRIVALS_S = 140
LOAD = 0.85
WEIGHT_BY_NODES = {1: 30, 2: 20, 4: 20, 8: 14, 16: 12, 32: 4}
MOVABLE_SHARE = 0.8
MEDIAN_WORK_S, LONGEST_WORK_S = 25, 60
STARTUP_S = 4
CHECKPOINT_S = 5
FAULTS = 8
FIRST_FAULT_S = 30
REPAIR_S = 30


class Job(NamedTuple):
    at_s: float
    nodes: int
    checkpoints: int
    limit_minutes: int
    movable: bool


class Fault(NamedTuple):
    at_s: float
    node: str


def jobs(seed: int, fleet_nodes: int) -> list[Job]:
    """Draw jobs until they ask for `LOAD` of the fleet's time, and return them in order of arrival."""
    random, drawn, asked_node_s = Random(f"jobs {seed}"), [], 0
    while asked_node_s < LOAD * fleet_nodes * ARRIVALS_S:
        [nodes] = random.choices(list(WEIGHT_BY_NODES), list(WEIGHT_BY_NODES.values()))
        work_s = min(random.lognormvariate(log(MEDIAN_WORK_S), 0.6), LONGEST_WORK_S)
        checkpoints = ceil(work_s / CHECKPOINT_S)
        run_s = STARTUP_S + checkpoints * CHECKPOINT_S
        limit_minutes = ceil(run_s * random.uniform(1.2, 3) / 60)
        movable = random.random() < MOVABLE_SHARE
        drawn.append(Job(random.uniform(0, ARRIVALS_S), nodes, checkpoints, limit_minutes, movable))
        asked_node_s += nodes * run_s
    return sorted(drawn)


def faults(seed: int, nodes: list[str]) -> list[Fault]:
    random = Random(f"faults {seed}")
    return sorted(Fault(random.uniform(FIRST_FAULT_S, ARRIVALS_S), it) for it in random.sample(nodes, FAULTS))
