"""Finding and signalling a rank's processes, without mistaking a reused pid for one of them."""

import os
import signal
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

MARKER = "RACKCONSOLE_LAUNCH_DIR"
"""Inherited by everything that a rank starts, so it finds processes that have left the rank's session."""

_MAX_SCANS = 4


@dataclass(frozen=True, slots=True)
class Leader:
    """A rank's wrapper. Its pid is also the id of the rank's session and process group."""

    pid: int
    started: float

    @classmethod
    def of(cls, pid: int) -> Self:
        return cls(pid, psutil.Process(pid).create_time())

    @classmethod
    def parse(cls, text: str) -> Self:
        pid, started = text.split()
        return cls(int(pid), float(started))

    def __str__(self) -> str:
        return f"{self.pid} {self.started!r}"

    def is_alive(self, folder: Path) -> bool:
        try:
            process = psutil.Process(self.pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
            # Setting the host's clock shifts every start time. The wrapper's argument then tells it apart.
            return process.create_time() == self.started or process.cmdline()[-1:] == [str(folder)]
        except psutil.Error:
            return False

    def signal_group(self, number: signal.Signals) -> None:
        # macOS answers with a permission error for a group of zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)


@dataclass(frozen=True, slots=True)
class Member:
    process: psutil.Process
    parent: int
    group: int

    def signal(self, number: signal.Signals) -> None:
        with suppress(psutil.Error):
            self.process.send_signal(number)


class ProcessTable:
    """One reading of the host's processes, shared by all the ranks that are ending."""

    def __init__(self) -> None:
        self._by_marker: defaultdict[str, list[Member]] = defaultdict(list)
        self._by_session: defaultdict[int, list[Member]] = defaultdict(list)
        self._by_parent: defaultdict[int, list[Member]] = defaultdict(list)
        seen: set[int] = set()
        # A process that forks and exits during a scan leaves a child that only the next scan lists.
        for _ in range(_MAX_SCANS):
            new = set(psutil.pids()) - seen
            if not new:
                break
            seen |= new
            for pid in new:
                with suppress(psutil.Error, OSError):
                    self._add(psutil.Process(pid))

    def _add(self, process: psutil.Process) -> None:
        if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1:
            return
        member = Member(process, process.ppid(), os.getpgid(process.pid))
        self._by_session[os.getsid(process.pid)].append(member)
        self._by_parent[member.parent].append(member)
        if marker := process.environ().get(MARKER):
            self._by_marker[marker].append(member)

    def members(self, folder: Path, session: int | None) -> dict[int, Member]:
        """Return, by pid, whatever has the launch's marker or session, and all their descendants."""
        waiting = list(self._by_marker[str(folder)])
        if session is not None:
            waiting += self._by_session[session]
        found: dict[int, Member] = {}
        while waiting:
            member = waiting.pop()
            if member.process.pid not in found:
                found[member.process.pid] = member
                waiting += self._by_parent[member.process.pid]
        return found
