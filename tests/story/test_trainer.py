"""examples/ddp under a real torchrun, through a node failure and a move."""

import os
import re
import shutil
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from sysconfig import get_path

import psutil
import pytest

from tests.harness import job_when
from tests.servers import eventually

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).parents[2] / "examples" / "ddp" / "train.py"
FLEET = b"BlockName=A Nodes=a[1-4]\nBlockName=B Nodes=b[1-4]\n"
STEPS = 200


@pytest.fixture
def torch():
    if find_spec("torch") is None:
        give_up = pytest.fail if os.environ.get("RACKCONSOLE_TEST_REQUIRE_ALL") == "1" else pytest.skip
        give_up("torch is not installed")
    import torch

    return torch


def test_a_trainer_that_loses_a_node_and_is_moved_ends_with_the_same_weights(torch, console):
    console.start()
    lab = Lab(console)
    undisturbed = job_when(lab.client, lab.train(pause_s=0), "succeeded")

    lab.start_in("B", lambda: lab.client.submit(nodes=2))
    job = lab.start_in("A", lambda: lab.train(pause_s=0.05))
    lab.wait_for_a_checkpoint(job, attempt=1)
    lost = job["placement"][0]["node"]
    lab.crash(job, lost)

    lab.wait_for_a_checkpoint(job, attempt=2)
    lab.post(f"nodes/{lost}/repair/")
    whole_rack = lab.client.submit(nodes=4)
    assert racks(job_when(lab.client, job, "running", attempt=3)) == {"B"}
    assert racks(job_when(lab.client, whole_rack, "running")) == {"A"}
    job = job_when(lab.client, job, "succeeded", attempt=3)

    assert [attempt["cause"] for attempt in job["attempts"]] == ["fault", "move", ""]
    assert all(attempt["heartbeat_at"] for attempt in job["attempts"])
    logs = [lab.log(job, attempt) for attempt in (1, 2, 3)]
    first, after_fault, after_move = (int(re.search(r"starting from step (\d+)", log)[1]) for log in logs)
    assert 0 == first < after_fault < after_move < STEPS
    assert "on TERM" not in logs[0]
    assert f"saved step {after_move} on TERM" in logs[1]

    expected, actual = (
        torch.load(console.folder / f"checkpoint-{run['id']}.pt") for run in (undisturbed, job)
    )
    assert expected["step"] == actual["step"] == STEPS
    torch.testing.assert_close(actual["model"], expected["model"], rtol=0, atol=0)


class Lab:
    def __init__(self, console):
        self.console = console
        self.client = console.client()
        self.client.request("POST", "fleet/import/?gpus_per_node=1", FLEET)
        shutil.copy(SCRIPT, console.folder)

    def post(self, route):
        return self.client.request("POST", route, {"reason": "a test"})

    def train(self, pause_s):
        env = {
            "PATH": os.pathsep.join([get_path("scripts"), *os.get_exec_path()]),
            "GLOO_SOCKET_IFNAME": "lo",
            "OMP_NUM_THREADS": "1",
            "STEPS": str(STEPS),
            "PAUSE_S": str(pause_s),
        }
        folder = str(self.console.folder)
        return self.client.submit(nodes=2, movable=True, run="torchrun train.py", env=env, workdir=folder)

    def start_in(self, rack, submit):
        other = "AB".replace(rack, "")
        self.post(f"racks/{other}/hold/")
        job = job_when(self.client, submit(), "running")
        self.post(f"racks/{other}/release/")
        return job

    def wait_for_a_checkpoint(self, job, attempt):
        def attempt_now():
            return job_when(self.client, job, "running", attempt)["attempts"][-1]

        eventually(lambda: attempt_now()["checkpoint_at"] and attempt_now()["heartbeat_at"])

    def crash(self, job, node):
        """The node freezes, is reported, and dies, so its rank has no chance to save."""
        processes = []
        for process in self.console.processes():
            with suppress(psutil.Error):
                if process.environ().get("RACKCONSOLE_NODE") == node:
                    process.suspend()
                    processes.append(process)
        self.post(f"nodes/{node}/fail/")
        job_when(self.client, job, "stopping")
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def log(self, job, attempt):
        return self.client.request("GET", f"jobs/{job['id']}/logs/?attempt={attempt}")["text"]


def racks(job):
    return {seat["rack"] for seat in job["placement"]}
