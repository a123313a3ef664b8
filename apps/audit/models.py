from django.db import models
from django.utils import timezone


class Event(models.Model):
    """A record of who did what, and why. It stores names as text, so it outlives what they name."""

    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=200, help_text="A user, or a loop.")
    action = models.CharField(max_length=40)
    kind = models.CharField(
        max_length=20, help_text="What the subject is: a job, node, rack, plan and so on."
    )
    subject = models.CharField(max_length=200, help_text="Its id or name.")
    why = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]
        # Only this one: with more, SQLite picks the wrong one for mixed filters, and loses to a scan.
        indexes = [models.Index(fields=["subject", "kind"])]

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}: {self.action}"
