"""A pass of all three loops on a full fleet with 10,000 jobs waiting, from loading to commit."""

from statistics import median

from benchmarks import workload

PASSES = 15


def measure() -> None:
    workload.full_fleet()
    taken_s = [workload.pass_s() for _ in range(PASSES)]
    print(f"A pass with {workload.describe()}: median {median(taken_s):.2f} s, slowest {max(taken_s):.2f} s")
