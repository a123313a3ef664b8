"""Reads, submits and failures in each shape of queue, through gunicorn, Redis, three workers and beat."""

import re
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile
from os import environ
from pathlib import Path
from random import Random
from statistics import median

import psutil
import psycopg
from django.db import transaction

from apps.jobs.models import Job, Launch, LaunchState
from apps.jobs.selectors import placements
from apps.loops.wakeups import LoopName, wake
from benchmarks import workload
from benchmarks.production import shapes
from benchmarks.stack import PASSWORD, ask, loops, p95, web
from tests.harness import Visitor
from tests.servers import eventually

READS = 60
SUBMITS, SUBMITS_A_SECOND = 400, 20
FAILURES = 40
# A notification is delivered when its transaction commits, and not before.
TELL_OF_COMMITS = """
CREATE FUNCTION pg_temp.tell() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN PERFORM pg_notify('commits', NEW.action || ' ' || NEW.subject); RETURN NULL; END $$;
CREATE TRIGGER tell AFTER INSERT ON audit_event FOR EACH ROW
    WHEN (NEW.action IN ('started', 'recovered')) EXECUTE FUNCTION pg_temp.tell();
LISTEN commits;
"""


def measure() -> None:
    for shape in [shapes.none_waiting, *shapes.WAITING_SHAPES]:
        large = shapes.large_jobs()
        shape(workload.WAITING)
        with _live() as (url, token, committed):
            print(f"{shape.__name__}, with {workload.describe()}:")
            _report_reads(url, token)
            _report("Submit to placed", _placings_s(url, token, committed))
            _report("Failure to spare", list(_recoveries_s(url, token, large[:FAILURES], committed)))
            _report_memory(url)
    _measure_during_a_burst()


def _measure_during_a_burst() -> None:
    large = shapes.large_jobs()
    with _live() as (url, token, committed):
        with transaction.atomic():
            shapes.one_gpu_burst(workload.WAITING)
            wake(LoopName.SCHEDULE)
        print("one_gpu_burst:")
        while_starting = takewhile(lambda _: Job.objects.queued().exists(), large)
        _report("Failure to spare", list(_recoveries_s(url, token, while_starting, committed)))
        eventually(_have_all_launched, timeout_s=600, every_s=1)
        _report_reads(url, token)
        _report_memory(url)


@contextmanager
def _live() -> Iterator[tuple[str, str, dict[str, float]]]:
    """Serve the console once its jobs run. Yields its URL, a token, and when each decision was committed."""
    token = workload.token("admin")
    workload.decide_until_at_rest()
    with web() as url, loops():
        eventually(_have_all_launched, timeout_s=600, every_s=1)
        workload.analyze()
        with _commit_times() as committed:
            yield url, token, committed


def _have_all_launched() -> bool:
    return not Launch.objects.filter(state=LaunchState.PENDING).exists()


def _report_reads(url: str, token: str) -> None:
    """Time each kind of read, with a change before every request so that no answer can be reused."""
    random, visitor = Random(1), Visitor(url)
    visitor.log_in("admin", PASSWORD)
    ids = list((Job.objects.queued() or Job.objects.all()).values_list("id", flat=True))
    reads = {
        "The job list": lambda: ask(url, "jobs/", token),
        "The jobs page": lambda: visitor.get("/jobs/"),
        "A job": lambda: ask(url, f"jobs/{random.choice(ids)}/", token),
        "A dry run": lambda: ask(url, "jobs/?dry_run=true", token, {"nodes": random.choice([1, 4, 16, 64])}),
    }
    for name, read in reads.items():
        taken_s = []
        for _ in range(READS):
            workload.change_one_job()
            began = time.perf_counter()
            read()
            taken_s.append(time.perf_counter() - began)
        _report(name, taken_s)


def _recoveries_s(url: str, token: str, jobs: Iterable[Job], committed: dict[str, float]) -> Iterator[float]:
    random = Random(1)
    for job in jobs:
        node = placements([job])[job.id][0]["node"]
        time.sleep(random.uniform(0, 0.5))
        began = time.perf_counter()
        ask(url, f"nodes/{node}/fail/", token, {})
        yield eventually(lambda job=job: committed.get(f"recovered {job.id}")) - began


def _placings_s(url: str, token: str, committed: dict[str, float]) -> list[float]:
    """Time each submit until it is placed, from when it was due, so slow answers cannot ease the load."""
    start = time.perf_counter()

    def submit(number: int) -> tuple[int, float]:
        due = start + number / SUBMITS_A_SECOND
        time.sleep(max(0, due - time.perf_counter()))
        return ask(url, "jobs/", token, {"nodes": 1 + number % 4, "time_limit_s": 1800})["id"], due

    with ThreadPoolExecutor(8) as pool:
        sent = list(pool.map(submit, range(SUBMITS)))
    return [eventually(lambda job=job: committed.get(f"started {job}")) - due for job, due in sent]


def _report(name: str, taken_s: list[float]) -> None:
    print(f"  {name}, over {len(taken_s)}: median {median(taken_s):.2f} s, p95 {p95(taken_s):.2f} s")


def _report_memory(url: str) -> None:
    visitor = Visitor(url)
    visitor.log_in("admin", PASSWORD)
    for path in ["/", "/jobs/", "/reports/", "/planning/", "/potential/", "/metrics"] * 4:
        visitor.get(path)
    ours = [child for child in psutil.Process().children(recursive=True) if "-m" in child.cmdline()]
    peaks_kb = [
        re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{each.pid}/status").read_text())[1] for each in ours
    ]
    print(f"  Peak memory, largest of {len(ours)} processes: {max(map(int, peaks_kb)) * 1024 / 1e6:.0f} MB")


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
