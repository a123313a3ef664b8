"""Gives each node check its verdict, and returns the nodes that passed."""

from apps.backends.base import Backend, BackendUnavailable
from apps.fleet import services as fleet
from apps.health import checks
from apps.health.models import Alarm, NodeCheck, Outcome, Source, Verdict
from apps.jobs.models import JobState, Launch
from apps.loops.lease import Holder

LOG_BYTES = 16_384


def conclude(holder: Holder, backend: Backend) -> None:
    pending = NodeCheck.objects.filter(verdict=Verdict.PENDING)
    for check in pending.select_related("node", "job") if pending.exists() else ():
        if _verdict(check) is None:
            continue
        log = _log(check, backend)
        with holder.transaction():
            # A signal or an operator may have come first while the log was read.
            if checks.lock_check(check.node) == check and (found := _verdict(check)):
                checks.end(check, *found, log=log)
                if check.verdict is Verdict.PASSED:
                    fleet.repair(check.node, check.asked_by, "it passed its check")


def _verdict(check: NodeCheck) -> tuple[Verdict, str] | None:
    node, job = check.node, check.job
    signals = node.signals.filter(id__gt=check.after_signal).exclude(source=Source.BACKEND)
    if not node.needs_repair:
        return Verdict.SKIPPED, "the node was returned without it"
    if node.retired:
        return Verdict.FAILED, "the node left the fleet"
    if alarm := signals.filter(outcome=Outcome.ACTED).first():
        return Verdict.FAILED, f"the node alarmed again ({alarm})"
    if job is None:
        return Verdict.FAILED, "its job is no longer on record"
    if job.finished_at is None:
        return None
    if job.state != JobState.SUCCEEDED:
        error = Launch.objects.filter(attempt__job=job, signalled=False, exit_code__gt=0).first()
        return Verdict.FAILED, f"the command exited with code {error.exit_code}" if error else job.reason
    is_in_doubt = signals.filter(outcome=Outcome.WAITING).exclude(alarm=Alarm.LINK_ECHO).exists()
    return None if is_in_doubt else (Verdict.PASSED, "")


def _log(check: NodeCheck, backend: Backend) -> str:
    """Return the end of the check's output, and then whatever the backend said of its launch."""
    launch = Launch.objects.filter(attempt__job__node_check=check).select_related("attempt", "node").last()
    if launch is None:
        return ""
    try:
        output = backend.logs(launch.ref, -LOG_BYTES, LOG_BYTES).text.rstrip()
    except BackendUnavailable as trouble:
        output = f"The log could not be read: {trouble}"
    lines = filter(None, [output, launch.misplaced, launch.message])
    return "\n".join(lines).replace("\0", "")  # PostgreSQL stores no NUL.
