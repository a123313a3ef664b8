"""An ordinary user's batch jobs on real Slurm, sent to the intake partition."""

import json
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from apps.formats.hostlist import expand
from benchmarks.chaos.clusters.cluster import RACK_NODES, RACKS, Order
from benchmarks.chaos.clusters.evidence import Journal, Record, Stay
from benchmarks.slurm.site import INTAKE, console_env
from tests.clusters.slurm_lab import SETTINGS, USER, Lab, slurm_lab

SITE = f"""{SETTINGS}\
PartitionName={INTAKE} Nodes=ALL State=DOWN
JobFileAppend=1
UnkillableStepTimeout=300
JobCompType=jobcomp/filetxt
JobCompLoc=/etc/slurm/runs.log
"""
"""A step that ends while slurmctld is away reports again after 60 s, when by default its node is drained."""
# Slurm's own `srun` gives up if slurmctld goes away just as it asks for a step. No rank has started by then.
RUN_RANKS = """trap 'exit 0' TERM
for try in 1 2 3 4 5; do
    srun sh -c 'exec {rank}' 2>{errors} & wait $! && exit 0
    cat {errors}; grep -Eq 'Unable to (confirm allocation|create step)' {errors} || exit 1
    sleep 2 & wait $!
done; exit 1"""
STOP_CONTROLLER = 'pid=$(cat /run/slurmctld.pid); kill "$pid"; while [ -e "/proc/$pid" ]; do sleep 0.05; done'
# A node's daemons are the lab's processes that have its log open. They go first, so that they report nothing.
KILL_NODE = """
daemons=$(find /proc/[0-9]*/fd -lname "/etc/slurm/$1.log" 2>/dev/null | cut -d/ -f3)
ranks=$(grep -lzx "SLURMD_NODENAME=$1" /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3)
kill -KILL $daemons $ranks 2>/dev/null || true
"""
# Slurm refuses to resume a node twice, and the answer to an earlier try may have been lost.
RESUME_NODE = 'scontrol update NodeName="$1" State=RESUME 2>&1 | { ! grep -v "Invalid node state"; }'


class Slurm:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self.env = console_env(lab)
        self.journal = Journal(lab.shared / "ranks")
        self.breakages = {"restart slurmctld": self._stopped, "freeze slurmctld": lab.frozen_controller}

    def submit(self, order: Order) -> str | None:
        # The name is the order, so that Slurm's log has it even for a job whose id never reached us.
        name = f"{order.nodes}-{'movable' if order.is_movable else 'fixed'}"
        rank = f"{self.journal.command} $SLURM_JOB_ID $SLURM_PROCID $SLURMD_NODENAME {order.lasts_s:.1f}"
        options = [f"--partition={INTAKE}", f"--job-name={name}", f"--output={self._lab.shared}/ranks/%j.log"]
        options += [f"--nodes={order.nodes}", f"--gpus-per-node={order.gpus_on_each}", "--ntasks-per-node=1"]
        options += ["--comment=rackconsole:movable"] * order.is_movable
        errors = f"{self._lab.shared}/ranks/$SLURM_JOB_ID.srun.log"
        options += [f"--wrap={RUN_RANKS.format(rank=rank, errors=errors)}"]
        with suppress(AssertionError, subprocess.TimeoutExpired):
            return self._lab.run(
                "bash", "-c", f'runuser -u {USER} -- sbatch --parsable "$@"', "-", *options
            ).strip()
        return None

    @contextmanager
    def dead(self, node: str) -> Iterator[None]:
        self._run("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=Not responding")
        self._run("bash", "-c", KILL_NODE, "-", node)
        yield
        self._run("bash", "-c", f"slurmd -N {node} >/dev/null 2>&1")
        self._run("bash", "-c", RESUME_NODE, "-", node)

    def tidy(self) -> set[str]:
        return set(self._run("squeue", "--noheader", "--format=%i").split())

    def records(self) -> dict[str, Record]:
        """Read Slurm's completion log, which outlasts its memory of a job, and then its queue."""
        records, completed_s = {}, defaultdict(list)
        for run in self._runs():
            job, state = run["JobId"], run["JobState"]
            completed_s[job] += [_seconds(run["EndTime"])] * (state == "COMPLETED")
            records[job] = _record(run["Name"], state)._replace(completed_s=tuple(completed_s[job]))
        for line in self._run("squeue", "--noheader", "--format=%i %j %T").splitlines():
            job, name, state = line.split()
            records[job] = _record(name, state)
        return records

    def stays(self) -> list[Stay]:
        return [
            Stay(run["JobId"], node, _seconds(run["SubmitTime"]), _seconds(run["EndTime"]) + 1)
            for run in self._runs()
            if run["NodeList"] not in ("", "(null)")
            for node in expand(run["NodeList"], len(self._lab.nodes))
        ]

    def leftovers(self) -> list[str]:
        jobs = json.loads(self._run("squeue", "--json"))["jobs"]
        drained = self._run("sinfo", "--noheader", "--states=drain", "--format=%N is drained: %E")
        return [
            f"job {job['job_id']} waits in {job['partition']} ({job['state_reason']}): {job['admin_comment']}"
            for job in jobs
            if "PENDING" in job["job_state"]
        ] + drained.splitlines()

    def _runs(self) -> list[dict[str, str]]:
        lines = (self._lab.state / "runs.log").read_text().splitlines()
        return [dict(word.partition("=")[::2] for word in line.split()) for line in lines]

    def _run(self, *command: str) -> str:
        give_up_s = time.monotonic() + 120
        while time.monotonic() < give_up_s:
            with suppress(AssertionError, subprocess.TimeoutExpired):
                return self._lab.run(*command)
            time.sleep(0.5)
        return self._lab.run(*command)

    @contextmanager
    def _stopped(self) -> Iterator[None]:
        """Stop it as systemd does. If it is killed, Slurm itself forgets the last few seconds' jobs."""
        self._lab.run("bash", "-c", STOP_CONTROLLER)
        yield
        self._lab.run("bash", "-c", "slurmctld >/dev/null 2>&1")
        self._run("scontrol", "ping")


def _record(name: str, state: str) -> Record:
    ranks, kind = name.split("-")
    states = {"COMPLETED": "completed", "FAILED": "failed"}
    return Record(int(ranks), kind == "movable", states.get(state, state))


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(f"{timestamp}Z").timestamp()


@contextmanager
def running(folder: Path) -> Iterator[Slurm]:
    with slurm_lab(folder / "shared", racks=RACKS, rack_nodes=RACK_NODES, settings=SITE) as lab:
        try:
            yield Slurm(lab)
        finally:
            for log in lab.state.glob("*.log"):
                shutil.copy(log, folder)
