"""The files in deploy/monitoring, run by the programs that they are for."""

import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.utils import timezone

from apps.accounts.services import issue_token
from apps.control.services.importing import import_fleet
from apps.health.models import Incident, Signal
from tests.health.conftest import nodes
from tests.servers import eventually, free_port, require

HERE = Path(__file__).parent
MONITORING = HERE.parent.parent / "deploy" / "monitoring"


def run(program, *arguments):
    done = subprocess.run([require(program), *arguments], capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def alertmanager(folder, console_url, token):
    """Yield the URL of an Alertmanager that has the shipped configuration."""
    shipped, example_url = (MONITORING / "alertmanager.yml").read_text(), "http://127.0.0.1:8000"
    assert example_url in shipped
    (folder / "alertmanager.yml").write_text(shipped.replace(example_url, console_url))
    (folder / "rackconsole.token").write_text(token)
    port = free_port()
    command = [
        require("prometheus-alertmanager"),
        f"--config.file={folder}/alertmanager.yml",
        f"--storage.path={folder}/data",
        f"--web.listen-address=127.0.0.1:{port}",
        "--cluster.listen-address=",
    ]

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            eventually(listens)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_the_rules_are_valid_and_fire_as_intended():
    run("promtool", "check", "rules", MONITORING / "rules.yml")
    run("promtool", "test", "rules", HERE / "rules_test.yml")


@pytest.mark.slow
def test_a_real_alertmanager_takes_a_node_out_and_resolving_does_not_return_it(
    live_server, sent_tasks, tmp_path
):
    import_fleet(b"BlockName=A Nodes=a[1-18]", "test")
    with alertmanager(tmp_path, live_server.url, issue_token("alertmanager", "operator")) as url:
        add = [f"--alertmanager.url={url}", "alert", "add", f"--start={timezone.now().isoformat()}"]
        add += ["alertname=GpuXid", "rackconsole=true", "Hostname=a9.example", "gpu=0", "xid=79"]
        run("amtool", *add)
        eventually(lambda: nodes("failed"))
        run("amtool", *add, f"--end={timezone.now().isoformat()}")
        eventually(Signal.objects.exclude(resolved_at=None).exists)
    assert (nodes("failed"), Signal.objects.count(), Incident.objects.get().ended_at) == (["a9"], 1, None)
