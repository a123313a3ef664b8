"""Flags the nodes on which different jobs keep failing with no signal, though they run well elsewhere."""

from collections import defaultdict
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, F, Max, Q
from django.utils import timezone

from apps.audit.services import record
from apps.fleet.models import Node
from apps.health.rules import ACTOR, Rules
from apps.health.selectors import LONGEST_MEMORY_DAYS
from apps.jobs.models import Attempt, Job, JobState, Launch
from apps.loops.wakeups import LoopName, wake
from apps.words import listing

RUNS_WELL_AFTER = timedelta(minutes=10)
MOST_JOBS_KEPT = 20


def run(rules: Rules) -> None:
    """Bring every node's `failing_jobs` up to date. A repair, or a job that succeeds there, clears it."""
    found = _evidence(rules)
    for node in Node.objects.filter(Q(id__in=found) | ~Q(failing_jobs=[])):
        if (jobs := found.get(node.id, [])) != node.failing_jobs:
            with transaction.atomic():
                Node.objects.filter(id=node.id).update(failing_jobs=jobs)
                record(ACTOR, "flagged" if jobs else "unflagged", "node", node, in_words(jobs))
                wake(LoopName.SCHEDULE)


def in_words(job_ids: list[int]) -> str:
    return f"jobs {listing(list(map(str, job_ids)))} failed on it, and ran well elsewhere" if job_ids else ""


def _evidence(rules: Rules) -> dict[int, list[int]]:
    since = timezone.now() - timedelta(days=min(rules.flag_days, LONGEST_MEMORY_DAYS))
    failed = Attempt.objects.filter(failed_on__isnull=False, ended_at__gte=since).order_by()
    failed = failed.exclude(failed_on__repaired_at__gt=F("ended_at"))
    often = (
        failed.values("failed_on")
        .annotate(jobs=Count("job", distinct=True))
        .filter(jobs__gte=rules.flag_failures)
    )
    if not (suspects := list(often.values_list("failed_on", flat=True))):
        return {}
    passed = Launch.objects.filter(
        node__in=suspects, exit_code=0, attempt__job__state=JobState.SUCCEEDED, gone_at__gte=since
    )
    passed_at = dict(passed.order_by().values_list("node").annotate(Max("gone_at")))
    columns = ("failed_on", "ended_at", "job", "job__owner", "job__run")
    failures = [
        row
        for row in failed.filter(failed_on__in=suspects).order_by("id").values_list(*columns, named=True)
        if row.ended_at > passed_at.get(row.failed_on, since)
    ]
    sound = _commands_that_run_well({row.job for row in failures}, since)
    # However often one owner sends one script, it counts once.
    jobs: defaultdict[int, dict[tuple[int, str], int]] = defaultdict(dict)
    for row in failures:
        if row.job__run in sound:
            jobs[row.failed_on][row.job__owner, row.job__run] = row.job
    return {
        node: sorted(ids.values())[-MOST_JOBS_KEPT:]
        for node, ids in jobs.items()
        if len(ids) >= rules.flag_failures
    }


def _commands_that_run_well(job_ids: set[int], since: datetime) -> set[str]:
    lasting = Attempt.objects.filter(ended_at=None, cause="", started_at__lt=timezone.now() - RUNS_WELL_AFTER)
    well = Q(state=JobState.SUCCEEDED, finished_at__gte=since) | Q(id__in=lasting.values("job"))
    alike = Job.objects.scheduled().filter(well, run__in=Job.objects.filter(id__in=job_ids).values("run"))
    return set(alike.order_by().values_list("run", flat=True).distinct())
