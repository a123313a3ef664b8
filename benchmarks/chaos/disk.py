"""A small file system in memory that can be made full. The machine's own disk is never filled."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.servers import eventually, give_up

SIZE = 2 * 2**30
"""A limit. It takes only as much memory as its files need."""


class Disk:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def full(self) -> Iterator[None]:
        """Shrink the disk to what it holds. The kernel refuses that if a file has grown meanwhile."""
        eventually(lambda: self._resize(shutil.disk_usage(self.path).used), every_s=0)
        try:
            yield
        finally:
            eventually(lambda: self._resize(SIZE))

    def _resize(self, size: int) -> bool:
        return _mount("-o", f"remount,size={max(size, 1)}", self.path)  # A size of 0 means no limit.


@contextmanager
def private_disk() -> Iterator[Disk]:
    with tempfile.TemporaryDirectory(prefix="rackconsole-disk-") as folder:
        if not _mount("-t", "tmpfs", "-o", f"size={SIZE},mode=755", "tmpfs", folder):
            give_up("a tmpfs cannot be mounted: that needs root, on Linux")
        try:
            yield Disk(Path(folder))
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)  # A rank may still be in it.


def _mount(*arguments: str | Path) -> bool:
    return subprocess.run(["mount", *arguments], stderr=subprocess.DEVNULL).returncode == 0
