"""The main job from end to end, over HTTP: import racks, run a job, lose a node, defragment, crash."""

import re
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from tests.harness import Console, Visitor, job_when
from tests.servers import eventually, private_postgres, private_redis

TOPOLOGY = Path(__file__).with_name("topology.conf")
RACKS = "ABCD"

# Each rank signs a register, which says what really ran whatever the console believes.
TRAIN = """
echo "rank $PET_NODE_RANK of $SKYPILOT_NUM_NODES"
echo "$PET_NODE_RANK $$" >> "job-$RACKCONSOLE_JOB_ID"
exec sleep 600
"""


@pytest.fixture(params=["sqlite", pytest.param("postgresql+redis", marks=pytest.mark.slow)])
def console(request, tmp_path):
    with ExitStack() as stack:
        env = {}
        if request.param != "sqlite":
            env["DATABASE_URL"] = stack.enter_context(private_postgres())
            env["CELERY_BROKER_URL"] = stack.enter_context(private_redis())
        yield stack.enter_context(Console(tmp_path, **env))


def test_the_main_job(console):
    console.start()
    story = Story(console)

    story.an_admin_imports_the_fleet()
    job = story.a_job_runs_with_each_slice_in_one_rack()
    job = story.a_spare_from_the_same_rack_replaces_a_failed_node(job)
    story.jobs_outlive_a_killed_server(job)
    story.cancelling_ends_every_rank(job)

    small_jobs = story.scatter_small_jobs()
    story.the_fleet_page_shows_the_waste()
    story.an_admin_previews_and_applies_a_plan(small_jobs)
    story.a_waiting_job_gets_a_rack_opened_for_it(story.scatter_small_jobs())

    assert console.stop() == 0
    assert "Traceback" not in console.output


class Story:
    def __init__(self, console):
        self.console = console
        self.login = console.printed("User"), console.printed("Password")
        self.client = console.client()

    def an_admin_imports_the_fleet(self):
        imported = self.post("fleet/import/", TOPOLOGY.read_bytes())

        assert (imported["racks"], imported["nodes"], imported["gpus"]) == (4, 72, 288)
        assert self.get("fleet/?slice=16")["usable_ratio"] == pytest.approx(64 / 72, abs=0.001)

    def a_job_runs_with_each_slice_in_one_rack(self):
        job = job_when(self.client, self.submit(nodes=32, slice_nodes=16), "running")

        racks = [seat["rack"] for seat in seats(job)]
        assert len(set(racks[:16])) == len(set(racks[16:])) == 1
        assert len({seat["node"] for seat in seats(job)}) == 32
        eventually(lambda: len(self.starts(job)) == 32)
        assert sorted(self.alive(job)) == list(range(32))
        assert "rank 31 of 32\n" in self.client.logs(job["id"], rank=31)["text"]
        return job

    def a_spare_from_the_same_rack_replaces_a_failed_node(self, job):
        before = seats(job)
        lost = before.pop(5)

        self.post(f"nodes/{lost['node']}/fail/", {"reason": "GPU fell off the bus"})

        job = job_when(self.client, job, "running", attempt=2)
        after = seats(job)
        spare = after.pop(5)
        assert after == before
        assert spare["rack"] == lost["rack"]
        assert spare["node"] not in [seat["node"] for seat in [lost, *before]]
        eventually(lambda: len(self.starts(job)) == 64)
        assert sorted(self.alive(job)) == list(range(32))
        self.post(f"nodes/{lost['node']}/repair/", {"reason": "tray replaced"})
        return job

    def jobs_outlive_a_killed_server(self, job):
        brief = self.submit(gpus=1, run="while [ ! -e finish ]; do sleep 0.1; done")
        job_when(self.client, brief, "running")
        starts, alive = self.starts(job), self.alive(job)

        self.console.stop(signal.SIGKILL)
        (self.console.folder / "finish").touch()
        self.console.start()

        # Once these two have ended, every loop has had its chance to do harm.
        job_when(self.client, brief, "succeeded")
        job_when(self.client, self.submit(gpus=1, run="true"), "succeeded")
        assert seats(job_when(self.client, job, "running", attempt=2)) == seats(job)
        assert (self.starts(job), self.alive(job)) == (starts, alive)

    def cancelling_ends_every_rank(self, job):
        self.client.cancel(job["id"])

        job_when(self.client, job, "cancelled", attempt=2)
        eventually(lambda: self.get("fleet/")["gpus"]["working"] == 0)
        assert self.alive(job) == {}

    def scatter_small_jobs(self):
        """A movable job of 4 nodes in each rack: 56 nodes are idle, but no rack has more than 14."""
        jobs = []
        for rack in RACKS:
            others = RACKS.replace(rack, "")
            for other in others:
                self.post(f"racks/{other}/hold/", {"reason": "steering a job"})
            jobs.append(job_when(self.client, self.submit(nodes=4, movable=True), "running"))
            for other in others:
                self.post(f"racks/{other}/release/", {"reason": "steered"})
        assert self.open_racks() == []
        return jobs

    def the_fleet_page_shows_the_waste(self):
        for rack in self.get("racks/?slice=16")["results"]:
            assert rack["usable_ratio"] == pytest.approx(16 / 72, abs=0.001)
            assert rack["fragmentation"] == pytest.approx(56 / 72, abs=0.001)

        page = Visitor(self.console.url).log_in(*self.login)

        assert len(re.findall(r"\b22(\.2)?%", page)) >= len(RACKS)
        assert len(re.findall(r"\b(78|77\.8)%", page)) >= len(RACKS)
        assert "plotly.min.js" in page

    def an_admin_previews_and_applies_a_plan(self, jobs):
        plan = self.post("defrag-plans/", {"slice_nodes": 16})

        assert plan["state"] == "proposed"
        assert plan["moves"]
        assert self.moved(jobs) == 0

        self.post(f"defrag-plans/{plan['id']}/apply/", {})

        eventually(lambda: self.get(f"defrag-plans/{plan['id']}/")["state"] == "done")
        assert self.moved(jobs) == len(plan["moves"])
        assert self.open_racks()
        for job in jobs:
            self.client.cancel(job["id"])
        eventually(lambda: len(self.open_racks()) == len(RACKS))

    def a_waiting_job_gets_a_rack_opened_for_it(self, small_jobs):
        job = job_when(self.client, self.submit(nodes=16), "running")

        assert len({seat["rack"] for seat in seats(job)}) == 1
        eventually(lambda: all(self.client.job(small["id"])["state"] == "running" for small in small_jobs))
        assert self.moved(small_jobs) == 1

    def get(self, route):
        return self.client.request("GET", route)

    def post(self, route, body):
        return self.client.request("POST", route, body)

    def submit(self, run=TRAIN, **fields):
        return self.client.submit(run=run, workdir=str(self.console.folder), **fields)

    def open_racks(self):
        return [rack["name"] for rack in self.get("racks/?slice=16")["results"] if rack["gpus"]["placeable"]]

    def moved(self, jobs):
        return sum(seats(self.client.job(job["id"])) != seats(job) for job in jobs)

    def starts(self, job):
        """A (rank, pid) for each time that the job's command has begun."""
        register = self.console.folder / f"job-{job['id']}"
        lines = register.read_text().splitlines() if register.exists() else []
        return [tuple(map(int, line.split())) for line in lines]

    def alive(self, job):
        """The pid of each rank that is running now."""
        pids = {}
        for rank, pid in self.starts(job):
            with suppress(psutil.NoSuchProcess):
                if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    assert rank not in pids, f"rank {rank} runs twice"
                    pids[rank] = pid
        return pids


def seats(job):
    return sorted(job["placement"], key=lambda seat: seat["rank"])
