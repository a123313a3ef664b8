"""Garbage is collected between requests and tasks, and not in the middle of one.

A large fleet's state is a few hundred thousand objects in cycles. Python's own schedule would scan them
again and again while they are being built.
"""

import gc

from celery.signals import task_postrun
from django.core.signals import request_finished

COLLECT_WHEN_IDLE_OBJECTS = 30_000
COLLECT_AT_ONCE_OBJECTS = 2_000_000


def tune() -> None:
    """Put off garbage collection to the ends of requests and tasks. Call it once the program is loaded."""
    gc.freeze()
    gc.set_threshold(COLLECT_AT_ONCE_OBJECTS)
    request_finished.connect(_collect)
    task_postrun.connect(_collect)


def _collect(**_: object) -> None:
    if gc.get_count()[0] > COLLECT_WHEN_IDLE_OBJECTS:
        gc.collect()
