"""Running Slurm's commands: with a timeout, without a shell, and without the console's environment."""

import json
import os
import re
import signal
import subprocess
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from apps.backends.base import BackendUnavailable
from apps.clusters.slurm.records import Record, records
from apps.formats.errors import FormatError

TIMEOUT_S = 5
LISTING_TIMEOUT_S = 30
"""For every node or job of a large cluster. A quick command goes first, to find a controller that is down."""

# What the commands need to find the cluster. The likes of SBATCH_* and SQUEUE_* would change their meaning.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER")
_NO_ANSWER = re.compile(
    "unable to contact|connection refused|timed out|zero bytes|authentication|munge|communication|"
    "temporarily|try again|standby|configuration source|connection reset|broken pipe|unexpected message",
    re.IGNORECASE,
)


class CommandFailed(BackendUnavailable):
    """Slurm said no. Unless the caller expects that, nothing is concluded from it."""


def run(*command: str, stdin: str = "", timeout_s: float = TIMEOUT_S) -> str:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment["SLURM_BITSTR_LEN"] = "0"  # Or a long list of an array's tasks is cut short.
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
        )
    except OSError as error:
        raise BackendUnavailable(f"could not run {command[0]}: {error.strerror}") from None
    with process:
        try:
            output, errors = process.communicate(os.fsencode(stdin), timeout_s)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):  # The whole group, as many sites wrap these commands.
                os.killpg(process.pid, signal.SIGKILL)
            raise BackendUnavailable(f"{command[0]} did not answer within {timeout_s:g} s") from None
    if process.returncode:
        said = " ".join((errors or output).decode(errors="replace").split())[:500]
        unanswered = process.returncode < 0 or _NO_ANSWER.search(said)
        raise (BackendUnavailable if unanswered else CommandFailed)(said or f"{command[0]} failed")
    return output.decode(errors="replace")


def list_nodes(*names: str) -> list[Record]:
    """Return Slurm's records of the named nodes, or else of all."""
    command = ("scontrol", "--json", "--all", "show", "nodes")
    if names:
        return _listing("nodes", (*command, ",".join(names)), TIMEOUT_S)
    return _listing("nodes", command, LISTING_TIMEOUT_S)


def list_jobs() -> list[Record]:
    """Return Slurm's records of all jobs, including those that ended within MinJobAge."""
    return _listing("jobs", ("squeue", "--json", "--all", "--states=all"), LISTING_TIMEOUT_S)


def list_jobs_of(uid: int) -> list[Record]:
    """Return Slurm's records of the user's jobs, including those that ended lately."""
    return _listing("jobs", ("squeue", "--json", "--all", "--states=all", f"--user={uid}"), TIMEOUT_S)


def list_jobs_numbered(job_ids: Collection[str]) -> list[Record]:
    """Return Slurm's records of those of these jobs that it still has."""
    if not job_ids:
        return []
    # Asked for a single job that it has forgotten, squeue fails.
    wanted = ",".join([*job_ids, *job_ids] if len(job_ids) == 1 else job_ids)
    return _listing(
        "jobs", ("squeue", "--json", "--all", "--states=all", f"--jobs={wanted}"), LISTING_TIMEOUT_S
    )


def list_reservations() -> list[Record]:
    return _listing("reservations", ("scontrol", "--json", "show", "reservations"), TIMEOUT_S)


@contextmanager
def reading_output() -> Iterator[None]:
    try:
        yield
    except (FormatError, json.JSONDecodeError) as error:
        raise BackendUnavailable(f"could not read Slurm's answer: {error}") from None


def _listing(key: str, command: tuple[str, ...], timeout_s: float) -> list[Record]:
    with reading_output():
        return records(json.loads(run(*command, timeout_s=timeout_s)), key, command[0])
