"""Records what an incident costs each job that was on its hardware, as it happens."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Max, Q

from apps.audit.models import Event
from apps.health.models import Downtime, Incident
from apps.jobs.models import Job, JobState

LAUNCHES = ("started", "replaced")
RECOVERY_STEPS = ("recovered", "requeued")
FOLLOWED = ("stopping", "stuck", *RECOVERY_STEPS, *LAUNCHES)


def begin(incident: Incident, fault_at: datetime) -> None:
    """Start following the incident's jobs. A job is not down before its attempt has started."""
    jobs = Job.objects.filter(id__in=incident.jobs).annotate(started_at=Max("attempts__started_at"))
    Downtime.objects.bulk_create(
        Downtime(
            incident=incident,
            job_id=job_id,
            hit_at=max(fault_at, started_at or fault_at),
            stopped=state == JobState.STOPPING,
        )
        for job_id, state, started_at in jobs.values_list("id", "state", "started_at")
    )


def follow(events: Sequence[Event]) -> None:
    """Add what was just decided to each downtime. A stop after the hardware was back is none of its doing."""
    events = [event for event in events if event.kind == "job" and event.action in FOLLOWED]
    ongoing = Downtime.objects.filter(Q(stopped=True) | Q(incident__ended_at=None), resumed_at=None)
    for downtime in ongoing.filter(job__in={event.subject for event in events}):
        for event in events:
            if event.subject == str(downtime.job_id):
                add_step(downtime, event)
        downtime.save()


def add_step(downtime: Downtime, event: Event) -> None:
    if downtime.resumed_at is None and event.action in FOLLOWED:
        downtime.stopped = True
        downtime.steps.append((event.at.isoformat(), event.action, event.why))
        if event.action in LAUNCHES:
            downtime.resumed_at = event.at
        elif event.action in RECOVERY_STEPS:
            downtime.recovery = "; ".join(filter(None, [downtime.recovery, event.why]))
