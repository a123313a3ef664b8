"""The parts of an attempt's time that were spent, but made no lasting progress."""

from dataclasses import dataclass
from datetime import datetime

from apps.control.models import Policy
from apps.engine.model import Cause
from apps.jobs.models import Attempt

PLANNED_ENDINGS = ("", Cause.CANCEL, Cause.TIME_LIMIT, Cause.ENDED)


@dataclass(frozen=True, slots=True)
class Losses:
    """An attempt's lost time. The parts never overlap, so together they are at most its length."""

    restart_s: float
    """At its start: the policy's cost of a restart, unless it is the job's first attempt."""
    lost_s: float
    """At its end, if it was cut short: the work since its last checkpoint."""
    is_assumed: bool
    """It reported no checkpoint, so `lost_s` is the policy's assumed age of one."""


def losses(attempt: Attempt, policy: Policy, now: datetime) -> Losses:
    ran_s = ((attempt.ended_at or now) - attempt.started_at).total_seconds()
    restart_s = min(ran_s, policy.restart_s) if attempt.number > 1 else 0
    if attempt.ended_at is None or attempt.cause in PLANNED_ENDINGS:
        return Losses(restart_s, 0, is_assumed=False)
    saved_at = attempt.checkpoint_at
    unsaved_s = (attempt.ended_at - saved_at).total_seconds() if saved_at else policy.assumed_checkpoint_s
    return Losses(restart_s, max(0, min(unsaved_s, ran_s - restart_s)), is_assumed=saved_at is None)
