"""Records what an incident costs each job that was on its hardware, as it happens."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Min, Q

from apps.audit.models import Event
from apps.health.models import Downtime, Incident
from apps.jobs.models import Attempt

LAUNCHES = ("started", "replaced")
CALLED_OFF = "stop_refused"
RECOVERY_STEPS = ("recovered", "requeued")
FOLLOWED = ("stopping", "stuck", *RECOVERY_STEPS, *LAUNCHES, CALLED_OFF)


def begin(incident: Incident, fault_at: datetime, job_ids: list[int], retried: list[Attempt]) -> None:
    """Start following the jobs on the incident's hardware, and those that a retry has taken off it."""
    if not (job_ids or retried):
        return
    left = {attempt.job_id: attempt for attempt in retried if attempt.job_id not in job_ids}
    running = {attempt.job_id: attempt for attempt in Attempt.objects.filter(job__in=job_ids, ended_at=None)}
    for job_id in sorted({*job_ids, *left}):
        downtime = Downtime(incident=incident, job_id=job_id, hit_at=fault_at, stopped=True)
        if attempt := left.get(job_id) or running.get(job_id):
            # A rank usually dies before its alert comes. No job is down before it has started.
            errors = attempt.launches.filter(exit_code__gt=0, signalled=False)
            errors = errors if job_id in left else errors.filter(released=False)
            died_at = errors.aggregate(first=Min("gone_at"))["first"] or fault_at
            downtime.hit_at, downtime.stopped = (
                max(attempt.started_at, min(fault_at, died_at)),
                bool(attempt.cause),
            )
        if attempt and job_id in left:
            later = Attempt.objects.filter(job=job_id, number=attempt.number + 1)
            downtime.resumed_at = later.values_list("started_at", flat=True).first()
            downtime.recovery = "a retry took it off that hardware, and was given back"
        downtime.save()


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
        elif event.action == CALLED_OFF:  # It runs where it was, so no step of ours was taken.
            downtime.resumed_at, downtime.recovery = event.at, event.why
        elif event.action in RECOVERY_STEPS:
            downtime.recovery = "; ".join(filter(None, [downtime.recovery, event.why]))
