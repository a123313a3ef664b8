"""Turns audit events into deliveries. An event is committed with its change, so none can be missed."""

from datetime import timedelta
from html import escape

from django.conf import settings
from django.db.models import Exists, Max, OuterRef, Q
from django.utils import timezone

from apps.audit.models import Event
from apps.health.models import Incident
from apps.jobs.models import Job
from apps.webhooks.models import Delivery, Webhook, newest_event_id

EVENTS_FOR_EACH_PASS = 1000
SETTLED_AFTER = timedelta(minutes=5)
"""No transaction lasts this long, so once an event is this old, none with a lower id can yet commit."""
PAGES = {"job": "jobs", "incident": "incidents"}

Subjects = dict[tuple[str, int], dict[str, str | None]]
"""What names each job and incident, by kind and id."""


def collect(webhook: Webhook) -> int:
    """Make a delivery for each new event that the webhook wants. Returns how many it made."""
    recent = Event.objects.filter(id__gt=webhook.settled_event_id)
    settled = recent.filter(at__lt=timezone.now() - SETTLED_AFTER).aggregate(last=Max("id"))["last"]
    wanted = Q(pk=None)
    for kind, action in (name.split(".") for name in webhook.events):
        wanted |= Q(kind=kind, action=action)
    is_new = ~Exists(webhook.deliveries.filter(event_id=OuterRef("id")))
    events = list(recent.filter(wanted, is_new).order_by("id")[:EVENTS_FOR_EACH_PASS])
    subjects = _subjects(events)
    Delivery.objects.bulk_create(
        (Delivery(webhook=webhook, event_id=event.id, body=_body(event, subjects)) for event in events),
        ignore_conflicts=True,
    )
    if settled and len(events) < EVENTS_FOR_EACH_PASS:
        Webhook.objects.filter(id=webhook.id, settled_event_id__lt=settled).update(settled_event_id=settled)
    return len(events)


def prepare_for_edit(webhook: Webhook) -> None:
    """Queue what the webhook is owed and end its wait, before an edit is saved."""
    newest = newest_event_id()
    if before := Webhook.objects.filter(id=webhook.id, is_active=True).first():
        while collect(before) == EVENTS_FOR_EACH_PASS:
            pass
    webhook.failures, webhook.retry_at = 0, None
    webhook.settled_event_id = newest


def _subjects(events: list[Event]) -> Subjects:
    ids = {kind: [event.subject for event in events if event.kind == kind] for kind in PAGES}
    found: Subjects = {}
    for job in Job.objects.filter(id__in=ids["job"]).select_related("team"):
        found["job", job.id] = {"name": job.name, "team": job.team.name if job.team else None}
        if not job.is_launched_here:
            found["job", job.id] |= {"origin": job.origin, "external_name": job.external_name}
    for incident in Incident.objects.filter(id__in=ids["incident"]).select_related("rack", "node"):
        node = incident.node.name if incident.node else None
        found["incident", incident.id] = {"rack": incident.rack.name, "node": node}
    return found


def _body(event: Event, subjects: Subjects) -> dict[str, object]:
    """Build an event's JSON. Slack shows only `text`, which is escaped so that `<!channel>` stays text."""
    subject_id = int(event.subject)
    about = subjects.get((event.kind, subject_id), {})
    url = f"{settings.CONSOLE_URL}/{PAGES[event.kind]}/{subject_id}/"
    name = about.get("name") or about.get("node") or about.get("rack")
    subject = f"{event.kind.capitalize()} {subject_id}" + (f" ({name})" if name else "")
    news = ": ".join(filter(None, [event.action, event.why]))
    if event.why.startswith(f"{event.action} by "):
        news = event.why
    return {
        "text": escape(f"{subject} {news}\n{url}", quote=False),
        "mrkdwn": False,
        "id": event.id,
        "event": f"{event.kind}.{event.action}",
        "at": event.at.isoformat(),
        "why": event.why,
        "url": url,
        event.kind: {"id": subject_id} | about,
    }
