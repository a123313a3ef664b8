from __future__ import annotations

from datetime import timedelta
from functools import cached_property
from html import unescape
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from apps.audit.models import Event
from apps.words import count

JOB_EVENTS = ["submitted", "started", "stopping", "recovered", "requeued", "succeeded", "failed", "cancelled"]
EVENTS = [*(f"job.{action}" for action in JOB_EVENTS), "job.idle", "incident.opened", "incident.ended"]
"""The audit log's kinds and actions."""
TEST_EVENT = "webhook.test"


def usual_events() -> list[str]:
    return ["job.recovered", "job.requeued", "job.failed", "job.idle", "incident.opened", "incident.ended"]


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


class WebhookState(models.TextChoices):
    OFF = "off"
    UNTRIED = "untried"
    WORKING = "working"
    FAILING = "failing"


class DeliveryState(models.TextChoices):
    WAITING = "waiting"
    DELIVERED = "delivered"
    UNDELIVERED = "undelivered"
    DISMISSED = "dismissed"


UNDELIVERED = ~Q(problem="") & Q(is_dismissed=False, event_id__isnull=False)


class WebhookQuerySet(models.QuerySet["Webhook"]):
    def failing(self) -> WebhookQuerySet:
        """Keep the active webhooks whose latest try failed, or that have undelivered events."""
        has_undelivered = Exists(Delivery.objects.undelivered().filter(webhook=OuterRef("id")))
        return self.filter(~Q(problem="") | has_undelivered, is_active=True)


class Webhook(models.Model):
    """An address that is sent events. Its URL is a secret, so logs and audit events go by its name."""

    audit_secrets = ["url"]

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

    objects = WebhookQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def waiting(self) -> int:
        return self.deliveries.waiting().count()

    @cached_property
    def undelivered(self) -> int:
        return self.deliveries.undelivered().count()

    @property
    def state(self) -> WebhookState:
        if not self.is_active:
            return WebhookState.OFF
        if self.problem or self.undelivered:
            return WebhookState.FAILING
        has_worked = self.deliveries.filter(problem="").exclude(ended_at=None).exists()
        return WebhookState.WORKING if has_worked else WebhookState.UNTRIED

    @property
    def trouble(self) -> str:
        """Return what is wrong in one line, or an empty string."""
        parts = [self.problem] if self.problem else []
        if self.problem and self.waiting:
            parts.append(f"{count(self.waiting, 'event')} waiting")
        if self.undelivered:
            parts.append(f"{count(self.undelivered, 'event')} undelivered")
        return "; ".join(parts)


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def waiting(self) -> DeliveryQuerySet:
        return self.filter(ended_at=None)

    def undelivered(self) -> DeliveryQuerySet:
        """Keep the events that were given up, and that nobody has sent again or dismissed."""
        return self.filter(UNDELIVERED)


class Delivery(models.Model):
    GIVE_UP_AFTER = timedelta(days=1)

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    event_id = models.BigIntegerField(null=True, help_text="Null for a test.")
    body = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now, help_text="When it was last queued.")
    ended_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True, help_text="Why it was given up, if it was.")
    is_dismissed = models.BooleanField(default=False)

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "deliveries"
        constraints = [
            models.UniqueConstraint(fields=["webhook", "event_id"], name="one_delivery_for_each_event")
        ]
        indexes = [
            models.Index(fields=["webhook"], condition=Q(ended_at=None), name="waiting_deliveries"),
            models.Index(fields=["webhook"], condition=UNDELIVERED, name="undelivered_deliveries"),
        ]

    def __str__(self) -> str:
        return f"event {self.event_id} to {self.webhook}" if self.event_id else f"a test of {self.webhook}"

    @property
    def state(self) -> DeliveryState:
        if self.ended_at is None:
            return DeliveryState.WAITING
        if self.problem:
            return DeliveryState.DISMISSED if self.is_dismissed else DeliveryState.UNDELIVERED
        return DeliveryState.DELIVERED

    @property
    def summary(self) -> str:
        """Return the message as Slack would show it, without its link."""
        return unescape(str(self.body["text"]).rpartition("\n")[0])
