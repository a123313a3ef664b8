import pytest

from rackconsole.client import Client
from tests.harness import Visitor, job_when
from tests.servers import eventually


@pytest.mark.slow
def test_the_demo_shows_busy_racks_with_a_past_and_leaves_nothing_behind(console):
    console.env["DATABASE_URL"] = console.env["RACKCONSOLE_PROMETHEUS_URL"] = (
        "the demo must not even read this"
    )
    console.start("demo", "--racks", "2")
    client = Client(console.url, console.printed("Token"))

    visitor = Visitor(console.url)
    page = visitor.log_in(console.printed("User"), console.printed("Password"))

    racks = client.request("GET", "racks/")["results"]
    assert len(racks) == 2
    assert all(rack["name"] in page for rack in racks)
    eventually(lambda: client.request("GET", "fleet/")["gpus"]["working"])
    assert "post-training" in visitor.get("/reports/")
    assert "Simulated data" in page
    assert "GPU-hours lost" in page
    assert "See the replay" in visitor.get("/planning/")

    stubborn = "trap '' TERM; touch begun; sleep 600"
    job_when(client, client.submit(gpus=1, run=stubborn, workdir=str(console.folder)), "running")
    eventually((console.folder / "begun").exists)

    assert console.stop() == 0
    assert console.output.endswith("Ctrl-C stops it.\n")
    assert console.processes() == set()
    assert list(console.temp_dir.iterdir()) == []
    assert not console.data_dir.exists()


@pytest.mark.slow
def test_the_observing_demo_only_watches_whatever_the_shell_says(console):
    console.env |= {"RACKCONSOLE_BACKEND": "slurm", "RACKCONSOLE_MODE": "manage"}
    console.start("demo", "--observe", "--racks", "2")
    client = Client(console.url, console.printed("Token"))

    page = Visitor(console.url).log_in(console.printed("User"), console.printed("Password"))
    assert "Simulated data" in page
    assert "Observing" in page
    assert "GPU-hours lost" in page
    first_seen_at = client.request("GET", "cluster/")["seen_at"]
    eventually(lambda: client.request("GET", "cluster/")["seen_at"] != first_seen_at)

    assert console.stop() == 0
    assert console.output.endswith("Ctrl-C stops it.\n")
    assert list(console.temp_dir.iterdir()) == []
