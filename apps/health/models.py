from __future__ import annotations

from datetime import UTC, datetime
from enum import StrEnum

from django.core.validators import MaxValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.fleet.models import Node, Rack
from apps.jobs.models import Attempt, Job

LARGEST_XID = 9999
LONGEST_NOTE = 10_000
LONGEST_URL = 2000


class XidAction(models.TextChoices):
    RECORD = "record", "record only"
    TAKE_OUT = "take_out", "take the node out at once"
    LINK_FAULT = "link_fault", "NVLink: this node is at fault"
    LINK_ERROR = "link_error", "NVLink: at fault if it is first, and nothing else explains it"
    LINK_ECHO = "link_echo", "NVLink: an echo of a fault elsewhere"
    AS_ASKED = "as_asked", "take the node out if the line asks for a reset, a reboot or a drain"


class Alarm(models.TextChoices):
    """What a signal amounts to: an Xid's action, or trouble that may yet pass."""

    RECORD = "record"
    TAKE_OUT = "take_out"
    LINK_FAULT = "link_fault"
    LINK_ERROR = "link_error"
    LINK_ECHO = "link_echo"
    FABRIC = "fabric"
    NOT_READY = "not_ready"


LINK_ALARMS = (Alarm.LINK_FAULT, Alarm.LINK_ERROR, Alarm.LINK_ECHO)
RACK_ALARMS = (*LINK_ALARMS, Alarm.FABRIC)


class Source(models.TextChoices):
    ALERTMANAGER = "alertmanager"
    EVENT = "event"
    BACKEND = "backend"
    OPERATOR = "operator"
    CONDITION = "condition"


class Outcome(models.TextChoices):
    WAITING = "waiting"
    ACTED = "acted"
    NOTED = "noted"
    CLEARED = "cleared"
    LATE = "late"
    UNKNOWN_NODE = "unknown_node"


class XidRule(models.Model):
    xid = models.PositiveSmallIntegerField(unique=True, validators=[MaxValueValidator(LARGEST_XID)])
    action = models.CharField(max_length=20, choices=XidAction)
    note = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["xid"]
        verbose_name = "Xid rule"

    def __str__(self) -> str:
        return f"Xid {self.xid}"


class Incident(models.Model):
    """One fault, from when its node or rack was taken out until it is back."""

    rack = models.ForeignKey(Rack, models.PROTECT, related_name="incidents")
    node = models.ForeignKey(
        Node, models.PROTECT, related_name="incidents", null=True, blank=True, help_text="Empty for a rack."
    )
    cause = models.TextField()
    action = models.TextField(help_text="What was done.")
    jobs = models.JSONField(default=list, help_text="The ids of the jobs that were on it.")
    opened_by = models.CharField(max_length=200)
    opened_at = models.DateTimeField(default=timezone.now)
    ended_by = models.CharField(max_length=200, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    ticket_url = models.CharField(max_length=LONGEST_URL, blank=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(fields=["node"], condition=Q(ended_at=None), name="one_node_incident"),
            models.UniqueConstraint(
                fields=["rack"], condition=Q(ended_at=None, node=None), name="one_rack_incident"
            ),
        ]

    def __str__(self) -> str:
        return f"incident {self.id}"

    @property
    def target(self) -> Node | Rack:
        return self.node or self.rack

    @property
    def out_s(self) -> float:
        """How long it was out of service, or has been so far."""
        return ((self.ended_at or timezone.now()) - self.opened_at).total_seconds()

    @property
    def fault_at(self) -> datetime:
        """When the first signal that was acted on is dated. Health may have waited a while after it."""
        first = self.evidence.filter(outcome=Outcome.ACTED).order_by("at").first()
        return min(self.opened_at, first.at) if first else self.opened_at


class Note(models.Model):
    """What an operator wrote on an incident."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="notes")
    author = models.CharField(max_length=200)
    text = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"note {self.id}"


class Verdict(models.TextChoices):
    PENDING = "pending"
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


class NodeCheck(models.Model):
    """One run of the policy's `node_check` on a repaired node."""

    node = models.ForeignKey(Node, models.PROTECT, related_name="checks")
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="checks", null=True, blank=True)
    job = models.OneToOneField(Job, models.SET_NULL, related_name="node_check", null=True, blank=True)
    asked_by = models.CharField(max_length=200)
    asked_at = models.DateTimeField(default=timezone.now)
    after_signal = models.BigIntegerField(help_text="The last signal before it. Later ones count against it.")
    verdict = models.CharField(max_length=10, choices=Verdict, default=Verdict.PENDING)
    why = models.TextField(blank=True)
    log = models.TextField(blank=True, help_text="The end of its output, which outlives its job.")
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["node"], condition=Q(verdict="pending"), name="one_check_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return f"check of {self.node}"


class Fate(StrEnum):
    DOWN = "down"
    RESUMED = "resumed"
    NOT_STOPPED = "not_stopped"
    """Recovery is paused, or the hardware was back first, or the job no longer needed it."""
    FAILED = "failed"
    CANCELLED = "cancelled"
    SUCCEEDED = "succeeded"


class Downtime(models.Model):
    """What an incident cost one job that was on its hardware."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="downtime")
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    hit_at = models.DateTimeField(help_text="The first sign of the fault, or the attempt's start if later.")
    stopped = models.BooleanField(default=False, help_text="The incident kept it from running.")
    resumed_at = models.DateTimeField(null=True, blank=True)
    recovery = models.TextField(blank=True, help_text="The steps that recovery chose for it.")
    steps = models.JSONField(default=list, help_text="The time, action and reason of each thing done to it.")

    class Meta:
        ordering = ["job_id"]
        constraints = [models.UniqueConstraint(fields=["incident", "job"], name="one_downtime_for_each_job")]

    def __str__(self) -> str:
        return f"downtime of job {self.job_id}"

    @property
    def fate(self) -> Fate:
        if self.resumed_at:
            return Fate.RESUMED
        ended_at, back_at = self.job.finished_at, self.incident.ended_at
        if ended_at and (self.stopped or back_at is None or ended_at <= back_at):
            return Fate(self.job.state)
        return Fate.DOWN if self.stopped else Fate.NOT_STOPPED

    @property
    def since(self) -> datetime | None:
        return None if self.fate is Fate.NOT_STOPPED else self.hit_at

    @property
    def until(self) -> datetime | None:
        """When its ranks were launched again, or it ended."""
        return self.since and (self.resumed_at or self.job.finished_at)

    @property
    def down_s(self) -> float | None:
        """How long it was down, or has been so far. None if it never stopped, or never came back."""
        is_measured = self.fate in (Fate.DOWN, Fate.RESUMED)
        return ((self.resumed_at or timezone.now()) - self.hit_at).total_seconds() if is_measured else None


class ObservedFate(StrEnum):
    """What the cluster has shown of an observed job since a fault. None of it is our doing."""

    STILL_THERE = "still_there"
    NOT_STOPPED = "not_stopped"
    """It outlasted the incident on that hardware."""
    LEFT = "left"
    """The rest of it went on, without that hardware."""
    QUEUED = "queued"
    RESTARTED = "restarted"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    ENDED = "ended"
    FORGOTTEN = "forgotten"


class ObservedHit(models.Model):
    """An observed job that was on an incident's hardware. Its names are text, so they outlive the job."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="observed_jobs")
    attempt = models.ForeignKey(Attempt, models.SET_NULL, related_name="+", null=True, blank=True)
    external_name = models.TextField()
    team = models.TextField(blank=True)
    owner = models.TextField(blank=True)
    nodes = models.JSONField(help_text="The names of the incident's nodes that it was on.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.external_name

    @property
    def left_at(self) -> datetime | None:
        """When it was no longer on that hardware, unless that was after the incident."""
        if not (attempt := self.attempt):
            return None
        left_s = [attempt.left_nodes.get(name) for name in self.nodes]
        at = datetime.fromtimestamp(max(left_s), UTC) if all(left_s) else attempt.ended_at
        back_at = self.incident.ended_at
        return None if at and back_at and at > back_at else at

    @property
    def fate(self) -> ObservedFate:
        if not (attempt := self.attempt):
            return ObservedFate.FORGOTTEN
        back_at, job = self.incident.ended_at, attempt.job
        if not self.left_at:
            return ObservedFate.NOT_STOPPED if back_at else ObservedFate.STILL_THERE
        if not attempt.ended_at or (back_at and attempt.ended_at > back_at):
            return ObservedFate.LEFT
        return ObservedFate.RESTARTED if job.attempt > attempt.number else ObservedFate(job.state)


class Signal(models.Model):
    """One piece of news about a node, stored once however often it is sent."""

    key = models.CharField(max_length=64, unique=True, help_text="The same for every repeat of it.")
    series = models.CharField(max_length=64, db_index=True, help_text="The same each time the alarm returns.")
    source = models.CharField(max_length=20, choices=Source)
    host = models.CharField(max_length=300, blank=True, help_text="The name as it was sent.")
    node = models.ForeignKey(Node, models.PROTECT, related_name="signals", null=True, blank=True)
    kind = models.CharField(max_length=100)
    xid = models.PositiveSmallIntegerField(null=True, blank=True)
    detail = models.TextField(blank=True)
    alarm = models.CharField(max_length=20, choices=Alarm)
    in_window = models.BooleanField(default=False, help_text="It came during maintenance.")
    outcome = models.CharField(max_length=20, choices=Outcome, db_index=True)
    incident = models.ForeignKey(Incident, models.PROTECT, related_name="evidence", null=True, blank=True)
    at = models.DateTimeField(default=timezone.now)
    received_at = models.DateTimeField(default=timezone.now, db_index=True)
    resolved_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.kind.replace("_", " ") if self.xid is None else f"Xid {self.xid}"


class Brake(models.Model):
    """The one row that says whether health may act by itself."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    engaged_at = models.DateTimeField(null=True, blank=True)
    reason = models.TextField(blank=True)
    reset_after = models.BigIntegerField(default=0, help_text="The last signal before the last reset.")
    has_old_signals = models.BooleanField(default=False, help_text="Some may have been pruned since.")

    class Meta:
        verbose_name_plural = "brake"
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_brake")]

    def __str__(self) -> str:
        return "brake"

    @property
    def engaged(self) -> bool:
        return self.engaged_at is not None

    @classmethod
    def current(cls) -> Brake:
        return cls.objects.first() or cls()

    @classmethod
    def locked(cls) -> Brake:
        """Lock and return the row, so that signals are judged one batch at a time."""
        return cls.objects.select_for_update().get_or_create(id=1)[0]
