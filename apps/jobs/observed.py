"""Reads other people's jobs as the last survey found them."""

from collections.abc import Collection

from apps.engine.others import OtherJob
from apps.jobs.backend import is_cluster
from apps.jobs.models import Job


def current(ids: Collection[int] | None = None) -> dict[int, OtherJob]:
    """Return the observed jobs that have not ended, by id: all, or those among `ids`."""
    if not is_cluster():
        return {}
    jobs = Job.objects.all() if ids is None else Job.objects.filter(id__in=ids)
    rows = jobs.observed().filter(finished_at=None).order_by("id").values_list("id", "seen")
    return {job_id: OtherJob.from_data(seen) for job_id, seen in rows if seen}
