"""Invented scenarios. The same arguments always give the same scenario."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import count
from math import ceil, exp, log
from random import Random
from typing import NamedTuple

from apps.engine.sizing import NVL72_NODES, power_of_two_within
from apps.simulator.scenario import DAY_S, HOUR_S, Fault, Scenario, Submission

# Together these keep 2% of nodes down.
MEAN_UPTIME_S = 490 * DAY_S
MEAN_REPAIR_S = 10 * DAY_S

DEFAULT_LOAD = 0.85
MOVABLE_SHARE = 0.8
CHECKPOINT_S = HOUR_S
SHORTEST_WORK_S, LONGEST_WORK_S = 600, 7 * DAY_S
WORK_SIGMA = 1.0
OVERESTIMATE = (1.2, 3.0)
LONGEST_WARMUP_S = 3 * DAY_S
# More than a rack's two spares, so that a rack whose large job cannot run finds borrowers too.
BORROWERS_PER_RACK = 6


class Kind(StrEnum):
    MIXED = "mixed"
    WHOLE_RACK = "whole-rack"
    SPARES = "spares"
    SPARES_LENT = "spares-lent"


class _Size(NamedTuple):
    nodes: int
    slice_nodes: int
    share: float
    median_hours: float


# Most jobs are small, but the few large ones last longer and ask for most of the node-time.
SIZES = (
    _Size(1, 1, 0.53, 4),
    _Size(2, 2, 0.21, 4),
    _Size(4, 4, 0.135, 4),
    _Size(8, 8, 0.065, 5),
    _Size(16, 4, 0.013, 6),
    _Size(16, 16, 0.033, 8),
    _Size(32, 16, 0.01, 12),
    _Size(64, 16, 0.004, 16),
)


def generate(kind: Kind, *, racks: int, days: int, load: float = DEFAULT_LOAD, seed: int = 0) -> Scenario:
    """Invent a scenario. `load` is the mean share of installed node-time that mixed jobs ask for.

    Faults depend only on the fleet and the seed, so that the kinds can be compared with each other.
    """
    horizon_s = days * DAY_S
    if kind == Kind.MIXED:
        jobs = _mixed_jobs(Random(f"jobs {seed}"), racks, horizon_s, load)
    else:
        jobs = _endless_jobs(kind, racks, horizon_s)
    return Scenario(
        name=str(kind),
        rack_sizes=(NVL72_NODES,) * racks,
        jobs=tuple(jobs),
        faults=tuple(_faults(seed, racks * NVL72_NODES, horizon_s)),
        horizon_s=horizon_s,
        warmup_s=min(LONGEST_WARMUP_S, horizon_s // 5),
    )


def _mixed_jobs(random: Random, racks: int, horizon_s: int, load: float) -> Iterator[Submission]:
    # A job of more than half the fleet would wait for every repair, and drown all other figures.
    sizes = [size for size in SIZES if size.nodes <= racks * NVL72_NODES / 2]
    shares = [size.share for size in sizes]
    median_node_s = sum(size.share * size.nodes * size.median_hours * HOUR_S for size in sizes) / sum(shares)
    jobs_per_s = load * racks * NVL72_NODES / (median_node_s * exp(WORK_SIGMA**2 / 2))
    now_s = 0.0
    for number in count():
        now_s += random.expovariate(jobs_per_s)
        if now_s >= horizon_s:
            return
        [size] = random.choices(sizes, shares)
        drawn_s = random.lognormvariate(log(size.median_hours * HOUR_S), WORK_SIGMA)
        work_s = min(max(round(drawn_s), SHORTEST_WORK_S), LONGEST_WORK_S)
        yield Submission(
            id=f"j{number}",
            submit_s=int(now_s),
            nodes=size.nodes,
            slice_nodes=size.slice_nodes,
            work_s=work_s,
            limit_s=ceil(work_s * random.uniform(*OVERESTIMATE) / HOUR_S) * HOUR_S,
            checkpoint_s=CHECKPOINT_S,
            movable=random.random() < MOVABLE_SHARE,
            preemptible=False,
        )


def _endless_jobs(kind: Kind, racks: int, horizon_s: int) -> Iterator[Submission]:
    large = NVL72_NODES if kind == Kind.WHOLE_RACK else power_of_two_within(NVL72_NODES)
    borrowers = racks * BORROWERS_PER_RACK if kind == Kind.SPARES_LENT else 0
    for number, nodes in enumerate([large] * racks + [1] * borrowers):
        yield Submission(
            id=f"j{number}",
            submit_s=0,
            nodes=nodes,
            slice_nodes=nodes,
            work_s=2 * horizon_s,
            limit_s=2 * horizon_s,
            checkpoint_s=CHECKPOINT_S,
            movable=True,
            preemptible=number >= racks,
        )


def _faults(seed: int, nodes: int, horizon_s: int) -> Iterator[Fault]:
    for node in range(nodes):
        # A stream for each node, so that a longer or larger scenario keeps the faults of a smaller one.
        random = Random(f"faults {seed} {node}")
        starts_down = random.random() < MEAN_REPAIR_S / (MEAN_UPTIME_S + MEAN_REPAIR_S)
        down_s = 0 if starts_down else _span_s(random, MEAN_UPTIME_S)
        while down_s < horizon_s:
            up_s = down_s + _span_s(random, MEAN_REPAIR_S)
            yield Fault(node, down_s, up_s)
            down_s = up_s + _span_s(random, MEAN_UPTIME_S)


def _span_s(random: Random, mean_s: int) -> int:
    return 1 + int(random.expovariate(1 / mean_s))
