"""A worker or beat touches a file while it works, so that a health check need not start Python."""

from pathlib import Path

from celery import signals
from django.conf import settings


def connect() -> None:
    if settings.ALIVE_FILE:
        signals.task_success.connect(_touch)
        signals.beat_init.connect(_follow_beat)


def _follow_beat(**_: object) -> None:
    """Touch the file whenever beat sends a task. A worker's sending would not show that it finishes any."""
    signals.after_task_publish.connect(_touch)


def _touch(**_: object) -> None:
    Path(settings.ALIVE_FILE).touch()
