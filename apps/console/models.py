from django.db import models
from django.utils import timezone


class SentForm(models.Model):
    """A form that has acted or is acting, so that a repeat of it does not. See `apps.console.once`."""

    digest = models.CharField(max_length=64, primary_key=True)
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)
    is_answered = models.BooleanField(default=False)
    led_to = models.TextField(blank=True, help_text="Empty until it is answered, and if it crashed.")

    def __str__(self) -> str:
        return self.digest
