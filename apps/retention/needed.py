"""What is kept however old it is."""

from django.db.models import Q, QuerySet

from apps.health.models import Incident
from apps.jobs.models import Job, Launch


def open_incidents() -> QuerySet[Incident]:
    return Incident.objects.filter(ended_at=None).order_by()


def jobs() -> QuerySet[Job]:
    """Return the jobs to keep: unfinished, with a rank that has not ended, or hit by an open incident."""
    hit = {job_id for job_ids in open_incidents().values_list("jobs", flat=True) for job_id in job_ids}
    stuck = set(Launch.objects.filter(gone_at=None, released=True).values_list("attempt__job", flat=True))
    return Job.objects.filter(Q(finished_at=None) | Q(id__in=hit | stuck)).order_by()
