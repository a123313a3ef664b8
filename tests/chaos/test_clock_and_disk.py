"""The chaos run's own clock and disk do to a program what the real faults would."""

import errno
import subprocess
import sys
import time

import pytest

from benchmarks.chaos.clock import STEP_S, private_clock, true_s
from benchmarks.chaos.disk import private_disk

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("by_s", [STEP_S, -6 * STEP_S])
def test_a_step_moves_a_running_programs_wall_clock_and_no_other(by_s):
    program = (
        "import time; print(flush=True); input(); time.sleep(0.01); print(time.time(), time.monotonic())"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        private_clock() as clock,
        subprocess.Popen([sys.executable, "-c", program], env=clock.environment, **pipes) as process,
    ):
        process.stdout.readline()
        wall_s, steady_s = time.time(), time.monotonic()
        clock.step(by_s)
        its_wall_s, its_steady_s = map(float, process.communicate("\n")[0].split())
    assert wall_s < its_wall_s - by_s < time.time()
    assert steady_s < its_steady_s < time.monotonic()
    assert true_s(its_wall_s, near_s=wall_s) == its_wall_s - by_s


def test_a_full_disk_refuses_writes_and_then_takes_them_again():
    with private_disk() as disk:
        (disk.path / "old").write_text("kept")
        with disk.full(), pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
            (disk.path / "new").write_text("refused")
        (disk.path / "new").write_text("taken")
        assert [path.read_text() for path in sorted(disk.path.iterdir())] == ["taken", "kept"]
