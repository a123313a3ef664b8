"""Finds the job that makes the decider throw, by rehearsing its pass without some jobs and rolling back."""

from bisect import bisect_left
from collections.abc import Callable

from django.db import transaction

from apps.batches import batched
from apps.control.decider.commit import Outdated
from apps.control.setting_aside import NOT_A_JOBS_FAULT, withdraw
from apps.engine.model import Origin
from apps.jobs.models import Attempt, Claim, Job, Launch
from apps.loops.lease import Holder

BLAMELESS = (Outdated, *NOT_A_JOBS_FAULT)
IDS_PER_QUERY = 10_000


def find_culprit(holder: Holder, decide: Callable[[], object]) -> tuple[int, Exception] | None:
    """Return the id and error of the job that makes the pass throw, or None if no job is to blame."""
    suspects = _suspects()
    errors: dict[int, Exception] = {}

    def throws_with_first(kept: int) -> bool:
        with holder.transaction(), transaction.atomic():
            for batch in batched(suspects[kept:], IDS_PER_QUERY):
                withdraw(batch, "")
            try:
                decide()
            except BLAMELESS:
                raise
            except Exception as error:
                errors[kept] = error
            transaction.set_rollback(True)
        return kept in errors

    if throws_with_first(0):
        return None
    kept = bisect_left(range(len(suspects) + 1), True, lo=1, key=throws_with_first)
    return (suspects[kept - 1], errors[kept]) if kept in errors else None


def _suspects() -> list[int]:
    """List the job ids to try, those with nodes first: where it takes two to throw, the later is blamed."""
    placed = {
        *Claim.objects.values_list("job_id", flat=True).distinct(),
        *Attempt.objects.filter(ended_at=None)
        .exclude(job__origin=Origin.OBSERVED)
        .values_list("job_id", flat=True),
        *Launch.objects.filter(released=False).values_list("attempt__job_id", flat=True),
    }
    return sorted(placed) + sorted(set(Job.objects.unfinished().values_list("id", flat=True)) - placed)
