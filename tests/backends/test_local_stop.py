import os
import shlex
import sys
import time

import pytest

from apps.backends.base import LaunchStatus, Phase
from apps.backends.local import LocalBackend, index
from tests.backends.host import attempt, is_alive, until

TRAINER = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: os.write(1, b"TERM\\n"))
if "detach" in sys.argv:
    os.setsid()
os.write(1, b"%d\\n" % os.getpid())
while not os.path.exists("saved"):
    time.sleep(0.01)
"""
TRAIN = shlex.join([sys.executable, "-S", "-c", TRAINER])


@pytest.mark.parametrize(
    "run",
    [
        f"exec {TRAIN}",
        f"exec {TRAIN} detach",
        f"true\n{TRAIN}\necho next line",
        f"{TRAIN} &\nwait",
        f"env -i {TRAIN}\ntrue",
        f"{TRAIN} detach\ntrue",
    ],
    ids=["exec", "exec in a new session", "several lines", "background", "no variables", "new session"],
)
def test_a_program_gets_one_term_and_runs_until_it_has_saved(host, run):
    launch = host.start(run)
    pid = int(host.await_log(launch))
    host.stop(launch)
    host.await_log(launch, "TERM")
    for _ in range(3):
        host.stop(launch)
        assert host.status(launch).phase is Phase.RUNNING
    (host.work / "saved").touch()
    status = host.end_of(launch)
    assert (status.signalled, status.message) == (True, "")
    assert host.log(launch) == f"{pid}\nTERM\n"
    until(lambda: not is_alive(host.wrapper_pid(launch)))


def test_exiting_zero_after_our_signal_is_not_taken_for_success(host):
    launch = host.start("trap 'exit 0' TERM; echo up; while :; do sleep 0.01; done")
    host.await_log(launch)
    host.stop(launch)
    assert host.end_of(launch) == LaunchStatus(Phase.GONE, 0, signalled=True)


def test_a_rank_that_ended_before_the_stop_was_not_signalled(host):
    launch = host.start("exit 0")
    until(lambda: not is_alive(host.wrapper_pid(launch)))
    host.stop(launch)
    assert host.end_of(launch) == LaunchStatus(Phase.GONE, 0)


def test_a_job_that_signals_its_own_group_was_not_stopped_by_us(host):
    assert host.end_of(host.start("trap '' TERM; kill 0; exit 4")) == LaunchStatus(Phase.GONE, 4)


def test_a_later_request_shortens_the_grace_and_everything_is_killed(host):
    launch = host.start(f"{TRAIN} &\n{TRAIN} detach")
    until(lambda: host.log(launch).count("\n") == 2)
    pids = [int(line) for line in host.log(launch).split()]
    host.stop(launch, grace_s=600)
    host.stop(launch, grace_s=0)
    status = host.end_of(launch)
    assert (status.exit_code, status.signalled) == (137, True)
    assert not any(map(is_alive, pids))


def test_a_later_request_cannot_lengthen_the_grace(host, monkeypatch):
    launch = host.start(TRAIN)
    host.await_log(launch)
    host.stop(launch, grace_s=100)
    monotonic = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 101)
    host.stop(launch, grace_s=600)
    assert host.end_of(launch).exit_code == 137


def test_a_step_of_the_clock_does_not_shorten_the_grace(host, monkeypatch):
    launch = host.start(TRAIN)
    host.await_log(launch)
    host.stop(launch, grace_s=100)
    later = time.time() + 600
    monkeypatch.setattr(time, "time", lambda: later)
    host.stop(launch, grace_s=100)
    assert not (host.root / "launches" / str(launch.id) / "killed").exists()


@pytest.mark.parametrize("how", ["", "detach"])
def test_leftovers_end_with_the_main_process(host, how):
    launch = host.start(f"{TRAIN} {how} &\nuntil [ -e finish ]; do sleep 0.01; done")
    pid = int(host.await_log(launch))
    (host.work / "finish").touch()
    assert host.end_of(launch) == LaunchStatus(Phase.GONE, 0)
    until(lambda: not is_alive(pid))


def test_a_stop_straight_after_the_launch_needs_no_kill(host):
    for _ in range(10):
        launch = host.start("sleep 600")
        host.stop(launch)
        assert host.end_of(launch).signalled


def test_a_launch_that_was_stopped_first_never_begins(host):
    launch = host.new_launch()
    host.stop(launch)
    host.backend.launch(attempt(run="echo ran"), [launch])
    assert host.status(launch) == LaunchStatus(Phase.GONE, signalled=True)
    assert not host.work.exists()


def test_a_sweep_ends_only_unlisted_launches_that_are_not_new(host):
    listed, orphan, holder, new = (host.start(run) for run in ("sleep 600", "sleep 600", "", "sleep 600"))
    for launch in (listed, orphan, holder):
        os.utime(host.root / "unfinished" / str(launch.id), (0, 0))
    host.backend.sweep([listed])
    assert host.end_of(orphan).signalled
    assert host.end_of(holder).signalled
    assert host.status(listed).phase is host.status(new).phase is Phase.RUNNING


def test_a_sweep_forgets_finished_launches_but_keeps_their_logs(host):
    launch = host.start("echo done", env={"TOKEN": "hunter2"})
    until(lambda: host.backend.sweep([]) or not any((host.root / "unfinished").iterdir()))
    assert host.log(launch) == "done\n"
    assert not any("hunter2" in path.read_text() for path in host.folder(launch).iterdir())


def test_a_rank_with_no_command_is_seen_to_end_when_another_process_stops_it(host, monkeypatch):
    monkeypatch.setattr(index, "COARSEST_TICK_S", -1)
    launch = host.start("")
    os.utime(host.root / "unfinished", (1, 1))
    watcher = LocalBackend(host.root, run_commands=True)
    for _ in range(2):
        assert watcher.observe([launch])[launch.id].phase is Phase.RUNNING
    host.stop(launch, grace_s=0)
    assert watcher.observe([launch])[launch.id].phase is Phase.GONE
