"""What a run leaves to be judged. It is read with plain SQL and from the ranks' own journal."""

import threading
import time
from bisect import bisect_left
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.chaos.clock import true_s
from benchmarks.chaos.site import Site

OVER_QUOTA = "over-quota"
"""The name of the team that has no quota, and of its jobs."""
LOOPS = ("triage", "recover", "defrag", "schedule", "sync")
SHARED_GPUS = """
    SELECT 'launches ' || a.id || ' and ' || b.id AS who
    FROM jobs_launch a JOIN jobs_launch b ON a.node_id = b.node_id AND a.id < b.id
    WHERE a.gone_at IS NULL AND b.gone_at IS NULL AND (a.gpu_mask & b.gpu_mask) <> 0
    UNION ALL
    SELECT 'claims on GPU ' || gpu_id FROM jobs_claim WHERE NOT is_next GROUP BY gpu_id HAVING count(*) > 1
"""
LAUNCHES = """
    SELECT l.id, a.job_id AS job, a.number AS attempt, l.rank, n.name AS node, l.cause, l.exit_code,
        l.grace_s, extract(epoch FROM a.started_at)::float AS since_s,
        extract(epoch FROM l.gone_at)::float AS gone_s
    FROM jobs_launch l JOIN jobs_attempt a ON a.id = l.attempt_id JOIN fleet_node n ON n.id = l.node_id
"""
PASSES = "SELECT name, extract(epoch FROM ran_at)::float AS ran_s FROM loops_loop"
MOVES = "SELECT job_id, attempt FROM control_move WHERE step <> 'waiting'"
JOBS = """
    SELECT id, name, state, reason, nodes, attempt, movable, time_limit_s, ran_s
    FROM jobs_job WHERE name <> %s
"""
NEVER_STARTED = "SELECT count(*) FROM jobs_job WHERE name = %s AND attempt = 0 AND state = 'cancelled'"
ALERTS = "SELECT count(*) FROM health_signal WHERE source = 'alertmanager'"


class NodeOutage(NamedTuple):
    node: str
    since_s: float
    until_s: float


class Note(NamedTuple):
    """A line that a rank wrote."""

    what: str
    at_s: float
    launch: int
    job: int
    attempt: int
    rank: int
    node: str
    gpus: list[str]


@dataclass
class Asked:
    accepted: dict[int, str] = field(default_factory=dict)
    cancelled: set[int] = field(default_factory=set)
    outages: list[NodeOutage] = field(default_factory=list)
    alerts: int = 0
    over_quota: int = 0
    crashes: list[str] = field(default_factory=list)
    """Requests that were answered with a 500."""


@dataclass
class Fault:
    kind: str
    at_s: float = field(default_factory=time.time)
    hit: list[str] = field(default_factory=list)
    """What its worker was doing, or what else it was seen to do."""
    struck_s: float | None = None
    """Only passes after this count as the loops being back."""
    back_after_s: float | None = None
    submit_s: float | None = None
    """How long a submit took while Redis was down. Infinite if it was refused."""
    node_out_s: float | None = None
    """How long a node with a broken link took to be failed, and its ranks to be told to stop."""
    is_braked: bool | None = None
    """Whether false alarms engaged the brake."""


@dataclass
class Evidence:
    asked: Asked
    faults: list[Fault]
    shared_gpus: set[str]
    jobs: dict[int, Any]
    launches: dict[int, Any]
    moves: set[tuple[int, int]]
    notes: list[Note]
    died: list[str]
    """Processes that ended though nobody killed them."""
    alerts: int
    never_started: int
    """The jobs over quota that waited until they were cancelled."""
    tracebacks: list[str]


class Watcher(threading.Thread):
    """Polls ten times a second for shared GPUs, and for the loops' return after each fault."""

    def __init__(self, site: Site) -> None:
        super().__init__(daemon=True)
        self.site = site
        self.faults: list[Fault] = []
        self.shared_gpus: set[str] = set()
        self.done = threading.Event()
        self._newest_launches: list[tuple[int, float]] = []

    def run(self) -> None:
        while not self.done.wait(0.1):
            self.shared_gpus |= {row.who for row in self.site.rows(SHARED_GPUS)}
            for (newest,) in self.site.rows("SELECT id FROM jobs_launch ORDER BY id DESC LIMIT 1"):
                self._newest_launches.append((newest, time.time()))
            ran_s = {name: true_s(at_s, time.time()) for name, at_s in self.site.rows(PASSES) if at_s}
            all_ran_s = min(ran_s.get(loop) or 0 for loop in LOOPS)
            for fault in self.unanswered():
                if fault.struck_s and all_ran_s > fault.struck_s:
                    fault.back_after_s = time.time() - fault.at_s

    def unanswered(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.back_after_s is None]

    def in_true_time(self, launch: Any) -> Any:
        """Return a launch's row with the steps of the clock taken out of its times."""
        first_seen = bisect_left(self._newest_launches, (launch.id,))
        _, near_s = self._newest_launches[min(first_seen, len(self._newest_launches) - 1)]
        gone_s = launch.gone_s and true_s(launch.gone_s, near_s)
        return launch._replace(since_s=true_s(launch.since_s, near_s), gone_s=gone_s)


def gather(site: Site, asked: Asked, watcher: Watcher, journal: Path) -> Evidence:
    notes = []
    for line in journal.read_text().splitlines():
        what, at_s, *numbers, node, gpus = line.split()
        notes.append(Note(what, float(at_s.replace(",", ".")), *map(int, numbers), node, gpus.split(",")))
    return Evidence(
        asked,
        watcher.faults,
        watcher.shared_gpus,
        jobs={job.id: job for job in site.rows(JOBS, OVER_QUOTA)},
        launches={launch.id: watcher.in_true_time(launch) for launch in site.rows(LAUNCHES)},
        moves={tuple(row) for row in site.rows(MOVES)},
        notes=sorted(notes, key=lambda note: note.at_s),
        died=[name for name, process in site.processes.items() if process.poll() is not None],
        alerts=site.rows(ALERTS)[0].count,
        never_started=site.rows(NEVER_STARTED, OVER_QUOTA)[0].count,
        tracebacks=[
            f"{log.stem}: {line[:300]}"
            for log in sorted(site.folder.glob("*.log"))
            for line in log.read_text().splitlines()
            if "Traceback" in line
        ],
    )
