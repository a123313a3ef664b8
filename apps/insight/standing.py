"""How each observed job stands now: why it waits, or whether it is split."""

from collections.abc import Iterable
from dataclasses import dataclass

from apps.control.models import Survey
from apps.engine.state import State
from apps.insight.cluster import OtherJobReport, other_jobs
from apps.jobs.models import Job
from apps.words import listing

GUESS = "That is a guess, as it declares no slice size that can be seen"


@dataclass(frozen=True, slots=True)
class Standing:
    reason: str
    is_split: bool
    is_blocked_by_racks: bool
    is_guess: bool


def standings(jobs: Iterable[Job], state: State | None = None) -> dict[int, Standing]:
    """Judge those of the jobs that are observed and have not ended, by id."""
    asked = {job.id: job for job in jobs if job.is_observed and not job.finished_at}
    if not asked:
        return {}
    is_stale = Survey.is_stale()
    return {it.id: _standing(asked[it.id], it, is_stale) for it in other_jobs(state) if it.id in asked}


def troubled_ids() -> list[int]:
    """Return the observed jobs that are split, or that rack boundaries keep waiting."""
    return [job.id for job in other_jobs() if job.is_split or job.is_blocked_by_racks]


def _standing(job: Job, report: OtherJobReport, is_stale: bool) -> Standing:
    is_guess = (report.is_split or report.is_blocked_by_racks) and job.about.locality_is_guessed
    if report.is_split:
        reason = f"it is split across racks {listing(report.rack_labels)}"
    elif report.is_blocked_by_racks:
        reason = f"it is blocked by rack boundaries: {report.reason}"
    elif job.reason:
        reason = f"the cluster says: {job.reason}"
    elif report.is_running or is_stale:
        reason = ""
    else:
        reason = "it waits for the cluster's scheduler, and is not blocked by rack boundaries"
    return Standing(
        f"{reason}. {GUESS}" if is_guess else reason, report.is_split, report.is_blocked_by_racks, is_guess
    )
