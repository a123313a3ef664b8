"""Waits against `block` on generated fleets of other seeds and loads. Run as `python -m benchmarks.seeds`."""

from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean

from apps.simulator.comparison import play
from apps.simulator.generate import Kind, generate

# Racks, days, load and seed.
FLEETS = [
    (16, 60, 0.80, 101),
    (16, 60, 0.88, 102),
    (32, 45, 0.84, 103),
    (32, 45, 0.90, 104),
    (32, 45, 0.93, 105),
    (64, 30, 0.90, 106),
    (64, 30, 0.94, 107),
    (128, 14, 0.95, 108),
    (16, 60, 0.82, 201),
    (16, 60, 0.86, 202),
    (32, 40, 0.88, 203),
    (32, 40, 0.92, 204),
    (64, 24, 0.93, 206),
    (24, 40, 0.90, 207),
]


def waits_s(fleet: tuple[int, int, float, int]) -> tuple[float, float]:
    racks, days, load, seed = fleet
    scenario = generate(Kind.MIXED, racks=racks, days=days, load=load, seed=seed)
    return play(scenario, "rackconsole").figures.wait_s, play(scenario, "block").figures.wait_s


if __name__ == "__main__":
    ratios = []
    with ProcessPoolExecutor() as pool:
        for (racks, _, load, _), (ours, block) in zip(FLEETS, pool.map(waits_s, FLEETS), strict=True):
            ratios.append(ours / block)
            print(
                f"{racks:4} racks at {load:.0%} load: {ours:,.0f} s against {block:,.0f} s, {ratios[-1]:.2f}"
            )
    print(f"geometric mean {geometric_mean(ratios):.2f}")
