"""What a queue of each shape costs the decider, from loading to commit, at two lengths."""

import time
from statistics import median

from apps.control.decider import changes
from benchmarks import workload
from benchmarks.production import shapes

PASSES = 25


def measure() -> None:
    for shape in [*shapes.WAITING_SHAPES, shapes.one_gpu_burst]:
        costs_s = []
        for jobs in (workload.WAITING // 10, workload.WAITING):
            shapes.large_jobs()
            shape(jobs)
            workload.analyze()
            changes.prune()
            began = time.perf_counter()
            workload.decide_until_at_rest()
            costs_s.append(time.perf_counter() - began)
        workload.analyze()
        taken_s = [workload.pass_after_a_change_s() for _ in range(PASSES)]
        print(
            f"{shape.__name__}: from a full load to rest, {costs_s[0]:.2f} s and then {costs_s[1]:.2f} s "
            f"for ten times the jobs ({costs_s[1] / costs_s[0]:.1f} times); a pass after one change, with "
            f"{workload.describe()}: median {median(taken_s):.3f} s, slowest {max(taken_s):.3f} s"
        )
