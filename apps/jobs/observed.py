"""Reads other people's jobs as the last survey found them."""

from apps.engine.others import OtherJob
from apps.jobs.backend import is_cluster
from apps.jobs.models import Job


def current() -> dict[int, OtherJob]:
    """Return the observed jobs that have not ended, by id."""
    if not is_cluster():
        return {}
    rows = Job.objects.observed().filter(finished_at=None).order_by("id").values_list("id", "seen")
    return {job_id: OtherJob.from_data(seen) for job_id, seen in rows if seen}
