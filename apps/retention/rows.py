"""Which rows have outlived their use. docs/deployment.md has the same rules in words."""

from datetime import datetime
from typing import Any

from django.contrib.sessions.models import Session
from django.db.models import CharField, Exists, F, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Cast

from apps.accounts.models import FailedSignIn
from apps.activity.models import JobActivity
from apps.audit.models import Event
from apps.control.models import Move, Plan, PlanState
from apps.fleet.models import Hold
from apps.health.models import Alarm, Brake, Outcome, Signal, Source
from apps.health.selectors import from_monitoring
from apps.jobs.models import Attempt, Claim, Job, Launch, SubmitKey
from apps.reports.models import Cursor
from apps.retention import batches, needed
from apps.webhooks.models import Delivery, Webhook

FEW = 50
"""The size of a batch of things that each take many rows with them."""


def prune_expired(now: datetime) -> None:
    batches.delete(Session.objects.filter(expire_date__lt=now))
    batches.delete(FailedSignIn.objects.filter(until__lt=now))


def prune_history(before: datetime) -> None:
    batches.delete(_events(before))
    _prune_signals(before)
    # Until its webhook has settled past the event, a delivery is what stops a second one.
    is_settled = Q(event_id=None) | Q(event_id__lte=F("webhook__settled_event_id"))
    batches.delete(Delivery.objects.filter(is_settled, ended_at__lt=before))
    batches.delete(Hold.objects.filter(Q(released_at__lt=before) | Q(ends_at__lt=before)))
    batches.delete(Plan.objects.filter(ended_at__lt=before, started_at=None), size=FEW)
    batches.delete(JobActivity.objects.filter(job__finished_at__lt=before))
    batches.delete(SubmitKey.objects.filter(job__finished_at__lt=before))


def prune_jobs(before: datetime) -> None:
    batches.delete(Plan.objects.filter(ended_at__lt=before), size=FEW)
    batches.delete(_unneeded(Job.objects.scheduled().filter(finished_at__lt=before)), size=FEW)


def prune_observed_jobs(before: datetime) -> None:
    batches.delete(_unneeded(Job.objects.observed().filter(finished_at__lt=before)))


def _unneeded(jobs: QuerySet[Job]) -> QuerySet[Job]:
    jobs = jobs.exclude(id__in=needed.jobs().values("id"))
    for model, field in [(Claim, "job"), (Move, "job"), (Plan, "for_job")]:
        jobs = jobs.exclude(Exists(model._default_manager.filter(**{field: OuterRef("id")})))
    # New launch ids follow the newest, should the clock go back.
    newest = Launch.objects.order_by("-id").values_list("attempt__job", flat=True)[:1]
    jobs = jobs.exclude(id__in=list(newest))
    if cursor := Cursor.objects.first():
        uncounted = Q(id__gt=cursor.last_attempt_id) | Q(id__in=cursor.running_attempts)
        jobs = jobs.exclude(id__in=Attempt.objects.filter(uncounted).values("job"))
    return jobs


def _events(before: datetime) -> QuerySet[Event]:
    events = Event.objects.filter(at__lt=before)
    # Times have no index. Ids rise with them, so this spares each batch a walk through the recent ones.
    if first_recent := Event.objects.filter(at__gte=before).order_by("id").first():
        events = events.filter(id__lt=first_recent.id)
    settled = Webhook.objects.filter(is_active=True).aggregate(by_all=Min("settled_event_id"))["by_all"]
    if settled is not None:
        events = events.filter(id__lte=settled)
    subjects: dict[str, QuerySet[Any]] = {
        "job": needed.jobs(),
        "incident": needed.open_incidents(),
        "plan": Plan.objects.filter(state=PlanState.RUNNING),
    }
    for kind, rows in subjects.items():
        events = events.exclude(kind=kind, subject__in=rows.values(text=Cast("id", CharField())))
    return events


def _prune_signals(before: datetime) -> None:
    old = Signal.objects.filter(received_at__lt=before).exclude(outcome=Outcome.WAITING)
    old = old.exclude(incident__in=needed.open_incidents())
    if from_monitoring().filter(received_at__lt=before).exists():
        Brake.objects.update_or_create(id=1, defaults={"has_old_signals": True})
    # An alarm that was never resolved may be sent again, and must then be known for a repeat.
    cannot_matter = (
        Q(source__in=[Source.BACKEND, Source.OPERATOR])
        | Q(source=Source.EVENT, alarm=Alarm.RECORD)
        | Q(node=None)
        | Q(node__repaired_at__gt=F("received_at"))
    )
    batches.delete(old.filter(cannot_matter, Q(resolved_at=None) | Q(series="")))
    # A new signal's key may count the resolved ones of its series, so those go all at once or not at all.
    resolved = old.filter(resolved_at__lt=before).exclude(series="")
    others = Signal.objects.filter(series=OuterRef("series")).exclude(
        Exists(resolved.filter(id=OuterRef("id")))
    )
    batches.delete(resolved.exclude(Exists(others)), by="series", size=FEW, lock=Brake.locked)
