"""Acts on jobs that have been idle for the policy's `idle_after_s`. None is ever stopped for it."""

from django.db.models import OuterRef, Subquery

from apps.activity import selectors
from apps.activity.models import FRESH_S, JobActivity
from apps.audit import services as audit
from apps.jobs.models import Attempt

ACTOR = "activity"


def follow(end_s: int) -> None:
    """Raise one event for each new spell, and renew the marks that the planner reads."""
    idle = selectors.long_idle()
    new = (
        idle.filter(is_announced=False).select_related("job__owner", "job__team").defer("chart", "job__seen")
    )
    audit.record_each(ACTOR, "idle", "job", {str(row.job_id): selectors.in_words(row) for row in new})
    new.update(is_announced=True)

    running, jobs = Attempt.objects.filter(ended_at=None), idle.values("job")
    running.filter(idle_since_s__isnull=False).exclude(job__in=jobs).update(
        idle_since_s=None, idle_until_s=None
    )
    began_s = JobActivity.objects.filter(job=OuterRef("job")).values("spell_began_s")
    running.filter(job__in=jobs).update(idle_since_s=Subquery(began_s), idle_until_s=end_s + FRESH_S)
