"""From a request to its commit, through gunicorn, Redis, three workers and beat; and memory."""

import re
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from os import environ
from pathlib import Path
from random import Random
from statistics import median

import psutil
import psycopg

from apps.jobs.models import Job, JobState
from apps.jobs.selectors import placements
from benchmarks import workload
from benchmarks.stack import PASSWORD, p95, post, running, web
from rackconsole.celery import QUEUES
from tests.harness import Visitor
from tests.servers import eventually

LARGE_JOBS = 200
SUBMITS, SUBMITS_A_SECOND = 400, 20
FAILURES = 60
# A notification is delivered when its transaction commits, and not before.
TELL_OF_COMMITS = """
CREATE FUNCTION pg_temp.tell() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN PERFORM pg_notify('commits', NEW.action || ' ' || NEW.subject); RETURN NULL; END $$;
CREATE TRIGGER tell AFTER INSERT ON audit_event FOR EACH ROW
    WHEN (NEW.action IN ('started', 'recovered')) EXECUTE FUNCTION pg_temp.tell();
LISTEN commits;
"""


def measure() -> None:
    workload.empty_fleet()
    large = Job.objects.bulk_create(Job(nodes=16, slice_nodes=16, gpus=64) for _ in range(LARGE_JOBS))
    token = workload.token("admin")
    with ExitStack() as stack:
        url = stack.enter_context(web())
        for role in [*(f"worker --pool solo --queues {queue}" for queue in QUEUES), "beat"]:
            stack.enter_context(running("celery", "--app", "rackconsole.worker", *role.split()))
        eventually(lambda: not Job.objects.exclude(state=JobState.RUNNING).exists(), every_s=1)
        workload.analyze()
        with _commit_times() as committed:
            _report("Failure reported to spare committed", _recoveries_s(url, token, large, committed))
            _report("Submit to placed", _placings_s(url, token, committed))
        _report_memory(url)


def _recoveries_s(url: str, token: str, jobs: list[Job], committed: dict[str, float]) -> list[float]:
    places, random, taken = placements(jobs), Random(1), []
    for job in jobs[:FAILURES]:
        time.sleep(random.uniform(0, 0.5))
        began = time.perf_counter()
        post(url, f"nodes/{places[job.id][0]['node']}/fail/", {}, token)
        taken.append(eventually(lambda job=job: committed.get(f"recovered {job.id}")) - began)
    return taken


def _placings_s(url: str, token: str, committed: dict[str, float]) -> list[float]:
    """Time each submit until it is placed, from when it was due, so slow answers cannot ease the load."""
    start = time.perf_counter()

    def submit(number: int) -> tuple[int, float]:
        due = start + number / SUBMITS_A_SECOND
        time.sleep(max(0, due - time.perf_counter()))
        return post(url, "jobs/", {"nodes": 1 + number % 4}, token)["id"], due

    with ThreadPoolExecutor(8) as pool:
        sent = list(pool.map(submit, range(SUBMITS)))
    return [eventually(lambda job=job: committed.get(f"started {job}")) - due for job, due in sent]


def _report(name: str, taken_s: list[float]) -> None:
    print(f"{name}, over {len(taken_s)}: median {median(taken_s):.2f} s, p95 {p95(taken_s):.2f} s")


def _report_memory(url: str) -> None:
    workload.queue_mixed_jobs(workload.WAITING, Random(1))
    visitor = Visitor(url)
    visitor.log_in("admin", PASSWORD)
    for path in ["/", "/jobs/", "/reports/", "/planning/", "/potential/", "/metrics"] * 10:
        visitor.get(path)
    ours = [child for child in psutil.Process().children(recursive=True) if "-m" in child.cmdline()]
    peaks_kb = [
        re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{each.pid}/status").read_text())[1] for each in ours
    ]
    print(
        f"Peak memory of the largest of {len(ours)} processes: {max(map(int, peaks_kb)) * 1024 / 1e6:.0f} MB"
    )


@contextmanager
def _commit_times() -> Iterator[dict[str, float]]:
    committed, over = {}, threading.Event()

    def listen() -> None:
        while not over.is_set():
            for note in database.notifies(timeout=0.5):
                committed.setdefault(note.payload, time.perf_counter())

    with psycopg.connect(environ["DATABASE_URL"], autocommit=True) as database, ThreadPoolExecutor(1) as pool:
        database.execute(TELL_OF_COMMITS)
        pool.submit(listen)
        try:
            yield committed
        finally:
            over.set()
