"""Plays the same jobs and node failures on real Slurm alone and steered, and scores both by Slurm's log."""

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import click

from apps.formats.hostlist import expand
from benchmarks.slurm import script
from benchmarks.slurm.site import INTAKE, RACK_NODES, cluster, steering
from tests.clusters.slurm_lab import POOL, Lab
from tests.servers import eventually

RACKS = 4
SLICE_NODES = 16
LARGE_NODES = 8
COMPRESSION = 15
# Each number is Slurm's default. A requeued job waits for `cred_expire`.
SLURM = {
    "AuthInfo": f"cred_expire={120 // COMPRESSION}",
    "KillWait": 30 // COMPRESSION,
    "SchedulerParameters": f"batch_sched_delay={3 // COMPRESSION},sched_interval={60 // COMPRESSION},"
    f"bf_interval={30 // COMPRESSION},bf_resolution={60 // COMPRESSION}",
    "PriorityType": "priority/basic",  # So a requeued job keeps its place in the queue.
    "JobCompType": "jobcomp/filetxt",
    "JobCompLoc": "/etc/slurm/runs.log",
}
SCALED_POLICY = ("short_grace_s", "stuck_after_s", "move_cooldown_s", "alert_wait_s", "brake_window_s")
# These jobs last seconds, so no move could save GPU-hours.
JOBS_COSTS = {
    "restart_s": script.STARTUP_S,
    "assumed_checkpoint_s": script.CHECKPOINT_S,
}


class Run(NamedTuple):
    start_s: int
    end_s: int
    nodes: set[str]
    state: str


class Played(NamedTuple):
    """A job, with its times in the whole seconds that Slurm records."""

    job: script.Job
    submitted_s: int
    runs: list[Run]


class Result(NamedTuple):
    began_s: int
    jobs: list[Played]
    failures: list[tuple[int, str]]


def play(lab: Lab, partition: str, seed: int) -> Result:
    trainer = shutil.copy(Path(__file__).with_name("trainer.sh"), lab.shared)
    submitted: dict[str, tuple[script.Job, int]] = {}
    failures = []

    def submit(job: script.Job) -> None:
        words = [f"rackconsole:slice={min(job.nodes, SLICE_NODES)}", *["rackconsole:movable"] * job.movable]
        options = [f"--partition={partition}", f"--nodes={job.nodes}", f"--time={job.limit_minutes}"]
        options += ["--exclusive", "--gpus-per-node=4", "--requeue", f"--comment={' '.join(words)}"]
        options += [f"--chdir={lab.shared}", *[f"--segment={SLICE_NODES}"] * (job.nodes > SLICE_NODES)]
        arguments = map(str, (script.STARTUP_S, script.CHECKPOINT_S, job.checkpoints))
        now_s = int(time.time())
        submitted[lab.run("sbatch", "--parsable", *options, trainer, *arguments).strip()] = job, now_s

    def fail(node: str) -> None:
        (lab.shared / f"{node}.down").touch()
        failures.append((int(time.time()), node))
        lab.update(node, "State=DOWN", "Reason=Not responding")

    def repair(node: str) -> None:
        (lab.shared / f"{node}.down").unlink()
        lab.update(node, "State=RESUME")

    steps: list[tuple[float, Callable[[], None]]] = [
        (job.at_s, partial(submit, job)) for job in script.jobs(seed, len(lab.nodes))
    ]
    for at_s, node in script.faults(seed, lab.nodes):
        steps += [(at_s, partial(fail, node)), (at_s + script.REPAIR_S, partial(repair, node))]
    began_s = int(time.time()) + 1
    for at_s, step in sorted(steps, key=lambda it: it[0]):
        time.sleep(max(0, began_s + at_s - time.time()))
        step()
    eventually(lambda: not lab.run("squeue", "--noheader"), timeout_s=600, every_s=2)
    runs = _runs(lab)
    for job_id in submitted:
        assert runs[job_id][-1].state == "COMPLETED", (job_id, runs[job_id])
    return Result(began_s, [Played(*it, runs[job_id]) for job_id, it in submitted.items()], failures)


def _runs(lab: Lab) -> dict[str, list[Run]]:
    """Read each job's runs from Slurm's completion log."""
    runs = defaultdict(list)
    for line in (lab.state / "runs.log").read_text().splitlines():
        field = dict(word.partition("=")[::2] for word in line.split())
        if field["NodeList"] not in ("", "(null)"):
            start_s, end_s = (
                int(datetime.fromisoformat(f"{field[name]}Z").timestamp())
                for name in ("StartTime", "EndTime")
            )
            nodes = set(expand(field["NodeList"], len(lab.nodes)))
            runs[field["JobId"]].append(Run(start_s, end_s, nodes, field["JobState"]))
    return runs


def figures(results: Sequence[Result]) -> dict[str, str]:
    jobs = [it for result in results for it in result.jobs]
    waits = [(it.job.nodes, it.runs[0].start_s - it.submitted_s) for it in jobs]
    sizes = [it.job.nodes for it in jobs]
    outages = [outage for result in results for outage in _outages_s(result)]
    busy_node_s = sum(len(run.nodes) * (run.end_s - run.start_s) for it in jobs for run in it.runs)
    early_node_s = sum(
        len(run.nodes) * max(0, min(run.end_s, result.began_s + script.ARRIVALS_S) - run.start_s)
        for result in results
        for it in result.jobs
        for run in it.runs
    )
    installed_node_s = len(results) * RACKS * RACK_NODES * script.ARRIVALS_S
    ends = [max(it.runs[-1].end_s for it in result.jobs) - result.began_s for result in results]
    return {
        "Jobs": f"{len(jobs)}",
        "Mean wait to first start, weighted by nodes, s": f"{fmean([s for _, s in waits], sizes):.1f}",
        "Mean wait, 8 nodes and up, s": f"{fmean(s for nodes, s in waits if nodes >= LARGE_NODES):.1f}",
        "Mean wait, smaller jobs, s": f"{fmean(s for nodes, s in waits if nodes < LARGE_NODES):.1f}",
        "Mean submit to finish, weighted by nodes, s": (
            f"{fmean([it.runs[-1].end_s - it.submitted_s for it in jobs], sizes):.1f}"
        ),
        "Failures that hit a job": f"{len(outages)}",
        "Fault to running: median, mean, longest, s": (
            f"{median(outages):.1f}, {fmean(outages):.1f}, {max(outages)}" if outages else "none"
        ),
        "Other requeues": f"{sum(len(it.runs) - 1 for it in jobs) - len(outages)}",
        "Nodes busy while jobs arrive": f"{early_node_s / installed_node_s:.1%}",
        "Busy node-seconds to finish all jobs": f"{busy_node_s:,}",
        "Last job ends, s": f"{fmean(ends):.0f}",
    }


def _outages_s(result: Result) -> list[int]:
    """Return the time from failure to next start, for each run that a failure ended."""
    outages = []
    for it in result.jobs:
        for run, following in zip(it.runs, it.runs[1:], strict=False):
            if run.state == "NODE_FAIL":
                failed_s = max(at for at, node in result.failures if node in run.nodes and at <= run.end_s)
                outages.append(following.start_s - failed_s)
    return outages


def play_both(seed: int) -> tuple[Result, Result]:
    """Play alone and steered at the same time, so that both meet the same load on this machine."""
    with ExitStack() as stack:
        alone, steered = (stack.enter_context(cluster(RACKS, SLURM)) for _ in range(2))
        client = stack.enter_context(steering(steered))
        policy = client.request("GET", "policy/")
        scaled = {name: policy[name] // COMPRESSION for name in SCALED_POLICY}
        client.request("PATCH", "policy/", scaled | JOBS_COSTS)
        with ThreadPoolExecutor() as threads:
            first, second = threads.map(play, (alone, steered), (POOL, INTAKE), (seed, seed))
    return first, second


def show(title: str, pairs: Sequence[tuple[Result, Result]]) -> None:
    alone, steered = (figures(side) for side in zip(*pairs, strict=True))
    print(f"\n| {title} | Slurm alone | Steered |\n|---|---|---|")
    for name in alone:
        print(f"| {name} | {alone[name]} | {steered[name]} |", flush=True)


@click.command(help=__doc__)
@click.argument("seeds", type=int, nargs=-1, required=True)
def main(seeds: tuple[int, ...]) -> None:
    pairs = []
    for seed in seeds:
        pairs.append(play_both(seed))
        show(f"Seed {seed}, load average {os.getloadavg()[1]:.1f}", pairs[-1:])
    show("All seeds", pairs)


if __name__ == "__main__":
    main()
