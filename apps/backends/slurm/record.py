"""An attempt's folder, which the console and the nodes share. It outlasts Slurm's memory of the job.

plan          the job's stamp and each rank's node
claim         the one allocation that may run, or why none will; whoever writes it first decides
stop          when a stop was first asked for, with a `grace-SECONDS` beside it for each request
command-RANK  what the rank runs; with `hosts` and `rank.sh`, readable by the job's user alone
out/          RANK.log and RANK.exit: the only part that the job writes, so nothing in it is trusted
"""

import json
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from apps import clock
from apps.backends.base import EndTime, LogChunk
from apps.backends.local.files import read_if_present, write_once
from apps.backends.local.logs import read_chunk
from apps.backends.slurm.account import Account
from apps.clusters.names import slurm_job

_EXIT = re.compile(rb"([0-9]{1,3}) (ended|stopped|interrupted)\n")


@dataclass(frozen=True, slots=True)
class Plan:
    stamp: str
    nodes: list[str]
    """In rank order."""


@dataclass(frozen=True, slots=True)
class Claim:
    """The one allocation that may run, or why none will. If empty, it was stopped before submission."""

    slurm_id: int | None = None
    refused: str = ""
    misplaced: str = ""
    obstacles: dict[str, str] = field(default_factory=dict)
    """By node, why Slurm refused it. Without them, `misplaced` holds for every node."""


@dataclass(frozen=True, slots=True)
class Exit:
    code: int
    cause: str
    """`ended` by itself, `stopped` by us, or `interrupted` by Slurm."""
    ended: EndTime


class AttemptRecord:
    def __init__(self, root: Path, job_id: int, attempt: int) -> None:
        self.name = slurm_job(job_id, attempt)
        self.folder = root / "attempts" / f"{job_id}-{attempt}"
        self.out = self.folder / "out"

    def open(self, plan: Plan) -> None:
        earlier = self.plan()
        if earlier and earlier.stamp != plan.stamp:  # Of a job with the same id, in another database.
            self.folder.rename(f"{self.folder}.{time.time_ns()}")
        self._write("plan", json.dumps(asdict(plan)))

    def plan(self) -> Plan | None:
        saved = read_if_present(self.folder / "plan")
        return Plan(**json.loads(saved)) if saved else None

    def claim(self) -> Claim | None:
        saved = read_if_present(self.folder / "claim")
        return Claim(**json.loads(saved)) if saved else None

    def write_claim(self, claim: Claim) -> None:
        """Record the claim, unless there is one already."""
        self._write("claim", json.dumps(asdict(claim)))

    def share(self, name: str, content: str, account: Account) -> Path:
        self._write(name, content)
        account.give(self.folder / name)
        return self.folder / name

    def ask_to_stop(self, grace_s: int) -> None:
        self._write("stop", repr(time.time()))
        self._write(f"grace-{grace_s}", "")
        self.write_claim(Claim())

    def is_stopping(self) -> bool:
        return (self.folder / "stop").exists()

    def grace_is_over(self) -> bool:
        grace_s = min(int(path.name.removeprefix("grace-")) for path in self.folder.glob("grace-*"))
        return clock.waited_s(float((self.folder / "stop").read_text())) >= grace_s

    def started_ranks(self) -> set[int]:
        return self._ranks_with("log")

    def quiet_since_s(self) -> float:
        """Return when srun began, or last had something to say."""
        with self._output("slurm.log") as descriptor:
            return time.time() if descriptor is None else os.fstat(descriptor).st_mtime

    def exits(self) -> dict[int, Exit]:
        exits = {}
        for rank in self._ranks_with("exit"):
            with self._output(f"{rank}.exit") as descriptor:
                if descriptor is not None and (line := _EXIT.fullmatch(os.read(descriptor, 64))):
                    ended = EndTime.of_file(os.fstat(descriptor).st_mtime)
                    exits[rank] = Exit(int(line[1]), line[2].decode(), ended)
        return exits

    def log(self, rank: int, offset: int, limit: int) -> LogChunk:
        complete = os.path.lexists(self.out / f"{rank}.exit")
        with self._output(f"{rank}.log") as descriptor:
            if descriptor is None:
                return LogChunk("", max(offset, 0))
            # By descriptor, as the name may lead somewhere else by now.
            return read_chunk(Path(f"/dev/fd/{descriptor}"), offset, limit, complete=complete)

    def slurms_last_words(self) -> str:
        with self._output("slurm.log") as descriptor:
            said = b"" if descriptor is None else os.read(descriptor, 500)
        return " ".join(said.decode(errors="replace").replace("\0", " ").split())

    def _write(self, name: str, content: str) -> None:
        make_folder(self.folder)
        if not (self.folder / name).exists():
            write_once(self.folder / name, content)

    def _ranks_with(self, suffix: str) -> set[int]:
        """Return the ranks that have such a file. Listing also makes NFS forget that one was missing."""
        stems = (path.stem for path in self.out.glob(f"*.{suffix}"))
        return {int(stem) for stem in stems if stem.isdecimal()}

    @contextmanager
    def _output(self, name: str) -> Iterator[int | None]:
        """Open an output file if it is plain and the job's user owns it. A link or a pipe gives None."""
        try:
            descriptor = os.open(self.out / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError:
            yield None
            return
        try:
            status = os.fstat(descriptor)
            is_the_jobs = stat.S_ISREG(status.st_mode) and status.st_uid == self.out.stat().st_uid
            yield descriptor if is_the_jobs else None
        finally:
            os.close(descriptor)


def make_folder(path: Path, owner: Account | None = None) -> None:
    """Make a folder that is private to `owner`, or with none, that anyone may pass through."""
    if not path.parent.exists():
        make_folder(path.parent)
    with suppress(FileExistsError):
        path.mkdir(mode=0o700 if owner else 0o711)
        path.chmod(0o700 if owner else 0o711)
    if owner:
        owner.give(path)
