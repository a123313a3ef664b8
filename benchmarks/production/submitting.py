"""Authenticated submits a second, against a bare insert on the same servers. No worker runs meanwhile."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks import workload
from benchmarks.stack import ask, web

CALLERS = 4
REQUESTS = 600
ROUNDS = 3
ROW = {"actor": "a", "action": "b", "kind": "c", "subject": "d"}
JOB = {"name": "train", "nodes": 4, "time_limit_s": 3600, "env": {"SEED": "1"}}


def measure() -> None:
    workload.empty_fleet()
    token = workload.token("submitter")
    with web() as ours, web("benchmarks.production.bare") as bare:
        rounds = [
            (_rate(ours, "jobs/", JOB, token), _rate(bare, "rows/", ROW, "")) for _ in range(ROUNDS + 1)
        ]
    submits, inserts = map(median, zip(*rounds[1:], strict=True))  # The first round warms them up.
    print(f"Submits a second: {submits:.0f}; bare inserts: {inserts:.0f}; ratio: {submits / inserts:.2f}")


def _rate(url: str, route: str, body: dict, token: str) -> float:
    began = time.perf_counter()
    with ThreadPoolExecutor(CALLERS) as pool:
        list(pool.map(lambda _: ask(url, route, token, body), range(REQUESTS)))
    return REQUESTS / (time.perf_counter() - began)
