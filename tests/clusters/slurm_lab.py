"""Real Slurm with topology/block on this machine. Jobs really run; the GPUs are fake.

The lab has its own network, process and mount namespaces, and opens no port on the host.
"""

import fcntl
import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.servers import eventually, require

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rackconsole"
POOL = "console"
USER = "nobody"
"""Has the same id on the host and in the lab."""

SETTINGS = """\
ClusterName=lab
SlurmctldHost=lab(127.0.0.1)
SlurmUser=root
AuthInfo=cred_expire=10
StateSaveLocation=/var/spool/controller
SlurmctldPidFile=/run/slurmctld.pid
SlurmctldLogFile=/etc/slurm/slurmctld.log
SlurmdSpoolDir=/var/spool/%n
SlurmdPidFile=/run/%n.pid
SlurmdLogFile=/etc/slurm/%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
TopologyPlugin=topology/block
GresTypes=gpu
KillWait=2
ReturnToService=0
"""
# Nodes that sleep until they are given a job, and so need no slurmd.
CLOUD_SETTINGS = "ResumeProgram=/bin/true\nSuspendProgram=/bin/true\nSuspendTime=86400\n"
CLIENT = """\
#!/bin/sh
read -r pid <'{state}/pid' && [ -e '{state}/booted' ] || exit 1
PATH=/usr/sbin:/usr/bin:/sbin:/bin exec nsenter -t "$pid" -m -n -p -u -i -r -w env -C / "${{0##*/}}" "$@"
"""


class Lab:
    def __init__(self, state, shared, racks):
        self.state, self.shared, self.racks = state, shared, racks
        self.nodes = [node for nodes in racks.values() for node in nodes]
        self.path = f"{state / 'bin'}{os.pathsep}{os.environ['PATH']}"

    def run(self, program, *arguments):
        """As Slurm's administrator."""
        command = [self.state / ("bash" if program == "bash" else f"bin/{program}"), *arguments]
        done = subprocess.run(command, env={}, capture_output=True, text=True, timeout=60, check=False)
        assert done.returncode == 0, done.stderr or done.stdout
        return done.stdout

    def jobs(self):
        """Those that are pending or hold nodes."""
        jobs = json.loads(self.run("squeue", "--json"))["jobs"]
        return [job for job in jobs if {"PENDING", "RUNNING", "COMPLETING"} & set(job["job_state"])]

    def update(self, node, *changes):
        self.run("scontrol", "update", f"NodeName={node}", *changes)

    def idle_nodes(self):
        lines = self.run("sinfo", "--noheader", "--Node", "--format=%N %t").splitlines()
        return {name for name, state in map(str.split, lines) if state in ("idle", "idle~")}

    def ranks(self):
        """The job id, attempt, node and process group of each live rank, from the lab's process table."""
        ranks = set()
        for process in Path("/proc", (self.state / "pid").read_text().strip(), "root/proc").glob("[0-9]*"):
            try:
                lines = (process / "environ").read_bytes().decode(errors="replace").split("\0")
                group = (process / "stat").read_text().rpartition(")")[2].split()[2]
            except OSError:
                continue
            env = dict(line.partition("=")[::2] for line in lines)
            if "RACKCONSOLE_ATTEMPT" in env:
                job, attempt = int(env["RACKCONSOLE_JOB_ID"]), int(env["RACKCONSOLE_ATTEMPT"])
                ranks.add((job, attempt, env["SLURMD_NODENAME"], int(group)))
        return sorted(ranks)

    @contextmanager
    def frozen_controller(self):
        self.run("bash", "-c", "kill -STOP $(cat /run/slurmctld.pid)")
        try:
            yield
        finally:
            self.run("bash", "-c", "kill -CONT $(cat /run/slurmctld.pid)")


@contextmanager
def slurm_lab(shared, *, racks=2, rack_nodes=6, cloud=False, settings=SETTINGS, block_sizes=None):
    """`shared` is the one folder that the host and the nodes both see."""
    tree = _installed_tree()
    shared.mkdir(mode=0o755, parents=True, exist_ok=True)
    layout = {f"r{r}": [f"r{r}n{n}" for n in range(1, rack_nodes + 1)] for r in range(1, racks + 1)}
    with tempfile.TemporaryDirectory(prefix="rackconsole-slurm-") as state:
        lab = Lab(Path(state), shared, layout)
        _configure(lab, cloud, settings, block_sizes or rack_nodes)
        boot = [require("unshare"), "--mount", "--net", "--pid", "--uts", "--ipc", "--fork", "--kill-child"]
        boot += ["bash", HERE / "slurm_boot.sh", tree, state, shared, *([] if cloud else lab.nodes)]
        log = lab.state / "boot.log"
        with (
            log.open("w") as output,
            subprocess.Popen(boot, stdin=subprocess.PIPE, stdout=output, stderr=output) as process,
        ):

            def is_up():
                assert process.poll() is None, log.read_text()
                return (lab.state / "booted").exists() and lab.idle_nodes() == set(lab.nodes)

            eventually(is_up)
            yield lab


def clients_of_an_ordinary_user(lab, folder):
    """Return a PATH on which Slurm's commands run as a user who is no operator."""
    become = f"setpriv --reuid {USER} --regid nogroup --clear-groups"
    for program in "scontrol", "sinfo", "squeue":
        script = f"#!/bin/sh\nexec '{lab.state}/bash' -c '{become} {program} \"$@\"' - \"$@\"\n"
        (folder / program).write_text(script)
        (folder / program).chmod(0o755)
    return f"{folder}{os.pathsep}{lab.path}"


def _installed_tree():
    if os.geteuid() != 0:
        give_up = pytest.fail if os.environ.get("RACKCONSOLE_TEST_REQUIRE_ALL") == "1" else pytest.skip
        give_up("the Slurm lab needs root")
    tree = CACHE / "slurm-trixie"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "slurm.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (tree / ".ready").exists():
            require("debootstrap")
            subprocess.run(["bash", HERE / "slurm_install.sh", tree], check=True, umask=0o022)
    return tree


def _configure(lab, cloud, settings, block_sizes):
    hardware = "Sockets=1 CoresPerSocket=4 RealMemory=1000 Gres=gpu:gb200:4"
    nodes = [
        f"NodeName={name} NodeHostname=lab NodeAddr=127.1.{index // 250}.{index % 250 + 1} "
        f"Port={17000 + index} {hardware}"
        for index, name in enumerate(lab.nodes)
    ]
    if cloud:  # Every command reads this file, and a line for each of 5,004 nodes would cost it 0.3 s.
        nodes = [f"NodeName=r[1-{len(lab.racks)}]n[1-{len(lab.racks['r1'])}] {hardware} State=CLOUD"]
    partitions = ["PartitionName=batch Nodes=ALL Default=YES", f"PartitionName={POOL} Nodes=ALL"]
    blocks = [f"BlockName={rack} Nodes={','.join(names)}" for rack, names in lab.racks.items()]
    files = {
        "slurm.conf": [settings, CLOUD_SETTINGS if cloud else "", *nodes, *partitions],
        "topology.conf": [*blocks, f"BlockSizes={block_sizes}"],
        "gres.conf": ["Name=gpu Type=gb200 File=/dev/nvidia[0-3]"],
        "cgroup.conf": ["CgroupPlugin=disabled"],
    }
    lab.state.chmod(0o755)
    for name, lines in files.items():
        (lab.state / name).write_text("\n".join(lines) + "\n")
        (lab.state / name).chmod(0o644)
    (lab.state / "bin").mkdir()
    (lab.state / "client").write_text(CLIENT.format(state=lab.state))
    (lab.state / "client").chmod(0o755)
    for program in "sbatch", "scancel", "scontrol", "sinfo", "squeue":
        (lab.state / "bin" / program).symlink_to(lab.state / "client")
    (lab.state / "bash").symlink_to(lab.state / "client")  # Kept off the PATH.


if __name__ == "__main__":  # Installs Slurm ahead of the tests.
    _installed_tree()
