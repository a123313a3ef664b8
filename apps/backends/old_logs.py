"""What each backend leaves on disk for a launch that has ended. Jobs' working folders are not among it."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from apps.backends.local.record import LaunchRecord


@dataclass(frozen=True, slots=True)
class OldLog:
    """A file or folder that an ended launch left. Its name tells either its job or its launch."""

    path: Path
    job_id: int | None = None
    launch_id: int | None = None

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            if self.path.is_dir():
                shutil.rmtree(self.path)  # Follows no link that a job has left there.
            else:
                self.path.unlink()


def of_local(root: Path, before_s: float) -> Iterator[OldLog]:
    unfinished = LaunchRecord.unfinished_ids(root) if (root / "unfinished").is_dir() else set()
    for path, launch_id in _old_entries(root / "launches", "", before_s):
        if launch_id not in unfinished:
            yield OldLog(path, launch_id=launch_id)


def of_kubernetes(folder: Path, before_s: float) -> Iterator[OldLog]:
    for path, job_id in _old_entries(folder, r"(-[0-9]+){3}\.log", before_s):
        yield OldLog(path, job_id=job_id)


def of_slurm(root: Path, before_s: float) -> Iterator[OldLog]:
    for path, job_id in _old_entries(root / "attempts", r"-[0-9]+(\.[0-9]+)?", before_s):
        yield OldLog(path, job_id=job_id)


def _old_entries(folder: Path, after_id: str, before_s: float) -> Iterator[tuple[Path, int]]:
    """Yield each old entry that is named as ours are, and the id that its name begins with."""
    name = re.compile(f"([0-9]{{1,18}}){after_id}")
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if (ours := name.fullmatch(entry.name)) and entry.stat(follow_symlinks=False).st_mtime < before_s:
                yield Path(entry.path), int(ours[1])
