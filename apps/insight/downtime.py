"""What an incident cost each job that was on its hardware, read from the audit log."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from django.db.models import Min
from django.utils import timezone

from apps.audit.models import Event
from apps.health.models import Incident, Outcome, Signal
from apps.jobs.models import Attempt, Job, JobState

LAUNCHES = ("started", "replaced")
STEPS = ("recovered", "requeued")


class Fate(StrEnum):
    DOWN = "down"
    RESUMED = "resumed"
    NOT_STOPPED = "not_stopped"
    """Recovery is paused, or the hardware was back first, or the job no longer needed it."""
    FAILED = "failed"
    CANCELLED = "cancelled"
    SUCCEEDED = "succeeded"


@dataclass(frozen=True, slots=True)
class Downtime:
    job: Job
    fate: Fate
    since: datetime | None = None
    until: datetime | None = None
    """When its ranks were launched again, or it ended."""
    events: tuple[Event, ...] = ()
    """What was done to it meanwhile, oldest first."""

    @property
    def down_s(self) -> float | None:
        """So far, if it is still down. A job that never stopped, or never came back, has none."""
        if self.since is None or self.fate not in (Fate.DOWN, Fate.RESUMED):
            return None
        return ((self.until or timezone.now()) - self.since).total_seconds()

    @property
    def recovery(self) -> str:
        """The steps that recovery chose for it."""
        return "; ".join(event.why for event in self.events if event.action in STEPS)


def downtimes(incidents: Collection[Incident]) -> dict[int, list[Downtime]]:
    """By incident id, in a fixed number of queries. A job whose record is gone is left out."""
    job_ids = {job_id for incident in incidents for job_id in incident.jobs}
    jobs = Job.objects.select_related("owner", "team").in_bulk(job_ids)
    openings = _openings(incidents)
    faults = fault_times(incidents)
    events = _job_events(job_ids)
    starts = defaultdict(list)
    for job_id, started_at in Attempt.objects.filter(job__in=job_ids).values_list("job", "started_at"):
        starts[job_id].append(started_at)

    def downtime(incident: Incident, job: Job) -> Downtime:
        # A signal may be older than the attempt, and a job is not down before it has started.
        since = max([faults[incident.id], *(at for at in starts[job.id] if at < incident.opened_at)])
        later = [event for event in events[job.id] if event.id > openings[incident.id]]
        return _follow(job, since, later, incident.ended_at)

    return {
        incident.id: [
            downtime(incident, jobs[job_id])
            for job_id in incident.jobs
            if job_id in jobs and incident.id in openings
        ]
        for incident in incidents
    }


def fault_times(incidents: Collection[Incident]) -> dict[int, datetime]:
    """By incident id, the first signal that was acted on. Health may have waited a while after it."""
    acted_on = Signal.objects.filter(incident__in=[each.id for each in incidents], outcome=Outcome.ACTED)
    first = dict(acted_on.values("incident").annotate(first=Min("at")).values_list("incident", "first"))
    return {each.id: min(each.opened_at, first.get(each.id, each.opened_at)) for each in incidents}


def _follow(job: Job, since: datetime, events: list[Event], back_at: datetime | None) -> Downtime:
    if _ran_on(job, events, back_at):
        return Downtime(job, Fate.NOT_STOPPED)
    for index, event in enumerate(events):
        if event.action in LAUNCHES:
            return Downtime(job, Fate.RESUMED, since, event.at, tuple(events[: index + 1]))
    fate = Fate(job.state) if job.finished_at else Fate.DOWN
    return Downtime(job, fate, since, job.finished_at, tuple(events))


def _ran_on(job: Job, events: list[Event], back_at: datetime | None) -> bool:
    """A stop that began after the hardware was back is none of this incident's doing."""
    if not events:
        return job.state == JobState.RUNNING
    first = events[0]
    return first.action in ("stopping", JobState.SUCCEEDED) and back_at is not None and first.at > back_at


def _openings(incidents: Collection[Incident]) -> dict[int, int]:
    """By incident id, its place in the audit log."""
    subjects = [str(incident.id) for incident in incidents]
    opened = Event.objects.filter(kind="incident", subject__in=subjects, action="opened").order_by()
    return {int(subject): event_id for subject, event_id in opened.values_list("subject", "id")}


def _job_events(job_ids: set[int]) -> defaultdict[int, list[Event]]:
    actions = ("stopping", "stuck", *STEPS, *LAUNCHES, Fate.FAILED, Fate.CANCELLED, Fate.SUCCEEDED)
    found = Event.objects.filter(kind="job", subject__in=[str(job_id) for job_id in job_ids]).order_by()
    events = defaultdict(list)
    # Sorted here, so that the database goes by the subject's index and never walks the ids.
    for event in sorted(found.filter(action__in=actions), key=lambda event: event.id):
        events[int(event.subject)].append(event)
    return events
