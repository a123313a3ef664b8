"""A page of jobs that stays cheap to refresh, however many have finished.

A finished job never changes. So only the first request searches them all; a refresh sends back a bookmark,
and looks only at the jobs that were found and at those that may have changed since.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from heapq import nlargest

from django.core import signing
from django.db.models import Q
from django.utils import timezone

from apps.jobs.models import Job, JobQuerySet

JOBS_ON_A_PAGE = 50
COMMIT_LAG = timedelta(minutes=1)
"""A job's end is dated when its pass begins, and is visible only once that commits."""
SIGNER = signing.Signer(salt=__name__)


@dataclass(frozen=True, slots=True)
class JobPage:
    jobs: list[Job]
    """Newest first."""
    has_older: bool
    bookmark: str


def page_of(matches: JobQuerySet, before: int | None, bookmark: str) -> JobPage:
    since = timezone.now() - COMMIT_LAG
    ids = _newest_ids(matches if before is None else matches.filter(id__lt=before), bookmark)
    jobs = Job.objects.filter(id__in=ids[:JOBS_ON_A_PAGE]).select_related("owner", "team")
    return JobPage(list(jobs), len(ids) > JOBS_ON_A_PAGE, SIGNER.sign_object([since.timestamp(), ids]))


def _newest_ids(matches: JobQuerySet, bookmark: str) -> list[int]:
    """Return the ids of a page of jobs, plus one more if there is an older page."""
    try:
        since_s, found = SIGNER.unsign_object(bookmark)
    except signing.BadSignature:
        return list(matches.values_list("id", flat=True)[: JOBS_ON_A_PAGE + 1])
    changed = Q(finished_at=None) | Q(finished_at__gte=datetime.fromtimestamp(since_s, UTC))
    candidates = matches.filter(id__in=Job.objects.filter(changed | Q(id__in=found)).values("id"))
    # Sorted here, as ORDER BY with LIMIT tempts the database to walk every job by id.
    return nlargest(JOBS_ON_A_PAGE + 1, candidates.order_by().values_list("id", flat=True))
