"""Reads activity. None always means that we do not know, which is never the same as idle."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from django.conf import settings
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.timesince import timesince

from apps.activity.chart import Chart, Point
from apps.activity.models import FRESH_S, JobActivity, Meter, Round, Status
from apps.control.models import Policy
from apps.jobs.models import Job, JobState
from apps.words import count


@dataclass(frozen=True, slots=True)
class Summary:
    status: Status
    """Its status now, which is unknown if the job is not running or the last reading is old."""
    percent: float | None
    idle_since: datetime | None
    measured_gpu_hours: float
    idle_gpu_hours: float
    """The part of the measured GPU-hours, over the job's life, in which a GPU did nothing."""


class JobTime(NamedTuple):
    job_id: int
    measured_gpu_s: int
    idle_gpu_s: int


class Credited(NamedTuple):
    start_s: int
    end_s: int
    jobs: list[JobTime]

    @classmethod
    def of(cls, done: Round) -> "Credited":
        return cls(done.start_s, done.end_s, [JobTime(*job) for job in done.jobs])


def fresh_after_s() -> float:
    return timezone.now().timestamp() - FRESH_S


def has_a_source() -> bool:
    """Return whether this console gets readings of activity, from Prometheus or from the demo."""
    return bool(settings.PROMETHEUS_URL or settings.DEMO)


def warning() -> str:
    """Say what was wrong with the last try to read activity, or that none has ended lately."""
    if not settings.PROMETHEUS_URL:
        return ""
    problem, read_s = Meter.objects.values_list("warning", "read_s").first() or ("", 0)
    if problem or read_s > fresh_after_s():
        return problem
    return (
        f"Nothing has been read from Prometheus in the last {FRESH_S // 60} minutes. "
        "Check that beat and the slow worker have RACKCONSOLE_PROMETHEUS_URL"
    )


def latest_by_node() -> dict[int, list[float | None]]:
    """Return each GPU's activity in percent, by node id and the device's index. Unread nodes are absent."""
    nodes = Meter.objects.filter(read_s__gt=fresh_after_s()).values_list("nodes", flat=True).first() or {}
    return {int(node_id): percents for node_id, percents in nodes.items()}


def summary(job: Job) -> Summary | None:
    """Return how active the job is and has been, or None if no round has met it."""
    row: JobActivity | None = getattr(job, "activity", None)
    if row is None:
        return None
    hours = row.measured_gpu_s / 3600, row.idle_gpu_s / 3600
    if job.state != JobState.RUNNING or job.attempt != row.attempt or row.read_s <= fresh_after_s():
        return Summary(Status.UNKNOWN, None, None, *hours)
    began_s = row.spell_began_s if row.status == Status.IDLE else None
    since = datetime.fromtimestamp(began_s, UTC) if began_s else None
    return Summary(Status(row.status), row.percent, since, *hours)


def long_idle() -> QuerySet[JobActivity]:
    """Return the running jobs that have been idle for the policy's `idle_after_s`, the costliest first."""
    if not (after_s := Policy.current().idle_after_s):
        return JobActivity.objects.none()
    return JobActivity.objects.filter(
        status=Status.IDLE,
        read_s__gt=fresh_after_s(),
        spell_began_s__lte=F("read_s") - after_s,
        job__state=JobState.RUNNING,
        job__attempt=F("attempt"),
    ).order_by("-spell_gpu_s", "job_id")


def in_words(row: JobActivity) -> str:
    """Say whose the idle job is, and what its spell has cost."""
    job = row.job
    began, seen = (datetime.fromtimestamp(at_s or 0, UTC) for at_s in (row.spell_began_s, row.read_s))
    length = timesince(began, seen).replace("\N{NO-BREAK SPACE}", " ")
    owner = job.owner_name or (f"team {job.team}" if job.team else "an unknown owner")
    lost = f"{row.spell_gpu_s / 3600:,.1f} GPU-hours lost"
    return f"{count(job.gpus, 'GPU')} held by {owner} did no work for {length}: {lost}"


def history(job_id: int) -> list[Point]:
    """Return the job's activity by rank over all its attempts: at most 120 points of one width, oldest first.

    An observed job's ranks are its seats, in the order of `Job.seen["seats"]`.
    """
    packed = JobActivity.objects.filter(job=job_id).values_list("chart", flat=True).first()
    return Chart.unpack(bytes(packed)).points() if packed else []


def credited_after(end_s: int) -> list[Credited]:
    """Return the last hour's rounds that ended after `end_s`, oldest first.

    Rounds never overlap and commit in order, so a reader that remembers the last `end_s` counts each once.
    """
    return [Credited.of(done) for done in Round.objects.filter(end_s__gt=end_s).order_by("end_s")]
