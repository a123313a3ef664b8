"""Repairs, and the check that a repaired node must pass. The node stays failed until it has."""

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.audit.services import record
from apps.control.models import Policy
from apps.engine.model import Health, Recovery
from apps.errors import Conflict, Invalid
from apps.fleet import services as fleet
from apps.fleet.models import Node, Rack
from apps.formats.job.spec import JobSpec
from apps.health import incidents
from apps.health.checks import ACTOR, end, lock_check
from apps.health.models import Signal, Verdict
from apps.health.selectors import waiting
from apps.jobs import services as jobs
from apps.jobs.backend import observes_only
from apps.jobs.models import Job, JobState
from apps.loops.wakeups import LoopName, wake

GRACE_S = 30


def has_fault(target: Node | Rack) -> bool:
    """Return whether a repair would change anything: its health, a flag, or an alarm that waits."""
    if target.health != Health.HEALTHY or target.needs_repair or incidents.open_on(target).exists():
        return True
    if isinstance(target, Node):
        return bool(target.failing_jobs) or waiting().filter(node=target).exists()
    return waiting().filter(node__rack=target).exists()


def is_checked_first(target: Node | Rack) -> bool:
    """Return whether a repair would have it run the policy's check before it returns."""
    is_failed_node = isinstance(target, Node) and target.health == Health.FAILED
    return is_failed_node and not observes_only() and bool(Policy.current().node_check.strip())


@transaction.atomic
def repair(target: Node | Rack, actor: Actor, reason: str = "", *, skip_check: bool = False) -> None:
    """Return it to service, or begin its check. It changes nothing during a check, or with no fault."""
    require(actor, Role.OPERATOR)
    check = lock_check(target)
    target.refresh_from_db()
    if not (check or has_fault(target)):
        return
    if isinstance(target, Node) and is_checked_first(target):
        if not skip_check:
            if check is None:
                _begin(target, actor, reason)
            return
        if check is None:
            record(actor, "check_skipped", "node", target, reason)
    if check:
        end(check, Verdict.SKIPPED, f"{actor} returned the node without it", actor)
    fleet.repair(target, actor, reason)


@transaction.atomic
def fail(target: Node | Rack, actor: Actor, reason: str = "") -> None:
    """Mark it failed. A check that is under way can then no longer return it."""
    require(actor, Role.OPERATOR)
    if check := lock_check(target):
        end(check, Verdict.FAILED, f"{actor} marked the node failed", actor)
    fleet.fail(target, actor, reason)


def _begin(node: Node, actor: Actor, reason: str) -> None:
    job = _submit(node)
    # What was signalled before now is about the old fault. The node's return then clears it again.
    incidents.clear_waiting(node)
    node.needs_repair, node.repaired_at = True, timezone.now()
    node.health_reason = f"repaired, and waiting to pass its check (job {job.id})"
    node.save(update_fields=["needs_repair", "repaired_at", "health_reason"])
    node.checks.create(
        incident=incidents.open_on(node).first(),
        job=job,
        asked_by=str(actor),
        after_signal=Signal.objects.aggregate(last=Max("id", default=0))["last"],
    )
    record(actor, "check_began", "node", node, reason)
    wake(LoopName.RECOVER)


def _submit(node: Node) -> Job:
    policy = Policy.current()
    try:
        spec = JobSpec(
            name=f"check of {node}"[:200],
            nodes=1,
            run=policy.node_check,
            time_limit_s=policy.node_check_limit_s,
            grace_s=GRACE_S,
            recovery=Recovery.NONE,
        )
        job = jobs.draft(spec, ACTOR)
    except Invalid as refusal:
        raise Conflict(f"the node check cannot run, so mend this or skip the check: {refusal}") from None
    job.gpus, job.state = node.gpu_count, JobState.STARTING  # It has its node, and is never queued.
    job.save()
    record(ACTOR, "submitted", "job", job.id)
    return job
