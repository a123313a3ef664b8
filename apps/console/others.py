"""Other people's jobs, as the Jobs page lists them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.urls import reverse

from apps.insight.cluster import OtherJobReport, other_jobs
from apps.jobs.filters import UNFINISHED
from apps.jobs.models import JobState

ROWS_SHOWN = 100


@dataclass(frozen=True, slots=True)
class Listing:
    rows: list[OtherJobReport]
    more: int
    """How many others match, and are not shown."""
    running: int
    pending: int


def other_job_url(name: str = "") -> str:
    return reverse("console:jobs", query={"find": name} if name else None, fragment="others")


def list_others(asked: Mapping[str, Any]) -> Listing:
    """List the jobs that match a `JobFilter`'s cleaned data: those in trouble first, then the largest."""
    jobs, find = other_jobs(), asked["find"]
    is_for_ours = any(asked[name] for name in ("team", "mine", "movable", "preemptible"))
    found = [
        job
        for job in jobs
        if not is_for_ours
        and asked["state"] in ("", UNFINISHED, JobState.RUNNING if job.is_running else JobState.QUEUED)
        and asked["owner"] in ("", job.owner)
        and asked["rack"] in ("", *job.racks, *job.rack_labels)
        and find.casefold() in f"{job.name}\n{job.owner}".casefold()
    ]
    found.sort(key=lambda job: (job.name != find, not job.is_split, not job.is_blocked_by_racks, -job.gpus))
    running = sum(job.is_running for job in jobs)
    return Listing(found[:ROWS_SHOWN], len(found[ROWS_SHOWN:]), running, len(jobs) - running)
