"""From an attempt to a held allocation. The job's text goes into its ranks' files, never to sbatch."""

import shlex
import shutil
from pathlib import Path

from apps.backends.base import AttemptSpec, BackendUnavailable
from apps.backends.environment import MASTER_PORT, rank_environment, rank_script
from apps.backends.slurm import commands
from apps.backends.slurm.account import Account
from apps.backends.slurm.options import sbatch_options
from apps.backends.slurm.record import AttemptRecord, make_folder
from apps.clusters.slurm.records import text

_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_WRAPPER = Path(__file__).with_name("rank.sh")
# srun reads these as options, so a job's own srun would inherit the layout of the step that runs the ranks.
_OUR_STEPS = ("HOSTFILE", "ARBITRARY_NODELIST", "DISTRIBUTION", "NTASKS", "NPROCS", "CPU_BIND")
_FOR_OWN_STEPS = {"SLURM_OVERLAP": "1", "SLURM_EXPORT_ENV": "ALL"}
"""Lets a job's own srun share the CPUs and GPUs that our step holds, and pass its variables on."""


def submit_held(
    attempt: AttemptSpec, record: AttemptRecord, account: Account, *, work: Path, pool: str, comment: str
) -> int:
    """Submit the attempt on hold, and return Slurm's id for it. It does not start until it is released."""
    nodes = [rank.node for rank in sorted(attempt.ranks, key=lambda spec: spec.rank)]
    _write_ranks(attempt, nodes, record, account, work)
    answer = commands.run(
        "sbatch",
        "--parsable",
        "--hold",
        "--exclusive",
        "--no-requeue",  # It would wait for the very node that failed.
        "--export=NIL",
        "--mem=0",
        f"--gres=gpu:{min(len(rank.gpus) for rank in attempt.ranks)}",
        f"--nodes={len(nodes)}",
        f"--job-name={record.name}",
        f"--comment={comment}",
        f"--chdir={record.out}",
        "--output=slurm.log",
        *_node_flags(attempt, nodes, record, account),
        *sbatch_options(attempt, pool),
        *([] if account.is_the_consoles else [f"--uid={account.uid}", f"--gid={account.gid}"]),
        stdin=_batch_script(record, account, len(nodes)),
    )
    slurm_id = answer.strip().rpartition("\n")[2].partition(";")[0]
    if not slurm_id.isdecimal():
        raise BackendUnavailable(f"sbatch gave no job id: {answer[:100]!r}")
    return int(slurm_id)


def _node_flags(attempt: AttemptSpec, nodes: list[str], record: AttemptRecord, account: Account) -> list[str]:
    """Return the options that pin it to these nodes. topology/block refuses --nodelist across racks."""
    if len({rank.rack for rank in attempt.ranks}) == 1:
        return [f"--nodelist={','.join(nodes)}"]
    everything = commands.run("sinfo", "--all", "--noheader", "--Node", "--format=%N").split()
    others = sorted(set(everything) - set(nodes))
    # In a file, as a large cluster's names are too long for one argument.
    excluded = record.share("excluded", "".join(f"{name}\n" for name in others), account)
    return [f"--segment={attempt.slice_nodes}", *([f"--exclude={excluded}"] if others else [])]


def _batch_script(record: AttemptRecord, account: Account, size: int) -> str:
    srun = shutil.which("srun")
    variables = {
        "PATH": f"{_SYSTEM_PATH}:{Path(srun).parent}" if srun else _SYSTEM_PATH,
        "HOME": account.home,
        "USER": account.name,
        "LOGNAME": account.name,
        # Slurm sorts an allocation's nodes. Only a host file puts the ranks in our order.
        "SLURM_HOSTFILE": str(record.folder / "hosts"),
    }
    step = ["srun", f"--ntasks={size}", "--distribution=arbitrary", "--export=ALL", "--cpu-bind=none"]
    step += ["--kill-on-bad-exit=0", "--wait=0"]  # The console decides what one rank's end means.
    step += ["/bin/bash", str(record.folder / _WRAPPER.name), str(record.folder)]
    exports = shlex.join(f"{name}={value}" for name, value in variables.items())
    return f"#!/bin/bash\nexport {exports}\nexec {shlex.join(step)}\n"


def _write_ranks(
    attempt: AttemptSpec, nodes: list[str], record: AttemptRecord, account: Account, work: Path
) -> None:
    known = {text(node, "name"): text(node, "address") for node in commands.list_nodes(*nodes)}
    addresses = [known.get(name) or name for name in nodes]
    make_folder(work, account)
    make_folder(record.out, account)
    record.share("hosts", "".join(f"{name}\n" for name in nodes), account)
    record.share(_WRAPPER.name, _WRAPPER.read_text(), account)
    script = record.share("script", rank_script(attempt), account)
    default = shlex.quote(str(work / attempt.job_key))
    # The job makes its own folder, so that the console never writes where the job can.
    enter = f"mkdir -p {default} && cd {default}"
    if attempt.workdir:
        first, _, rest = attempt.workdir.partition("/")
        wanted = Path(account.home, rest) if first == "~" else work / attempt.job_key / attempt.workdir
        enter += f" && cd {shlex.quote(str(wanted))}"
    unset = [f"--unset=SLURM_{name}" for name in _OUR_STEPS]
    for rank in range(len(nodes)):
        variables = _FOR_OWN_STEPS | rank_environment(attempt, rank, addresses, MASTER_PORT)
        settings = [f"{name}={value}" for name, value in variables.items()]
        command = shlex.join(["env", *unset, "--", *settings, "/bin/bash", str(script)])
        record.share(f"command-{rank}", f"{enter} || exit 126\nexec {command}\n", account)
