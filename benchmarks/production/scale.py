"""A pass with a full load, at ten times the racks, and ten times the jobs too."""

import tracemalloc
from statistics import median

from benchmarks import workload

PASSES = 5


def measure() -> None:
    (small_s, small_mb), (large_s, large_mb) = _cost(1), _cost(10)
    print(f"Ratio of time: {large_s / small_s:.1f}; of memory: {large_mb / small_mb:.1f}")


def _cost(times: int) -> tuple[float, float]:
    workload.full_fleet(times)
    taken_s = median(workload.pass_with_a_full_load_s() for _ in range(PASSES))
    tracemalloc.start()
    workload.pass_with_a_full_load_s()
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"A pass with {workload.describe()}: {taken_s:.2f} s, and {peak_mb:.0f} MB of Python objects")
    return taken_s, peak_mb
