"""Deletes ranks' logs some time after their job has ended."""

import logging
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from apps.backends import old_logs
from apps.backends.old_logs import OldLog
from apps.jobs import backend
from apps.jobs.models import Job, Launch
from apps.retention import batches, needed
from apps.words import count

logger = logging.getLogger(__name__)


def prune_logs(before: datetime) -> None:
    spent_s = 0.0
    for log in _unneeded(before):
        began = time.monotonic()
        try:
            log.remove()
        except OSError as error:
            logger.warning("Could not remove %s: %s", log.path, error)
            continue
        spent_s += time.monotonic() - began
        if spent_s >= batches.TURN_S:
            return


def why_gone(job: Job) -> str:
    """Say why the job's logs are gone, or nothing if it is too recent for them to have been pruned."""
    kept = settings.KEEP_LOGS
    if kept and job.finished_at and job.finished_at < timezone.now() - kept:
        return f"logs are deleted {count(kept.days, 'day')} after a job ends"
    return ""


def _unneeded(before: datetime) -> Iterator[OldLog]:
    found = _on_disk(before.timestamp())
    while batch := list(islice(found, batches.ROWS)):
        launches = Launch.objects.filter(id__in=[log.launch_id for log in batch if log.launch_id])
        job_of = dict(launches.values_list("id", "attempt__job"))
        owners = {log: job_of.get(log.launch_id) if log.launch_id else log.job_id for log in batch}
        is_kept = Q(finished_at__gte=before) | Q(id__in=needed.jobs().values("id"))
        known = {job_id for job_id in owners.values() if job_id}
        kept = set(Job.objects.filter(is_kept, id__in=known).values_list("id", flat=True))
        yield from (log for log, job_id in owners.items() if job_id not in kept)


def _on_disk(before_s: float) -> Iterator[OldLog]:
    yield from old_logs.of_local(backend.local_folder(), before_s)
    yield from old_logs.of_kubernetes(backend.pod_logs_folder(), before_s)
    if settings.BACKEND == "slurm" and settings.MANAGES:  # Otherwise the folder may be another console's.
        yield from old_logs.of_slurm(settings.SLURM_DIR, before_s)
