from datetime import timedelta
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.audit.models import Event

JOB_EVENTS = ["submitted", "started", "stopping", "recovered", "requeued", "succeeded", "failed", "cancelled"]
EVENTS = [*(f"job.{action}" for action in JOB_EVENTS), "incident.opened", "incident.ended"]
"""The audit log's kinds and actions."""


def usual_events() -> list[str]:
    return ["job.recovered", "job.requeued", "job.failed", "incident.opened", "incident.ended"]


def newest_event_id() -> int:
    return Event.objects.values_list("id", flat=True).first() or 0


def check_events(events: object) -> None:
    if not isinstance(events, list) or not all(event in EVENTS for event in events):
        raise ValidationError(f"must be a list of some of {', '.join(EVENTS)}")


def check_port(url: str) -> None:
    try:
        _ = urlsplit(url).port
    except ValueError:
        raise ValidationError("its port must be a number up to 65535") from None


class Webhook(models.Model):
    """An address that is sent events. Its URL is a secret, so logs and audit events go by its name."""

    name = models.SlugField(unique=True)
    url = models.CharField(
        "URL",
        max_length=2000,
        # Django's own check refuses a host with no dot, which is how containers name each other.
        validators=[
            RegexValidator(r"\Ahttps?://[^\W_][\w.:-]*([/?][!-~]*)?\Z", "must be an http or https URL"),
            check_port,
        ],
    )
    events = models.JSONField(default=usual_events, validators=[check_events])
    is_active = models.BooleanField("active", default=True, help_text="It never hears of what it missed.")

    settled_event_id = models.BigIntegerField(
        default=newest_event_id, editable=False, help_text="Every event up to this one has been looked at."
    )
    failures = models.PositiveIntegerField(default=0, editable=False, help_text="In a row.")
    retry_at = models.DateTimeField(null=True, editable=False)
    problem = models.TextField(blank=True, editable=False, help_text="Why the latest try failed, if it did.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Delivery(models.Model):
    GIVE_UP_AFTER = timedelta(days=1)

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    event_id = models.BigIntegerField()
    body = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True, help_text="Why it was given up, if it was.")

    class Meta:
        verbose_name_plural = "deliveries"
        constraints = [
            models.UniqueConstraint(fields=["webhook", "event_id"], name="one_delivery_for_each_event")
        ]
        indexes = [models.Index(fields=["webhook"], condition=Q(ended_at=None), name="waiting_deliveries")]

    def __str__(self) -> str:
        return f"event {self.event_id} to {self.webhook}"
