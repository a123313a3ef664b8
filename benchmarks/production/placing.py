"""Four-node jobs placed a second from a queue of 1,000: ours with loading and commit, and real Slurm's."""

import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

import pytest

from apps.jobs.models import Attempt, Job
from benchmarks import workload
from tests.clusters import slurm_lab
from tests.servers import eventually

JOBS = 1000
TRIALS = 3
# Slurm is slower when it is asked for GPUs.
SLURM_REQUEST = ["--nodes=4", "--exclusive"]
DEEP_QUEUE = f"""\
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_interval=1,default_queue_depth={JOBS}"""


def measure() -> None:
    ours = median(_our_rate(workload.pass_s) for _ in range(TRIALS))
    cold = median(_our_rate(workload.pass_with_a_full_load_s) for _ in range(TRIALS))
    print(
        f"Jobs placed and committed a second, median of {TRIALS}: {ours:,.0f}; with a full load: {cold:,.0f}"
    )
    try:
        slurms = max(_slurm_rate() for _ in range(TRIALS))
    except pytest.skip.Exception as reason:
        print(f"Slurm was not run: {reason}")
        return
    print(f"Slurm, best of {TRIALS}: {slurms:,.0f}; ratios: {ours / slurms:.1f} and {cold / slurms:.1f}")


def _our_rate(pass_s: Callable[[], float]) -> float:
    workload.empty_fleet()
    workload.decide_until_at_rest()  # The decider now has the fleet in memory, as slurmctld does.
    Job.objects.bulk_create(Job(nodes=4, slice_nodes=4, gpus=16) for _ in range(JOBS))
    taken_s = pass_s()
    assert Attempt.objects.count() == JOBS
    return JOBS / taken_s


def _slurm_rate() -> float:
    """Return the jobs that Slurm starts a second, over its scheduling cycles alone, as sdiag times them."""
    settings = re.sub("SchedulerParameters=.*", DEEP_QUEUE, slurm_lab.SETTINGS)
    shape = {"racks": workload.RACKS, "rack_nodes": workload.RACK_NODES}
    with (
        tempfile.TemporaryDirectory() as shared,
        slurm_lab.slurm_lab(Path(shared), cloud=True, settings=settings, **shape) as lab,
    ):

        def figures() -> dict:
            return json.loads(lab.run("bash", "-c", "sdiag --json"))["statistics"]

        lab.run("scontrol", "update", "PartitionName=batch", "State=DOWN")
        lab.run("sbatch", f"--array=1-{JOBS}", *SLURM_REQUEST, "--wrap=true")
        lab.run("bash", "-c", "sdiag --reset")
        lab.run("scontrol", "update", "PartitionName=batch", "State=UP")
        done = eventually(lambda: (now := figures())["jobs_started"] >= JOBS and now, every_s=1)
        return JOBS / (done["schedule_cycle_sum"] / 1e6)
