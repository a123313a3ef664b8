from django.db import models
from django.db.models import Q
from django.utils import timezone


class ReplayState(models.TextChoices):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Replay(models.Model):
    asked_by = models.CharField(max_length=200)
    asked_at = models.DateTimeField(default=timezone.now)
    since = models.DateTimeField(help_text="Later than was asked for, if the record begins later.")
    until = models.DateTimeField()
    movable_share = models.FloatField()
    state = models.CharField(max_length=10, choices=ReplayState, default=ReplayState.RUNNING)
    progress = models.FloatField(default=0, help_text="From 0 to 1.")
    tries = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)
    findings = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["state"], condition=Q(state="running"), name="one_replay_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return f"replay {self.id}"

    @property
    def length_s(self) -> int:
        return int((self.until - self.since).total_seconds())
