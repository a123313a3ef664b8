"""A worker or beat touches a file while it works, so that a health check need not start Python."""

from pathlib import Path

from celery import signals
from django.conf import settings

from apps.loops import queues


def connect() -> None:
    if settings.ALIVE_FILE:
        signals.task_success.connect(_touch)
        signals.beat_init.connect(_follow_beat)


def _follow_beat(**_: object) -> None:
    """Touch the file whenever beat wakes a loop. A worker's waking would not show that it finishes tasks."""
    queues.queued.connect(_touch)


def _touch(**_: object) -> None:
    Path(settings.ALIVE_FILE).touch()
