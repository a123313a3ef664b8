import signal

import psutil
import pytest

from apps.replays.child import NICENESS
from tests.harness import job_when
from tests.servers import eventually


@pytest.mark.slow
def test_a_replay_runs_in_a_nice_child_and_outlives_a_killed_server(console):
    console.start()
    token = console.token()
    env, client = {"RACKCONSOLE_URL": console.url, "RACKCONSOLE_TOKEN": token}, console.client()
    assert console.run("import", "-", stdin="BlockName=A Nodes=a[1-2]", **env).returncode == 0
    job_when(client, client.submit(nodes=1), "running")
    asked = client.start_replay(days=1)

    def nice_child():
        return next(
            (it for it in psutil.Process(console.process.pid).children() if it.nice() >= NICENESS), None
        )

    child = eventually(nice_child)
    console.stop(signal.SIGKILL)
    console.start()
    result = console.run("replay", "--id", asked["id"], "--report", "report.html", **env)

    assert "The history is too short to tell" in result.stdout, result
    assert "The history is too short to tell" in (console.folder / "report.html").read_text()
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
