"""The `Backend` protocol, filled by processes on this host."""

import os
import socket
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from apps.backends.base import (
    ORPHAN_GRACE_S,
    STILL_RUNNING,
    AttemptSpec,
    BackendUnavailable,
    Fence,
    LaunchRef,
    LaunchStatus,
    LogChunk,
    StopRequest,
    unfenced,
)
from apps.backends.environment import has_command, rank_environment, rank_script
from apps.backends.local.ending import request_stop, signal_and_observe
from apps.backends.local.files import write_once
from apps.backends.local.index import Index
from apps.backends.local.logs import read_chunk
from apps.backends.local.record import Claim, Kind, LaunchRecord
from apps.backends.local.starting import CannotStart, refuse, start

ADDRESS = "127.0.0.1"
ORPHAN_AGE_S = 30
"""How old an orphan must be to be swept: a younger one may just be newer than the sweep's list."""


@contextmanager
def _host_errors() -> Iterator[None]:
    """Turn an OSError into `BackendUnavailable`: a full disk or process table is not the job's fault."""
    try:
        yield
    except OSError as error:
        raise BackendUnavailable(f"The local backend failed: {error}") from error


class LocalBackend:
    @_host_errors()
    def __init__(self, root: Path, *, run_commands: bool) -> None:
        self._root = root.resolve()
        self._run_commands = run_commands
        self._unfinished = Index(self._root / "unfinished")
        self._holding: set[int] = set()
        """Launches with no command that were seen running. Only a stop ends one, so none is read again."""
        for name in ("jobs", "launches", "unfinished"):
            (self._root / name).mkdir(mode=0o700, parents=True, exist_ok=True)

    @_host_errors()
    def launch(self, attempt: AttemptSpec, launches: Sequence[LaunchRef]) -> None:
        for launch in launches:
            record = self._record(launch.id)
            if record.claim() is not None:
                continue
            record.open()
            try:
                self._begin(record, attempt, launch.rank)
            except CannotStart as reason:
                refuse(record, str(reason))

    @_host_errors()
    def stop(self, requests: Sequence[StopRequest]) -> None:
        for request in requests:
            self._holding.discard(request.launch.id)
            request_stop(self._record(request.launch.id), request.grace_s)
        signal_and_observe(self._record(request.launch.id) for request in requests)

    @_host_errors()
    def observe(self, launches: Collection[LaunchRef]) -> Mapping[int, LaunchStatus]:
        ids = {launch.id for launch in launches}
        self._holding &= self._unfinished.ids()  # Another process may have stopped some.
        records = [self._record(launch_id) for launch_id in ids - self._holding]
        statuses = signal_and_observe(records)
        running = (record for record in records if statuses.get(record.id) == STILL_RUNNING)
        self._holding |= {record.id for record in running if record.claim() == Claim(Kind.HOLDING)}
        return dict.fromkeys(ids & self._holding, STILL_RUNNING) | statuses

    @_host_errors()
    def sweep(self, launches: Collection[LaunchRef], fence: Fence = unfenced) -> None:
        unlisted = self._unfinished.ids() - {launch.id for launch in launches}
        records = [self._record(launch_id) for launch_id in unlisted]
        fence()
        for record in records:
            if record.result():
                record.tidy()
            elif record.age_s() >= ORPHAN_AGE_S:
                request_stop(record, ORPHAN_GRACE_S)
        signal_and_observe(records)

    @_host_errors()
    def logs(self, launch: LaunchRef, offset: int, limit: int) -> LogChunk:
        record = self._record(launch.id)
        return read_chunk(record.log, offset, limit, complete=record.result() is not None)

    def _record(self, launch_id: int) -> LaunchRecord:
        return LaunchRecord(self._root, launch_id)

    def _begin(self, record: LaunchRecord, attempt: AttemptSpec, rank: int) -> None:
        if not has_command(attempt):
            record.try_claim(Kind.HOLDING)
            return
        if not self._run_commands:
            raise CannotStart(
                "This console does not run commands on its own host. "
                "Serve it on loopback, or set RACKCONSOLE_LOCAL_COMMANDS=1."
            )
        job_folder = self._root / "jobs" / attempt.job_key
        (job_folder / "work").mkdir(parents=True, exist_ok=True)
        workdir = _workdir(job_folder / "work", attempt.workdir)
        port = _remembered_port(job_folder / f"port-{attempt.attempt}")
        variables = rank_environment(attempt, rank, [ADDRESS] * len(attempt.ranks), port)
        start(record, rank_script(attempt), variables, workdir)


def _workdir(default: Path, wanted: str) -> Path:
    try:
        path = default / Path(wanted).expanduser()
        if path.is_dir() and os.access(path, os.X_OK):
            return path
    except (OSError, RuntimeError, ValueError):  # A name too long, an unknown ~user, a NUL.
        pass
    raise CannotStart(f"The workdir {wanted!r} is not a folder that the console can enter.")


def _remembered_port(path: Path) -> int:
    if not path.exists():
        with socket.socket() as probe:
            probe.bind((ADDRESS, 0))
            write_once(path, str(probe.getsockname()[1]))
    return int(path.read_text())
