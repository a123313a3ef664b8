"""A wall clock that can be stepped, for the run's own programs. The machine's clock is never set."""

import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.servers import require

STEP_S = 600
"""Every step is a multiple of this, which is how `true_s` can undo it."""
OFFSET = struct.Struct("q")


class Clock:
    def __init__(self, library: Path, file: Path) -> None:
        self.offset_s = 0
        self.environment = {"LD_PRELOAD": str(library), "CHAOS_CLOCK": str(file)}
        """A program that starts with these variables goes by this clock."""
        self._file = file
        file.write_bytes(OFFSET.pack(0))
        file.chmod(0o644)

    def step(self, by_s: int) -> None:
        self.offset_s += by_s
        with self._file.open("r+b") as file:  # In place, as the programs have it mapped.
            file.write(OFFSET.pack(self.offset_s))


@contextmanager
def private_clock() -> Iterator[Clock]:
    with tempfile.TemporaryDirectory(prefix="rackconsole-clock-") as folder:
        library, source = Path(folder, "clock.so"), Path(__file__).with_name("clock.c")
        subprocess.run([require("gcc"), "-shared", "-fPIC", "-O2", "-o", library, source], check=True)
        for path in Path(folder), library:
            path.chmod(0o755)  # PostgreSQL runs as another user.
        yield Clock(library, Path(folder, "offset"))


def true_s(stamp_s: float, near_s: float) -> float:
    """Return when a stepped clock read `stamp_s`, given that this was within 5 minutes of `near_s`."""
    return stamp_s - STEP_S * round((stamp_s - near_s) / STEP_S)
