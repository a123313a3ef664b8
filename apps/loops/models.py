from datetime import datetime, timedelta
from math import inf

from django.db import models

from apps import clock

OUTAGE = timedelta(seconds=30)
"""A loop that has not run for this long was down, and not just busy."""


class Lease(models.Model):
    """The right to do one kind of work. Each new holder raises the epoch, which fences out the last."""

    name = models.CharField(max_length=20, primary_key=True)
    epoch = models.PositiveBigIntegerField(default=0)
    expires_at = models.DateTimeField(null=True)
    holder = models.CharField(max_length=300, blank=True, help_text="The last to take it, as HOST:PID.")

    def __str__(self) -> str:
        return self.name


class Loop(models.Model):
    name = models.CharField(max_length=20, primary_key=True)
    due = models.BooleanField(default=False, help_text="Something happened that it has not looked at yet.")
    ran_at = models.DateTimeField(null=True)
    resumed_at = models.DateTimeField(null=True, help_text="When it first ran after its last outage.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def age_s(self) -> float:
        """How long ago it last ran."""
        return clock.age_s(self.ran_at.timestamp()) if self.ran_at else inf

    def up_since(self, now: datetime) -> datetime:
        """Return when its current unbroken run began, or `now` if it is down."""
        is_up = self.age_s < OUTAGE.total_seconds()
        return min(self.resumed_at, now) if is_up and self.resumed_at else now


class HostClock(models.Model):
    """How a host's wall clock stands to its monotonic one, so that any of its processes can see a step."""

    boot = models.CharField(max_length=400, primary_key=True, help_text="The host's name and boot id.")
    offset_s = models.FloatField(help_text="Wall less monotonic, by the clock that dates the running jobs.")

    def __str__(self) -> str:
        return self.boot
