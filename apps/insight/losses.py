"""The parts of an attempt's time that were spent, but made no lasting progress."""

from dataclasses import dataclass
from datetime import datetime

from apps.engine.model import Cause
from apps.jobs.models import Attempt

OWN_ENDINGS = ("", Cause.ENDED)
PLANNED_ENDINGS = (*OWN_ENDINGS, Cause.CANCEL, Cause.TIME_LIMIT)


@dataclass(frozen=True, slots=True)
class Losses:
    """An attempt's lost time. The parts never overlap, so together they are at most its length."""

    restart_s: float
    """The time spent starting again. A job's first attempt has none."""
    lost_s: float
    """The work since its last checkpoint, if the attempt was cut short."""
    is_assumed: bool
    """It reported no checkpoint, so `lost_s` is the assumed age of one."""


def losses(attempt: Attempt, now: datetime) -> Losses:
    ran_s = ((attempt.ended_at or now) - attempt.started_at).total_seconds()
    restart_s = _restart_s(attempt, ran_s)
    if attempt.ended_at is None or attempt.cause in PLANNED_ENDINGS:
        return Losses(restart_s, 0, is_assumed=False)
    saved_at = attempt.checkpoint_at
    unsaved_s = (attempt.ended_at - saved_at).total_seconds() if saved_at else attempt.assumed_checkpoint_s
    return Losses(restart_s, max(0, min(unsaved_s, ran_s - restart_s)), is_assumed=saved_at is None)


def _restart_s(attempt: Attempt, ran_s: float) -> float:
    """Return the assumed cost of the restart, as far as the attempt itself does not disprove it."""
    if attempt.number == 1:
        return 0
    if saved_at := attempt.first_checkpoint_at or attempt.checkpoint_at:
        return max(0, min(attempt.restart_s, ran_s, (saved_at - attempt.started_at).total_seconds()))
    if ran_s <= attempt.restart_s and _ran_to_its_end(attempt):
        return 0
    return min(attempt.restart_s, ran_s)


def _ran_to_its_end(attempt: Attempt) -> bool:
    if attempt.cause == Cause.TIME_LIMIT:
        return attempt.job.holds_only
    return attempt.ended_at is not None and attempt.cause in OWN_ENDINGS
