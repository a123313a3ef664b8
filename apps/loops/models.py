from datetime import datetime, timedelta

from django.db import models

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

    def up_since(self, now: datetime) -> datetime:
        """Return when its current unbroken run began, or `now` if it is down."""
        is_up = self.ran_at is not None and now - self.ran_at < OUTAGE
        return self.resumed_at if is_up and self.resumed_at else now
