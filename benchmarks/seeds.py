"""Waits and moves against `block` on generated fleets. Run as `python -m benchmarks.seeds [SEED_OFFSET]`."""

import sys
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean
from typing import NamedTuple

from apps.simulator.comparison import play
from apps.simulator.generate import Kind, generate


class Fleet(NamedTuple):
    racks: int
    days: int
    load: float
    seed: int


class Outcome(NamedTuple):
    wait_ratio: float
    moves_per_100_jobs: float
    goodput: float
    block_goodput: float


FLEETS = [
    Fleet(16, 60, 0.80, 101),
    Fleet(16, 60, 0.88, 102),
    Fleet(32, 45, 0.84, 103),
    Fleet(32, 45, 0.90, 104),
    Fleet(32, 45, 0.93, 105),
    Fleet(64, 30, 0.90, 106),
    Fleet(64, 30, 0.94, 107),
    Fleet(128, 14, 0.95, 108),
    Fleet(16, 60, 0.82, 201),
    Fleet(16, 60, 0.86, 202),
    Fleet(32, 40, 0.88, 203),
    Fleet(32, 40, 0.92, 204),
    Fleet(64, 24, 0.93, 206),
    Fleet(24, 40, 0.90, 207),
    Fleet(278, 12, 1.00, 301),
]


def compare(fleet: Fleet) -> Outcome:
    scenario = generate(Kind.MIXED, racks=fleet.racks, days=fleet.days, load=fleet.load, seed=fleet.seed)
    ours, block = (play(scenario, policy).figures for policy in ("rackconsole", "block"))
    return Outcome(
        ours.wait_s / block.wait_s, 100 * ours.moves / len(scenario.jobs), ours.goodput, block.goodput
    )


def main(seed_offset: int = 0) -> None:
    fleets = [fleet._replace(seed=fleet.seed + seed_offset) for fleet in FLEETS]
    outcomes = []
    with ProcessPoolExecutor() as pool:
        for fleet, it in zip(fleets, pool.map(compare, fleets), strict=True):
            outcomes.append(it)
            print(
                f"{fleet.racks:4} racks at {fleet.load:4.0%} load: wait ratio {it.wait_ratio:.2f}, "
                f"{it.moves_per_100_jobs:4.1f} moves for each 100 jobs, "
                f"goodput {it.goodput:.1%} against {it.block_goodput:.1%}",
                flush=True,
            )
    print(f"geometric mean of the wait ratios: {geometric_mean(it.wait_ratio for it in outcomes):.2f}")
    print(f"most moves for each 100 jobs: {max(it.moves_per_100_jobs for it in outcomes):.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
