"""Reads what really happened in a period, for each GPU type. Times are seconds from the period's start."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from django.db.models import F, Q

from apps.control.decider.loading import load
from apps.engine.capacity import is_split
from apps.engine.model import Cause, Origin, Rack
from apps.engine.others import OtherJob, as_jobs, hardware_of
from apps.fleet.models import Node, Outage
from apps.formats.history.past_jobs import PastJob
from apps.health.models import Downtime, Incident, ObservedHit
from apps.jobs.models import Attempt, Job, Launch
from apps.simulator.scenario import Ending, Fault
from apps.words import count

ATTEMPT_COLUMNS = ("id", "job_id", "started_at", "ended_at", "cause", "seen_on")
JOB_COLUMNS = (
    "origin",
    "submitted_at",
    "finished_at",
    "nodes",
    "slice_nodes",
    "gpus",
    "time_limit_s",
    "movable",
    "preemptible",
    "seen",
)
LEFT_OUT = {
    "elsewhere": "Left out {} that ran outside today's racks, or on more than one GPU type.",
    "waiting": "Left out {} that waited and never started, as no run time is known.",
}


class Stint(NamedTuple):
    """The part of an attempt that lay in the period."""

    start_s: int
    end_s: int
    ending: Ending
    is_split: bool


class RecordedJob(NamedTuple):
    past: PastJob
    gpus: int
    is_placed_by_us: bool
    stints: list[Stint]
    recoveries_s: list[int]


@dataclass(slots=True)
class Part:
    """The racks of one GPU type. No job can use two types, so each is replayed by itself."""

    racks: list[Rack] = field(default_factory=list)
    jobs: list[RecordedJob] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    absences: list[Fault] = field(default_factory=list)
    """The time before a node was installed."""


class Record:
    def __init__(self, since: datetime, until: datetime) -> None:
        self.since, self.until = since, until
        self.horizon_s = max(1, int((until - since).total_seconds()))
        racks = [rack for rack in load().state.racks if rack.nodes and not rack.is_placeholder]
        self.parts: defaultdict[str, Part] = defaultdict(Part)
        for rack in racks:
            self.parts[rack.gpu_type].racks.append(rack)
        self._nodes = {node.name: node for rack in racks for node in rack.nodes}
        self._hardware = {name: hardware_of(part.racks) for name, part in self.parts.items()}
        self._left_out: Counter[str] = Counter()
        self._read_faults()
        self._read_jobs()

    def notes(self) -> list[str]:
        return [LEFT_OUT[why].format(count(jobs, "job")) for why, jobs in self._left_out.items() if jobs]

    def _s(self, at: datetime | None) -> int:
        """Return a time's place in the period, or the nearer end. None is the end."""
        return max(0, min(self.horizon_s, int(((at or self.until) - self.since).total_seconds())))

    def _read_faults(self) -> None:
        places = {
            node.id: (part, number)
            for part in self.parts.values()
            for number, node in enumerate(node for rack in part.racks for node in rack.nodes)
        }
        lasts = Q(ended_at=None) | Q(ended_at__gt=self.since)
        for node_id, down_at, up_at in [
            *Outage.objects.filter(lasts).values_list("node", "started_at", "ended_at"),
            *Incident.objects.filter(lasts, node=None).values_list("rack__nodes", "opened_at", "ended_at"),
        ]:
            if node_id in places and self._s(down_at) < self._s(up_at):
                part, number = places[node_id]
                part.faults.append(Fault(number, self._s(down_at), self._s(up_at)))
        for node_id, at in Node.objects.filter(installed_at__gt=self.since).values_list("id", "installed_at"):
            if node_id in places and self._s(at):
                part, number = places[node_id]
                part.absences.append(Fault(number, 0, self._s(at)))

    def _read_jobs(self) -> None:
        attempts = Attempt.objects.filter(
            Q(ended_at=None) | Q(ended_at__gt=self.since), started_at__lt=self.until, job__node_check=None
        )
        launched_on = defaultdict(list)
        first_ranks = Launch.objects.filter(attempt__in=attempts, rank=0)
        for attempt_id, name in first_ranks.values_list("attempt", "node__name"):
            launched_on[attempt_id].append(name)
        recoveries_s = defaultdict(list)
        for job_id, down_at, back_at in self._recoveries():
            recoveries_s[job_id].append(max(0, self._s(back_at) - self._s(down_at)))
        rows = attempts.order_by("job_id", "number").values(
            *ATTEMPT_COLUMNS, **{name: F(f"job__{name}") for name in JOB_COLUMNS}
        )
        for job_id, group in groupby(rows.iterator(), key=lambda row: row["job_id"]):
            its = list(group)
            names = [name for row in its for name in launched_on[row["id"]] or dict(row["seen_on"])]
            types = {self._nodes[name].rack.gpu_type for name in names if name in self._nodes}
            if len(types) == 1:
                [gpu_type] = types
                self.parts[gpu_type].jobs.append(self._job(its, gpu_type, recoveries_s[job_id]))
            else:
                self._left_out["elsewhere"] += 1
        never_started = Job.objects.filter(
            Q(finished_at=None) | Q(finished_at__gte=self.since), attempt=0, submitted_at__lt=self.until
        )
        self._left_out["waiting"] = never_started.count()
        for part in self.parts.values():
            # Of those that were there at the start, the running ones take their nodes first.
            part.jobs.sort(key=lambda job: (job.past.submit_s, job.stints[0].start_s))

    def _recoveries(self) -> Iterator[tuple[int, datetime, datetime | None]]:
        """Yield each job that a fault stopped, when, and when it ran again, or None if it still waits."""
        period = (self.since, self.until)
        ours = Downtime.objects.filter(stopped=True, hit_at__range=period)
        yield from ours.exclude(resumed_at=None, job__finished_at__isnull=False).values_list(
            "job", "hit_at", "resumed_at"
        )
        hits = ObservedHit.objects.filter(incident__opened_at__range=period, attempt__ended_at__isnull=False)
        for hit in {hit.attempt: hit for hit in hits.select_related("incident", "attempt__job")}.values():
            attempt, back_at = hit.attempt, hit.incident.ended_at
            if attempt and attempt.ended_at and attempt.ended_at <= (back_at or self.until):
                later = attempt.job.attempts.filter(number=attempt.number + 1).first()
                if later or not attempt.job.finished_at:
                    down_at = min(hit.incident.fault_at, attempt.ended_at)
                    yield attempt.job_id, down_at, later.started_at if later else None

    def _job(self, rows: list[dict[str, Any]], gpu_type: str, recoveries_s: list[int]) -> RecordedJob:
        job, submit_s = rows[0], self._s(rows[0]["submitted_at"])
        is_unfinished = not job["finished_at"] or job["finished_at"] > self.until
        is_ours = job["origin"] != Origin.OBSERVED
        stints = [
            Stint(
                max(submit_s, self._s(row["started_at"])),
                max(submit_s, self._s(row["ended_at"])),
                Ending.STOPPED if row["cause"] in (Cause.MOVE, Cause.PREEMPTION) else Ending.CUT_OFF,
                self._ran_split(row, gpu_type),
            )
            for row in rows
        ]
        if not is_unfinished:
            stints[-1] = stints[-1]._replace(ending=Ending.DONE)
        ran_s = sum(stint.end_s - stint.start_s for stint in stints)
        used_s = max(0, int((self.since - job["started_at"]).total_seconds()))
        limit_s = job["time_limit_s"] and max(1, job["time_limit_s"] - used_s)
        if is_unfinished:  # Or an earlier start would finish a job whose end nobody has seen.
            ran_s = max(ran_s, min(self.horizon_s - submit_s, limit_s or self.horizon_s))
        past = PastJob(
            str(job["job_id"]),
            submit_s,
            run_s=max(1, ran_s),
            nodes=job["nodes"],
            gpus=job["gpus"],
            limit_s=limit_s,
            slice_nodes=job["slice_nodes"],
            movable=job["movable"] if is_ours else None,
            preemptible=job["preemptible"] if is_ours else None,
        )
        return RecordedJob(past, job["gpus"], is_ours, stints, recoveries_s)

    def _ran_split(self, row: dict[str, Any], gpu_type: str) -> bool:
        nodes = {name: self._nodes[name] for name, _ in row["seen_on"] if name in self._nodes}
        if not row["seen"] or len({node.rack for node in nodes.values()}) < 2:
            return False
        other = replace(OtherJob.from_data(row["seen"]), seats=tuple(map(tuple, row["seen_on"])))
        return any(map(is_split, as_jobs({0: other}, nodes, self._hardware[gpu_type], for_advice=False)))
