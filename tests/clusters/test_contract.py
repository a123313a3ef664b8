"""What every backend must do, shown through a real console on a real cluster of two racks of six nodes."""

import shlex
import signal
import sqlite3
from contextlib import closing
from fnmatch import fnmatch
from importlib import import_module

import pytest

from tests.harness import Console, job_when
from tests.servers import eventually

pytestmark = pytest.mark.slow

SITES = {"local": "local_site", "kubernetes": "kube_site", "slurm": "slurm_site"}
STEERING = {"kubernetes"}
TRAINER = """
trap 'echo saved; exit 0' TERM
echo "rank $PET_NODE_RANK of $PET_NNODES on $RACKCONSOLE_NODE says $GREETING"
while true; do sleep 0.5; done
"""
GREETING = "$(id) `id` 'quoted'"
NEVER_CONFIRM = """
CREATE TRIGGER never_confirm BEFORE UPDATE OF state ON jobs_launch WHEN NEW.state = 'running'
BEGIN SELECT RAISE(IGNORE); END
"""


class Stage:
    def __init__(self, site, console):
        self.site, self.console = site, console
        self.client = console.client()

    def submit(self, nodes, run=TRAINER, **fields):
        fields = self.site.job_fields | {"env": {"GREETING": GREETING}, "grace_s": 20} | fields
        return self.client.submit(nodes=nodes, run=run, **fields)

    def training(self, job, attempt=1):
        """Wait until every rank has greeted, and check that it is where the console says and nowhere else."""
        job = job_when(self.client, job, "running", attempt)
        for place in job["placement"]:
            greeting = f"rank {place['rank']} of {job['nodes']} on {place['node']} says {GREETING}\n"
            assert eventually(lambda place=place: self.log(job, place["rank"], attempt)) == greeting
        planned = sorted((job["id"], attempt, place["node"]) for place in job["placement"])
        eventually(lambda: [rank for rank in self.site.running() if rank[0] == job["id"]] == planned)
        return job

    def assert_found_on_cluster(self, job):
        """Run the command that `why` shows, and check that it lists what `why` names."""
        found, backend = job["on_cluster"], self.client.cluster()["backend"]
        if backend == "local":
            assert found is None
            return
        program, *arguments = shlex.split(found["command"])
        if backend == "slurm":
            assert self.site.lab.run(program, *arguments, "-h", "-o%j").split() == [found["name"]]
        else:
            pods = self.site.lab.kubectl(*arguments, "--no-headers").splitlines()
            assert [fnmatch(pod, found["name"]) for pod in pods] == [True] * job["nodes"]

    def steered(self, name, attempt=1):
        """Wait until the steered job runs, and check that it is where the console says, and unharmed."""

        def listed():
            return [job for job in self.client.request("GET", "jobs/")["results"] if job["name"] == name]

        job = job_when(self.client, eventually(listed)[0], "running", attempt)
        assert (job["origin"], self.site.owner.nodes(name)) == ("steered", nodes(job))
        self.site.owner.assert_unharmed(name)
        return job

    def log(self, job, rank, attempt):
        return self.client.request("GET", f"jobs/{job['id']}/logs/?rank={rank}&attempt={attempt}")["text"]

    def sql(self, statement, *values):
        path = self.console.data_dir / "rackconsole.sqlite3"
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            return database.execute(statement, values).fetchall()

    def idle_nodes(self):
        return self.client.request("GET", "fleet/")["idle_nodes"]


@pytest.fixture(scope="module", params=SITES)
def running_console(request, tmp_path_factory):
    name = SITES[request.param]
    make_site = getattr(import_module(f"tests.clusters.{name}"), name)
    options = {"mode": "steer"} if request.param in STEERING else {}
    with (
        make_site(tmp_path_factory.mktemp("site"), **options) as site,
        Console(tmp_path_factory.mktemp("console"), **site.env) as console,
    ):
        console.start()
        stage = Stage(site, console)
        if request.param == "local":
            site.attach(console, stage.client)
        stage.client.request("POST", "profiles/", {"name": "default", "options": site.profile})
        yield stage


@pytest.fixture
def stage(running_console):
    """Each test starts on an idle cluster, and must leave nothing in it."""
    stage = running_console
    eventually(lambda: stage.idle_nodes() == 12)
    yield stage
    for job in stage.client.request("GET", "jobs/")["results"]:
        if not job["finished_at"] and job["origin"] == "console":
            stage.client.cancel(job["id"])
    eventually(lambda: not stage.site.leftovers())


@pytest.fixture
def owner(stage):
    """Someone who sends jobs to the cluster itself, and opts in to steering."""
    if stage.site.env.get("RACKCONSOLE_BACKEND") not in STEERING:
        pytest.skip("this backend has no jobs of its own to steer")
    yield stage.site.owner
    stage.site.owner.delete_all()


def nodes(job):
    return [place["node"] for place in job["placement"]]


def racks(job):
    return [place["rack"] for place in job["placement"]]


def test_slices_run_in_their_racks_in_rank_order_and_a_cancel_reaches_the_trainer(stage):
    job = stage.training(stage.submit(8, slice_nodes=4))
    assert [len(set(racks(job)[first : first + 4])) for first in (0, 4)] == [1, 1]
    stage.assert_found_on_cluster(job)
    stage.client.cancel(job["id"])
    job_when(stage.client, job, "cancelled")
    assert stage.log(job, 7, 1).endswith("saved\n")


def test_a_job_succeeds_or_fails_by_its_ranks_exit_codes(stage):
    stage.client.request("PATCH", "policy/", {"alert_wait_s": 2})
    good = stage.submit(2, run="true")
    bad = stage.submit(2, run='[ "$PET_NODE_RANK" = 1 ] && exit 3; sleep 600')
    job_when(stage.client, good, "succeeded")
    assert job_when(stage.client, bad, "failed")["reason"] == "rank 1 exited with an error"
    stage.client.request("PATCH", "policy/", {"alert_wait_s": 45})


def test_a_lost_node_is_replaced_by_a_spare_and_the_other_ranks_stay(stage):
    stage.client.request("PATCH", "policy/", {"not_ready_s": 1})
    before = stage.training(stage.submit(4))
    lost = before["placement"][0]["node"]
    stage.site.break_node(lost)
    try:
        after = stage.training(before, attempt=2)
    finally:
        stage.site.mend_node(lost)
    assert after["placement"][1:] == before["placement"][1:]
    assert (racks(after), after["retries_used"]) == (racks(before), 0)
    assert after["placement"][0]["node"] != lost


def test_a_moved_job_saves_and_resumes_in_another_rack(stage):
    before = stage.training(stage.submit(2, movable=True))
    plan = stage.client.request("POST", "defrag-plans/", {"rack": racks(before)[0]})
    stage.client.request("POST", f"defrag-plans/{plan['id']}/apply/", {})
    after = stage.training(before, attempt=2)
    assert racks(after) == plan["moves"][0]["to_racks"] * 2 != racks(before)
    assert stage.log(before, 0, 1).endswith("saved\n")


def test_a_console_killed_in_mid_launch_launches_nothing_twice(stage):
    """A trigger holds each launch unconfirmed until the kill, which would otherwise often come too late."""
    jobs, site = [], stage.site
    moments = [
        lambda: stage.client.job(jobs[-1]["id"])["state"] == "starting",
        lambda: set(site.leftovers()) - there_before,
        lambda: len(site.running()) == 9,
    ]
    for has_come in moments:
        there_before = set(site.leftovers())
        stage.sql(NEVER_CONFIRM)
        try:
            jobs.append(stage.submit(3))
            eventually(has_come, every_s=0.005)
            stage.console.stop(signal.SIGKILL)
            unconfirmed = stage.sql("SELECT rank FROM jobs_launch WHERE state = 'pending' ORDER BY rank")
        finally:
            stage.sql("DROP TRIGGER never_confirm")
        stage.console.start()
        assert unconfirmed == [(0,), (1,), (2,)]
        stage.training(jobs[-1])
    for job in jobs:
        stage.training(job)
    assert len(site.running()) == 9


def test_a_steered_job_runs_beside_ours_and_a_spare_replaces_its_faulty_node(stage, owner):
    ours = stage.training(stage.submit(1))
    owner.send("sliced", 8, slice_nodes=4)
    before = stage.steered("sliced")
    assert [len(set(racks(before)[first : first + 4])) for first in (0, 4)] == [1, 1]
    assert set(nodes(ours)).isdisjoint(nodes(before))
    lost = nodes(before)[0]
    stage.client.request("POST", "health/events/", {"node": lost, "xid": 79})
    try:
        after = stage.steered("sliced", attempt=2)
    finally:
        stage.client.request("POST", f"nodes/{lost}/repair/", {})
    assert (nodes(after)[1:], racks(after)) == (nodes(before)[1:], racks(before))
    assert nodes(after)[0] != lost


def test_a_steered_job_is_moved_unharmed_though_the_console_is_killed_while_it_is_stopped(stage, owner):
    owner.send("moved", 2, movable=True)
    before = stage.steered("moved")
    plan = stage.client.request("POST", "defrag-plans/", {"rack": racks(before)[0]})
    stage.client.request("POST", f"defrag-plans/{plan['id']}/apply/", {})
    eventually(lambda: owner.is_stopped_by_us("moved"), every_s=0.005)
    stage.console.stop(signal.SIGKILL)
    was_left_stopped = owner.is_stopped_by_us("moved")
    stage.console.start()
    assert was_left_stopped
    assert racks(stage.steered("moved", attempt=2)) == plan["moves"][0]["to_racks"] * 2 != racks(before)
