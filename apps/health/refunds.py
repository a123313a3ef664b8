"""Gives a retry back when a fault turns out to explain the error that used it."""

from datetime import datetime

from django.db.models import F, Q, QuerySet

from apps.audit.services import record
from apps.engine.model import Cause
from apps.fleet.models import Node, Rack
from apps.health.rules import ACTOR
from apps.jobs.models import Attempt, Job


def refundable(fault_at: datetime) -> QuerySet[Attempt]:
    """Return the attempts whose error a fault at this time could explain."""
    return Attempt.objects.filter(refundable_until__gte=fault_at)


def refund_retries(target: Node | Rack, fault_at: datetime) -> list[Attempt]:
    """Recast as faults the attempts that erred on this hardware just before, and return them."""
    ran_there = Q(launches__node=target) if isinstance(target, Node) else Q(launches__rack=target)
    attempts = list(refundable(fault_at).filter(ran_there).distinct().order_by("job", "id"))
    for attempt in attempts:
        if not attempt.is_free_restart:
            refunded = Job.objects.filter(id=attempt.job_id, retries_used__gt=0)
            refunded.update(retries_used=F("retries_used") - 1, version=F("version") + 1)
        why = f"{attempt.why}, and {target.kind} {target} was then found to have failed"
        Attempt.objects.filter(id=attempt.id).update(
            cause=Cause.FAULT, why=why, failed_on=None, refundable_until=None
        )
        record(
            ACTOR,
            "error_explained" if attempt.is_free_restart else "retry_refunded",
            "job",
            attempt.job_id,
            why,
        )
    return attempts
