"""`rackconsole unsteer` on real Slurm, from each state in which a console can leave a job."""

import json

import pytest

from apps.backends.slurm import moving
from apps.backends.slurm.steerer import SlurmSteerer
from apps.clusters.slurm import jobs as squeue
from apps.clusters.slurm.marks import Mark
from tests.clusters.slurm_lab import POOL, clients_of_an_ordinary_user, slurm_lab
from tests.harness import Console, assert_one_line_error
from tests.servers import eventually

pytestmark = pytest.mark.slow

UNSTEER = ("unsteer", "--backend=slurm", "--intake=waiting", f"--pool={POOL}")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    shared = tmp_path_factory.mktemp("slurm") / "shared"
    with slurm_lab(shared, rack_nodes=4) as lab:
        lab.run("scontrol", "create", "PartitionName=waiting", "Nodes=ALL", "State=DOWN")
        yield lab


def record(lab, job_id):
    [job] = json.loads(lab.run("squeue", "--json", f"--jobs={job_id}"))["jobs"]
    return job


def sbatch(lab, *options, run="sleep 600"):
    options = ("--parsable", "--output=/dev/null", "--partition=waiting", "--gres=gpu:1", *options)
    return lab.run("sbatch", *options, f"--wrap={run}").strip()


def pin(lab, job_id, node):
    mark = Mark(exclude=record(lab, job_id)["excluded_nodes"], pin="1.1", nodes=1, slice_nodes=1)
    moving.pin(moving.write_mark(record(lab, job_id), mark), POOL, moving.all_but([node], lab.nodes))


def test_it_sends_waiting_jobs_on_as_their_users_sent_them(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", lab.path)
    running = sbatch(lab, "--exclusive")
    ready = lab.shared / "ready"
    moved = sbatch(lab, "--exclude=r2n2", run=f"trap '' TERM; touch {ready}; sleep 600")
    stuck = sbatch(lab, "--exclude=r2n1")
    pin(lab, running, "r1n1")
    pin(lab, moved, "r1n2")
    eventually(lambda: ready.exists() and record(lab, running)["job_state"] == ["RUNNING"])
    pin(lab, stuck, "r1n1")
    plain, array = sbatch(lab, "--exclude=r1n[1-4]"), sbatch(lab, "--array=1-1000%1")
    held, dependent = sbatch(lab, "--hold"), sbatch(lab, f"--dependency=afterok:{running}")
    elsewhere = sbatch(lab, "--partition=batch", "--hold")
    untouched = {job_id: record(lab, job_id)["admin_comment"] for job_id in (running, elsewhere)}
    console = Console(tmp_path, PATH=lab.path)

    tried = console.run(*UNSTEER, "--dry-run")
    names = [stuck, plain, f"{array}_[1-1000]", held, dependent]
    assert set(tried.stdout.splitlines()) == {f"Would release job {name}." for name in names}, tried.stderr
    assert record(lab, plain)["partition"] == "waiting"

    moving.requeue(record(lab, moved))
    done = console.run(*UNSTEER)
    assert done.returncode == 0, done.stderr
    assert set(done.stdout.splitlines()) == {f"Released job {name}." for name in [*names, moved]}
    assert f"our exclusions from 1 running job: {running}." in done.stderr
    for job_id, own in (moved, "r2n2"), (stuck, "r2n1"), (plain, "r1n[1-4]"), (f"{array}_1", ""):
        eventually(lambda job_id=job_id: record(lab, job_id)["job_state"] == ["RUNNING"], every_s=0.5)
        assert (record(lab, job_id)["partition"], record(lab, job_id)["excluded_nodes"]) == (POOL, own)
    waiting = lab.run("squeue", "--noheader", "--states=PENDING", "--format=%i %P %r").splitlines()
    assert set(waiting) == {
        f"{array}_[2-1000%1] {POOL} JobArrayTaskLimit",
        f"{held} {POOL} JobHeldUser",
        f"{dependent} {POOL} Dependency",
        f"{elsewhere} batch JobHeldUser",
    }
    assert {job_id: record(lab, job_id)["admin_comment"] for job_id in untouched} == untouched
    assert record(lab, running)["restart_cnt"] == 0

    assert console.run(*UNSTEER).stdout == "Nothing is waiting for the console.\n"
    assert not console.data_dir.exists()


def test_without_the_rights_it_names_each_job_that_still_waits(lab, tmp_path):
    refused = [sbatch(lab), sbatch(lab)]
    done = Console(tmp_path, PATH=clients_of_an_ordinary_user(lab, tmp_path)).run(*UNSTEER)
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    for job_id in refused:
        assert f"Could not release job {job_id}. Slurm refused" in done.stderr
        assert record(lab, job_id)["partition"] == "waiting"
    lab.run("scancel", *refused)


def test_it_needs_two_partitions_that_exist(lab, tmp_path):
    console = Console(tmp_path, PATH=lab.path)
    assert_one_line_error(console.run(*UNSTEER, "--pool="), "two different partitions")
    mistyped = console.run(*UNSTEER, "--intake=wating")
    assert (mistyped.returncode, mistyped.stdout) == (1, "")
    assert "Slurm has no partition wating" in mistyped.stderr


def test_the_steerer_sends_on_only_the_job_that_was_set_aside(lab, monkeypatch):
    monkeypatch.setenv("PATH", lab.path)
    aside, other = sbatch(lab, "--hold"), sbatch(lab, "--hold")
    SlurmSteerer("waiting", POOL).let_go([squeue.uid(record(lab, aside))], lambda: None)
    assert [record(lab, job_id)["partition"] for job_id in (aside, other)] == [POOL, "waiting"]
