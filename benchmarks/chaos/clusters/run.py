"""One run: break things while jobs flow, wait for the jobs to end, and gather the evidence."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from itertools import count, islice
from math import inf
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.chaos.clusters import console
from benchmarks.chaos.clusters.checks import BACK_WITHIN_S
from benchmarks.chaos.clusters.cluster import Breakage, Cluster
from benchmarks.chaos.clusters.evidence import Evidence, Fault
from benchmarks.chaos.clusters.traffic import Traffic

WORK = ("recovery", "move", "launch")
AIM_S = 3
DRAIN_S = 240
AGREE_S = 30


class Pace(NamedTuple):
    longest_job_s: float
    away_s: tuple[float, ...]
    """How long a part may be away. One is drawn for each fault."""
    nodes_die_in_outages: bool = True
    """An API server that is killed just as a pod dies can leave the Job's count of failed pods too high."""


# Calls to a cluster time out after 5 s, the sync lease lasts 20 s, and a survey is stale after 30 s.
FULL = Pace(longest_job_s=24, away_s=(*[0.5, 1, 2, 3, 6] * 5, 12, 35))
SHORT = Pace(longest_job_s=5, away_s=(0.5,), nodes_die_in_outages=False)


def run(
    cluster: Cluster,
    folder: Path,
    faults: int,
    seed: int,
    *,
    pace: Pace = FULL,
    on_postgres: bool = False,
    tell: Callable[[str], object] = lambda line: None,
) -> Evidence:
    seen, random = Evidence(), Random(seed)
    with console.running(folder, cluster.env, on_postgres=on_postgres) as server:
        breakages = {**server.breakages, **cluster.breakages}
        with Traffic(cluster, server.client, seen, seed, pace.longest_job_s) as traffic:
            _wait(cluster.journal.notes, BACK_WITHIN_S)
            for kinds, work in islice(_deal(server.breakages, cluster.breakages, random), faults):
                away_s = random.choice(pace.away_s)
                is_outage = not cluster.breakages.keys().isdisjoint(kinds)
                traffic.bring_about(work, may_die=pace.nodes_die_in_outages or not is_outage)
                seen.faults.append(
                    fault := _strike(server, {it: breakages[it] for it in kinds}, work, away_s)
                )
                during = ", ".join(sorted(fault.during)) or "nothing"
                tell(f"{len(seen.faults)}: {fault.kind} for {away_s} s, during {during}")
                if fault.back_after_s == inf:
                    break
        _wait(lambda: not cluster.tidy(), DRAIN_S, every_s=0.5)
        _gather(cluster, server, seen)
    return seen


def _deal(
    of_console: Mapping[str, Breakage], of_cluster: Mapping[str, Breakage], random: Random
) -> Iterator[tuple[list[str], str]]:
    """Yield each fault's parts and the work to aim at. A round has each part alone, and then one pair."""
    work = (it for _ in count() for it in random.sample(WORK, len(WORK)))
    while True:
        alone = [[kind] for kind in (*of_console, *of_cluster)]
        pair = [random.choice(list(of_cluster)), "kill the console"]
        for kinds in [*random.sample(alone, len(alone)), pair]:
            yield kinds, next(work)


def _strike(server: console.Server, parts: Mapping[str, Breakage], work: str, away_s: float) -> Fault:
    """Take the parts away in a pass that has this work to do, or after `AIM_S` if none comes."""
    _wait(lambda: {work, console.SYNCING} <= server.under_way(), AIM_S, every_s=0.02)
    time.sleep(Random().uniform(0, 0.2))  # So that faults fall between any two of the pass's writes.
    during = server.under_way()
    with ExitStack() as stack:
        for breakage in parts.values():
            stack.enter_context(breakage())
        time.sleep(away_s)
    before, ended_s = server.last_survey(), time.monotonic()
    is_back = _wait(lambda: server.last_survey() != before, 2 * BACK_WITHIN_S)
    return Fault(" and ".join(parts), during, time.monotonic() - ended_s if is_back else inf)


def _gather(cluster: Cluster, server: console.Server, seen: Evidence) -> None:
    def has_caught_up() -> bool:
        return all(job["finished_at"] for job in server.client.jobs(origin="all")) and not cluster.leftovers()

    _wait(has_caught_up, AGREE_S, every_s=0.5)
    seen.records, seen.stays, seen.leftovers = cluster.records(), cluster.stays(), cluster.leftovers()
    seen.notes = cluster.journal.notes()
    jobs = list(server.client.jobs(origin="all"))
    seen.shown = [(job["external_name"], job["origin"], job["state"]) for job in jobs]
    seen.moves = {job["external_name"]: job["moves"] for job in jobs}


def _wait(condition: Callable[[], object], seconds: float, every_s: float = 0.1) -> bool:
    deadline = time.monotonic() + seconds
    while not (is_met := bool(condition())) and time.monotonic() < deadline:
        time.sleep(every_s)
    return is_met
