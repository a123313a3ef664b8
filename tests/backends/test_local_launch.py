import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from apps.backends.base import BackendUnavailable, LaunchStatus, Phase
from apps.backends.local import LocalBackend
from tests.backends.host import attempt, is_alive, until


def test_every_rank_runs_setup_then_run_and_reports_its_own_code(host):
    launches = [host.new_launch(rank) for rank in range(4)]
    spec = attempt(4, setup="echo 'set up'; exit 0", run="echo $RACKCONSOLE_NODE >&2\nexit $PET_NODE_RANK")
    host.backend.launch(spec, launches)
    for rank, launch in enumerate(launches):
        assert host.end_of(launch) == LaunchStatus(Phase.GONE, rank)
        assert host.log(launch) == f"set up\nn{rank}\n"


def test_a_failing_setup_fails_the_rank_with_its_code(host):
    launch = host.start("echo ran", setup="exit 9")
    assert (host.end_of(launch).exit_code, host.log(launch)) == (9, "")


def test_a_job_with_only_a_setup_holds_its_node_afterwards(host):
    launch = host.start(setup="true")
    wrapper = psutil.Process(host.wrapper_pid(launch))
    until(lambda: len(wrapper.children(recursive=True)) == 2)
    host.stop(launch)
    assert host.end_of(launch).signalled


def test_a_job_without_a_command_holds_its_node_with_no_process(host):
    host.backend = LocalBackend(host.root, run_commands=False)
    children = set(psutil.Process().children())
    launch = host.start()
    assert host.status(launch).phase is Phase.RUNNING
    assert set(psutil.Process().children()) <= children
    host.stop(launch)
    assert host.status(launch) == LaunchStatus(Phase.GONE, signalled=True)


def test_commands_are_refused_when_they_are_turned_off(host):
    host.backend = LocalBackend(host.root, run_commands=False)
    status = host.status(host.start("true"))
    assert (status.phase, status.exit_code) == (Phase.GONE, 126)
    assert "RACKCONSOLE_LOCAL_COMMANDS" in status.message


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"workdir": "/no/such\nfolder"}, "workdir"),
        ({"workdir": "x" * 5000}, "workdir"),
        ({"workdir": "~no-such-user"}, "workdir"),
        ({"workdir": "a\0"}, "workdir"),
        ({"env": {"A=B": "c"}}, "name of a variable"),
        ({"env": {"A": "\0"}}, "NUL"),
        ({"setup": "\ud800"}, "not valid text"),
    ],
)
def test_a_rank_that_cannot_start_says_why(host, fields, cause):
    launch = host.start("true", **fields)
    status = host.status(launch)
    assert (status.phase, status.exit_code, status.signalled) == (Phase.GONE, 126, False)
    assert cause in status.message
    assert status.message in host.log(launch)


def test_trouble_with_the_host_is_not_blamed_on_the_job(host):
    (host.root / "jobs" / "7").touch()
    launch = host.new_launch()
    with pytest.raises(BackendUnavailable):
        host.backend.launch(attempt(run="true"), [launch])
    assert host.status(launch) is None


def test_the_default_workdir_outlives_attempts_and_belongs_to_one_job(host, tmp_path):
    host.output("echo step 5 > checkpoint")
    assert host.output("cat checkpoint", attempt=2) == "step 5\n"
    assert host.output("ls", job_id=8) == ""
    assert host.output("pwd -P", workdir=str(tmp_path)) == f"{tmp_path.resolve()}\n"


def test_a_replaced_rank_gets_the_same_master_port(host):
    first = host.output("echo $PET_MASTER_ADDR:$PET_MASTER_PORT", nodes=2)
    host.backend = LocalBackend(host.root, run_commands=True)
    assert host.output("echo 127.0.0.1:$PET_MASTER_PORT", nodes=2, rank=1) == first


def test_the_consoles_secrets_are_not_passed_on(host, monkeypatch):
    for name in ("RACKCONSOLE_SECRET_KEY", "DATABASE_URL", "CELERY_BROKER_URL", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "hunter2")
    variables = host.output("env")
    assert "hunter2" not in variables
    assert "DJANGO_" not in variables
    assert f"PATH={os.environ['PATH']}\n" in variables


def test_the_jobs_variables_stay_text_and_cannot_break_the_wrapper(host):
    env = {"PATH": "/nowhere", "IFS": "0", "folder": "/", "UID": "x", "-i": "", "NOTE": "'$(exit 1)\" \n`x`"}
    assert host.output('printf %s "$NOTE"', setup=":", env=env) == env["NOTE"]


def test_racing_and_repeated_launches_run_the_rank_once(host):
    launch, spec = host.new_launch(), attempt(run="echo ran")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: host.backend.launch(spec, [launch]), range(8)))
    assert host.end_of(launch).exit_code == 0
    host.backend.launch(spec, [launch])
    assert (host.status(launch).exit_code, host.log(launch)) == (0, "ran\n")


def test_a_finished_rank_leaves_no_zombie_even_if_nobody_asks(host):
    pid = host.wrapper_pid(host.start("true"))
    assert until(lambda: not psutil.pid_exists(pid))


DYING_CONSOLE = """
import os, pickle, signal, sys
from apps.backends.local import LocalBackend

root, spec, launch, moment = pickle.load(sys.stdin.buffer)
claim = root / "launches" / str(launch.id) / "claim"

def die_at_the_moment(event, arguments):
    moments = {
        "before the spawn": event == "subprocess.Popen",
        "before the claim": event == "os.link" and str(arguments[1]) == str(claim),
        "after the claim": event == "os.remove" and claim.exists(),
        "after the launch": event == "launched",
    }
    if moments[moment]:
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die_at_the_moment)
LocalBackend(root, run_commands=True).launch(spec, [launch])
sys.audit("launched")
"""


@pytest.mark.parametrize(
    "moment", ["before the spawn", "before the claim", "after the claim", "after the launch"]
)
def test_a_rank_runs_exactly_once_wherever_the_console_is_killed(host, moment):
    launch = host.new_launch()
    spec = attempt(run="echo ran; until [ -e finish ]; do sleep 0.01; done; exit 3")
    console = subprocess.run(
        [sys.executable, "-c", DYING_CONSOLE],
        input=pickle.dumps((host.root.resolve(), spec, launch, moment)),
        cwd=Path(__file__).parents[2],
    )
    assert console.returncode == -signal.SIGKILL
    assert host.status(launch) == (LaunchStatus(Phase.RUNNING) if moment.startswith("after") else None)

    host.backend.launch(spec, [launch])
    (host.work / "finish").touch()
    assert (host.end_of(launch).exit_code, host.log(launch)) == (3, "ran\n")


def test_a_rank_whose_wrapper_is_killed_has_vanished_and_leaves_nothing(host):
    launch = host.start("echo $$; sleep 600")
    pid = int(host.await_log(launch))
    os.kill(host.wrapper_pid(launch), signal.SIGKILL)
    status = host.end_of(launch)
    assert (status.exit_code, status.signalled, is_alive(pid)) == (None, False, False)


def test_a_stranger_with_a_reused_pid_is_neither_counted_nor_signalled(host):
    launch = host.new_launch()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as stranger:
        host.folder(launch).mkdir()
        (host.folder(launch) / "claim").write_text(f"process {stranger.pid} 1000.0\n")
        host.stop(launch, grace_s=0)
        assert host.status(launch).phase is Phase.GONE
    assert stranger.returncode == 0


def test_a_rank_is_still_known_after_the_clock_is_set(host):
    launch = host.start("echo up; sleep 600")
    host.await_log(launch)
    (host.folder(launch) / "claim").write_text(f"process {host.wrapper_pid(launch)} 1000.0\n")
    assert host.status(launch).phase is Phase.RUNNING
