"""Ends node checks, for the operator who overrules one and the loop that judges it alike."""

from django.utils import timezone

from apps.accounts.access import Actor
from apps.audit.services import record
from apps.fleet.models import Node, Rack
from apps.health.models import Brake, NodeCheck, Verdict
from apps.jobs import services as jobs
from apps.jobs.models import Job

ACTOR = "node check"


def lock_check(target: Node | Rack) -> NodeCheck | None:
    """Keep signals and other repairs out until the transaction ends, and return the check under way."""
    Brake.locked()
    target.refresh_from_db()
    return target.checks.filter(verdict=Verdict.PENDING).first() if isinstance(target, Node) else None


def end(check: NodeCheck, verdict: Verdict, why: str, actor: Actor = ACTOR, log: str = "") -> None:
    """Record the check's verdict, and cancel its job if that has not ended."""
    check.verdict, check.why, check.log, check.ended_at = verdict, why, log, timezone.now()
    check.save()
    record(actor, f"check_{verdict}", "node", check.node, why)
    if verdict is Verdict.FAILED:
        Node.objects.filter(id=check.node_id).update(health_reason=f"it failed its check: {why}")
    unfinished = Job.objects.unfinished().filter(node_check=check).select_for_update(no_key=True)
    for job in unfinished:
        jobs.cancel(job, ACTOR, why)
