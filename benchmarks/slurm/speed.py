"""How fast a console steers real Slurm at 5,004 nodes. Times and counts are Slurm's own."""

import json
import os
import re
import shlex
import time
from datetime import datetime
from statistics import median

from benchmarks.slurm.site import INTAKE, cluster, steering
from benchmarks.stack import p95
from rackconsole.client import Client
from tests.clusters.slurm_lab import USER, Lab
from tests.servers import eventually

RACKS = 278
QUIET_JOBS, QUIET_EVERY_S = 20, 2.3
BURST_JOBS = 1000
WAITING_JOBS = 10_000
SENT_IN_ONE_CALL = 50
WATCH_S = 30
WATCHES = 8
# The nodes have no slurmd, so a job keeps them without ever starting.
SLURM = {"ResumeTimeout": 36_000, "ResumeRate": 0, "MaxJobCount": 2 * WAITING_JOBS}
SUBMITTED = "_slurm_rpc_submit_batch_job:"
ALLOCATED = "(?:sched: Allocate|_start_job: Started)"
READS = re.compile("INFO|PING|CONFIG")


def sbatch(lab: Lab, jobs: int, nodes: int) -> None:
    command = f"sbatch -Q -p {INTAKE} -N {nodes} --gpus-per-node=4 --exclusive --wrap=true"
    for first in range(0, jobs, SENT_IN_ONE_CALL):
        loop = f"for _ in $(seq {min(SENT_IN_ONE_CALL, jobs - first)}); do {command}; done"
        lab.run("bash", "-c", shlex.join(["runuser", "-u", USER, "--", "bash", "-ec", loop]))


def logged_s(lab: Lab, words: str) -> dict[str, float]:
    """Return when the controller logged these words, by job id."""
    found = re.findall(rf"\[(\S+)\] .*{words} JobId=(\d+)", (lab.state / "slurmctld.log").read_text())
    return {job_id: datetime.fromisoformat(f"{at}Z").timestamp() for at, job_id in found}


def allocations_s(lab: Lab, jobs: int) -> dict[str, float]:
    return eventually(lambda: len(found := logged_s(lab, ALLOCATED)) >= jobs and found, 600, every_s=1)


def wait_until_seen(client: Client, jobs: int) -> None:
    def newest() -> list[int]:
        return [it["id"] for it in client.request("GET", "jobs/?limit=1")["results"]]

    eventually(lambda: newest() >= [jobs], 600, every_s=2)


def quiet_queue(lab: Lab) -> None:
    for _ in range(QUIET_JOBS):
        sbatch(lab, 1, nodes=4)
        time.sleep(QUIET_EVERY_S)
    allocated = allocations_s(lab, QUIET_JOBS)
    taken = [allocated[job_id] - at for job_id, at in logged_s(lab, SUBMITTED).items()]
    report(f"From sbatch to allocated: median {median(taken):.1f} s, p95 {p95(taken):.1f} s")


def burst(lab: Lab, client: Client) -> None:
    client.request("PATCH", "policy/", {"paused": True})
    sbatch(lab, BURST_JOBS, nodes=4)
    wait_until_seen(client, QUIET_JOBS + BURST_JOBS)
    assert len(logged_s(lab, ALLOCATED)) == QUIET_JOBS
    began_s = time.time()
    client.request("PATCH", "policy/", {"paused": False})
    taken_s = max(allocations_s(lab, QUIET_JOBS + BURST_JOBS).values()) - began_s
    report(f"{BURST_JOBS:,} waiting jobs allocated in {taken_s:.0f} s: {BURST_JOBS / taken_s:.1f} a second")


def long_queue(lab: Lab, client: Client) -> None:
    """Count the writes while jobs that are too large for what is left wait, until there are none."""
    sbatch(lab, WAITING_JOBS, nodes=1024)
    wait_until_seen(client, QUIET_JOBS + BURST_JOBS + WAITING_JOBS)
    for watch in range(1, WATCHES + 1):
        lab.run("bash", "-c", "sdiag --reset")
        time.sleep(WATCH_S)
        calls = json.loads(lab.run("bash", "-c", "sdiag --json"))["statistics"]["rpcs_by_message_type"]
        counts = {it["message_type"]: it["count"] for it in calls if "STATS" not in it["message_type"]}
        writes = sum(count for name, count in counts.items() if not READS.search(name))
        report(f"With {WAITING_JOBS:,} waiting, up to {watch * WATCH_S} s: {writes} writes among {counts}")
        if not writes:
            return


def report(line: str) -> None:
    print(f"{line} (load average {os.getloadavg()[0]:.1f})", flush=True)


if __name__ == "__main__":
    with cluster(RACKS, SLURM, cloud=True) as lab, steering(lab) as client:
        quiet_queue(lab)
        burst(lab, client)
        long_queue(lab, client)
