"""What the disk knows of one launch. Facts are only ever added, so callers may race or die anywhere."""

import json
import time
from dataclasses import asdict, dataclass
from enum import StrEnum
from math import inf
from pathlib import Path

from apps.backends.base import EndTime, LaunchStatus, Phase
from apps.backends.local.files import read_if_present, write_once
from apps.backends.local.index import Index


class Kind(StrEnum):
    PROCESS = "process"
    HOLDING = "holding"
    REFUSED = "refused"
    WITHDRAWN = "withdrawn"
    """Stopped before it began: the claim is taken so that a late launch does nothing."""
    LOST = "lost"
    """A power cut left the claim unreadable."""


@dataclass(frozen=True, slots=True)
class Claim:
    """What became of a launch. There is only ever one, which is why nothing starts twice."""

    kind: Kind
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Exit:
    code: int
    stopped: bool
    ended: EndTime


class LaunchRecord:
    def __init__(self, root: Path, launch_id: int) -> None:
        self.id = launch_id
        self.folder = root.joinpath("launches", str(launch_id))
        self._root = root

    @staticmethod
    def unfinished_ids(root: Path) -> frozenset[int]:
        return Index(root / "unfinished").ids()

    @property
    def log(self) -> Path:
        return self.folder / "log"

    @property
    def script(self) -> Path:
        return self.folder / "script"

    @property
    def command(self) -> Path:
        return self.folder / "command"

    @property
    def _index_entry(self) -> Path:
        return self._root / "unfinished" / str(self.id)

    def open(self) -> None:
        """Make the launch's folder and index entry, before any claim, so that a sweep finds what follows."""
        self._index_entry.touch()
        self.folder.mkdir(exist_ok=True)

    def age_s(self) -> float:
        try:
            return time.time() - self._index_entry.stat().st_mtime
        except FileNotFoundError:
            return 0

    def claim(self) -> Claim | None:
        text = read_if_present(self.folder / "claim")
        if text is None:
            return None
        if not text.endswith("\n"):
            return Claim(Kind.LOST)
        kind, _, detail = text[:-1].partition(" ")
        return Claim(Kind(kind), detail)

    def try_claim(self, kind: Kind, detail: str = "") -> bool:
        return write_once(self.folder / "claim", f"{kind} {detail}\n")

    def reserve_exit(self) -> None:
        """Take the disk space for the exit status now, so that the wrapper can write it on a full disk."""
        write_once(self.folder / "exit", " ")

    def exit(self) -> Exit | None:
        path = self.folder / "exit"
        text = read_if_present(path) or ""
        if not text.endswith("\n"):  # The wrapper may be half way through writing it.
            return None
        code, cause = text.split()
        return Exit(int(code), cause == "stopped", EndTime.of_file(path.stat().st_mtime))

    def note(self, event: str) -> bool:
        """Record that the event happened. Returns True to the one caller that records it first."""
        try:
            (self.folder / event).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def noted(self, event: str) -> bool:
        return (self.folder / event).exists()

    def limit_grace(self, grace_s: int) -> None:
        self.note(f"grace-{max(grace_s, 0)}")
        if not self._numbers("asked"):
            # This clock does not step. It restarts with the host, but then the ranks are gone too.
            self.note(f"asked-{time.monotonic()}")

    def grace_is_over(self) -> bool:
        asked_s = min(self._numbers("asked"), default=inf)
        return time.monotonic() >= asked_s + min(self._numbers("grace"))

    def _numbers(self, event: str) -> list[float]:
        """Return the numbers noted with an event. They are in files' names, which a full disk still takes."""
        return [float(path.name.removeprefix(f"{event}-")) for path in self.folder.glob(f"{event}-*")]

    def result(self) -> LaunchStatus | None:
        text = read_if_present(self.folder / "result")
        if not text:
            return None
        saved = json.loads(text)
        ended = EndTime(**saved["ended"]) if saved.get("ended") else None
        return LaunchStatus(**{**saved, "phase": Phase.GONE, "ended": ended})

    def finish(self, status: LaunchStatus) -> LaunchStatus:
        """Keep the first result and the log. The rest of the job, which may hold its secrets, is removed."""
        write_once(self.folder / "result", json.dumps(asdict(status)))
        self.tidy()
        return self.result() or status

    def tidy(self) -> None:
        for path in (self.script, self.command, self._index_entry):
            path.unlink(missing_ok=True)
