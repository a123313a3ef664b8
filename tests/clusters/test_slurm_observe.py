"""A real console that observes real Slurm, whose jobs are private."""

import re

import pytest

from apps.backends.slurm import SlurmBackend
from tests.clusters.slurm_lab import SETTINGS, clients_of_an_ordinary_user, slurm_lab
from tests.harness import Console
from tests.servers import eventually

pytestmark = pytest.mark.slow

SECRET = "not-for-the-console"


@pytest.fixture(scope="module")
def running_lab(tmp_path_factory):
    shared = tmp_path_factory.mktemp("slurm") / "shared"
    with slurm_lab(shared, rack_nodes=4, settings=f"{SETTINGS}PrivateData=jobs\n") as lab:
        yield lab


@pytest.fixture
def lab(running_lab):
    yield running_lab
    running_lab.run("scancel", "--user=root")
    eventually(lambda: not running_lab.jobs())


def sbatch(lab, *options, run="sleep 600"):
    return lab.run("sbatch", "--parsable", "--output=/dev/null", *options, f"--wrap={run} # {SECRET}").strip()


def survey(lab, monkeypatch, path):
    monkeypatch.setenv("PATH", path)
    return SlurmBackend(manages=False, pool="", user="", folder=lab.shared).survey()


def test_each_job_has_one_row_through_its_life_and_slurm_is_only_read(lab, tmp_path):
    env = {"PATH": lab.path, "RACKCONSOLE_BACKEND": "slurm", "RACKCONSOLE_MODE": "observe"}
    early = sbatch(lab, "--gres=gpu:1", run="exit 3")
    eventually(lambda: not lab.jobs())
    train = sbatch(lab, "-N2", "--gpus-per-node=4", "--account=vision", "--job-name=train")
    array = sbatch(lab, "--array=1-1000%1", "--gres=gpu:1")
    held = sbatch(lab, "--hold", "--gres=gpu:1")
    lab.run("bash", "-c", "sdiag --reset")
    with Console(tmp_path, **env) as console:
        console.start()
        client = console.client()

        def rows():
            return {
                it["external_name"]: it for it in client.request("GET", "jobs/?origin=observed")["results"]
            }

        def states():
            return {name: (row["state"], row["attempt"]) for name, row in rows().items()}

        wanted = {early: ("failed", 1), train: ("running", 1), held: ("queued", 0)}
        wanted |= {f"{array}_1": ("running", 1), f"{array}_[2-1000]": ("queued", 0)}
        eventually(lambda: states() == wanted, 30)
        first = rows()
        assert (first[train]["team"], first[train]["name"], first[held]["team"]) == (
            "vision",
            "train",
            "root",
        )
        assert "JobHeldUser" in first[held]["reason"]
        assert first[early]["reason"] == "it exited with code 3"
        calls = set(re.findall(r"REQUEST_\w+", lab.run("bash", "-c", "sdiag")))
        assert "REQUEST_JOB_INFO" in calls
        assert {it for it in calls if not it.endswith("_INFO")} <= {"REQUEST_PING", "REQUEST_COMPLETE_PROLOG"}

        lab.run("scontrol", "requeue", train)
        eventually(lambda: states()[train] == ("queued", 1), 30)
        eventually(lambda: states()[train] == ("running", 2), 60)
        lab.run("scancel", train, held, f"{array}_1")
        wanted = {early: ("failed", 1), train: ("cancelled", 2), held: ("cancelled", 0)}
        wanted |= {
            f"{array}_1": ("cancelled", 1),
            f"{array}_2": ("running", 1),
            f"{array}_[3-1000]": ("queued", 0),
        }
        eventually(lambda: states() == wanted, 30)
        assert (rows()[train]["id"], rows()[f"{array}_[3-1000]"]["id"]) == (
            first[train]["id"],
            first[f"{array}_[2-1000]"]["id"],
        )
        stored = b"".join(path.read_bytes() for path in console.data_dir.glob("rackconsole.sqlite3*"))
        assert b"vision" in stored
        assert SECRET.encode() not in stored


def test_nodes_of_hidden_jobs_and_blocked_nodes_are_not_free(lab, monkeypatch, tmp_path):
    alone = sbatch(lab, "--nodelist=r1n[1-2]", "--gpus-per-node=4", "--exclusive=topo", "--job-name=alone")
    eventually(lambda: "RUNNING" in lab.jobs()[0]["job_state"])

    def closed(view):
        return {node.name: node.blocked_by for node in view.nodes if node.blocked_by}

    view = survey(lab, monkeypatch, lab.path)
    kept = f"kept idle for Slurm job {alone} alone, which has its block to itself"
    assert (closed(view), view.warnings) == ({"r1n3": kept, "r1n4": kept}, ())
    assert view.jobs[0].about.locality_is_guessed

    view = survey(lab, monkeypatch, clients_of_an_ordinary_user(lab, tmp_path))
    assert closed(view) == {
        **dict.fromkeys(["r1n1", "r1n2"], "allocated to a Slurm job that we cannot see"),
        **dict.fromkeys(["r1n3", "r1n4"], "kept idle for a Slurm job that has its block to itself"),
    }
    assert (view.jobs, "PrivateData" in view.warnings[0]) == ((), True)


def test_a_catch_all_block_is_no_rack(lab, monkeypatch):
    topology = lab.state / "topology.conf"
    topology.write_text(topology.read_text().replace("BlockName=r2", "BlockName=fabric.unknown"))
    lab.run("scontrol", "reconfigure")
    eventually(lambda: "unknown" in lab.run("scontrol", "show", "topology"))

    view = survey(lab, monkeypatch, lab.path)
    assert [node.domain for node in view.nodes] == ["r1"] * 4 + [None] * 4
    assert "catch-all" in view.warnings[0]
