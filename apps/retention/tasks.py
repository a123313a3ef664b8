from celery import shared_task
from django.conf import settings
from django.utils import timezone

from apps.control.decider import changes
from apps.retention.logs import prune_logs
from apps.retention.rows import prune_expired, prune_history, prune_jobs, prune_observed_jobs


@shared_task(name="prune")
def prune() -> None:
    now = timezone.now()
    prune_expired(now)
    changes.prune()
    if settings.KEEP_HISTORY:
        prune_history(now - settings.KEEP_HISTORY)
    if settings.KEEP_JOBS:
        prune_jobs(now - settings.KEEP_JOBS)
    if settings.KEEP_OBSERVED_JOBS:
        prune_observed_jobs(now - settings.KEEP_OBSERVED_JOBS)
    if settings.KEEP_LOGS:
        prune_logs(now - settings.KEEP_LOGS)
