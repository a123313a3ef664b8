"""Garbage is collected between requests and tasks, and not in the middle of one.

A large fleet's state is a few hundred thousand objects in cycles. Python's own schedule would scan them
again and again while they are being built.
"""

import gc

from celery.signals import task_postrun
from django.core.signals import request_finished

WORTH_COLLECTING = 30_000
CANNOT_WAIT = 2_000_000


def tune() -> None:
    """Call once the program is loaded."""
    gc.freeze()
    gc.set_threshold(CANNOT_WAIT)
    request_finished.connect(_collect)
    task_postrun.connect(_collect)


def _collect(**_: object) -> None:
    if gc.get_count()[0] > WORTH_COLLECTING:
        gc.collect()
