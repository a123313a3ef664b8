"""Real Slurm with an intake partition, and a real console that steers it."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rackconsole.client import Client
from tests.clusters.slurm_lab import POOL, SETTINGS, Lab, slurm_lab
from tests.harness import Console
from tests.servers import eventually

INTAKE = "intake"
RACK_NODES = 18


@contextmanager
def cluster(racks: int, changes: Mapping[str, object], *, cloud: bool = False) -> Iterator[Lab]:
    """Run Slurm with these changes to the lab's `slurm.conf`."""
    settings = dict(line.split("=", 1) for line in SETTINGS.splitlines()) | {"JobFileAppend": 1, **changes}
    text = "".join(f"{name}={value}\n" for name, value in settings.items())
    with (
        tempfile.TemporaryDirectory(prefix="rackconsole-benchmark-") as shared,
        slurm_lab(Path(shared), racks=racks, rack_nodes=RACK_NODES, cloud=cloud, settings=text) as lab,
    ):
        lab.run("scontrol", "create", f"PartitionName={INTAKE}", "Nodes=ALL", "State=DOWN")
        yield lab


def console_env(lab: Lab) -> dict[str, str]:
    """Return the settings of a console that steers the lab."""
    return {
        "PATH": lab.path,
        "RACKCONSOLE_BACKEND": "slurm",
        "RACKCONSOLE_MODE": "manage",
        "RACKCONSOLE_POOL": POOL,
        "RACKCONSOLE_SLURM_INTAKE": INTAKE,
    }


@contextmanager
def steering(lab: Lab) -> Iterator[Client]:
    """Run `rackconsole serve`, and yield an admin's client once it has seen the racks."""
    with (
        tempfile.TemporaryDirectory(prefix="rackconsole-benchmark-") as folder,
        Console(Path(folder), **console_env(lab)) as console,
    ):
        console.start()
        client = console.client()
        eventually(lambda: client.request("GET", "racks/")["results"], every_s=1)
        yield client
