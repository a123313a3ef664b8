"""Where a job's time went, from its submission until now or its end."""

from dataclasses import dataclass
from enum import StrEnum

from django.utils import timezone

from apps.insight.losses import Losses, losses
from apps.insight.replacements import Replacement, replacements
from apps.jobs.models import Attempt, Job
from apps.jobs.selectors import racks_of_attempts

NO_LOSSES = Losses(0, 0, is_assumed=False)
"""An observed job is given these, as we know neither its checkpoints nor its cost of a restart."""


class Spent(StrEnum):
    WAITING = "waiting"
    RESTARTING = "restarting"
    RUNNING = "running"
    LOST = "lost"


@dataclass(frozen=True, slots=True)
class Span:
    spent: Spent
    seconds: float
    attempt: int | None
    """None for a wait that no attempt has followed."""


@dataclass(frozen=True, slots=True)
class Run:
    attempt: Attempt
    waited_s: float
    ran_s: float
    losses: Losses
    lost_gpu_hours: float
    racks: list[str]
    replacements: list[Replacement]


@dataclass(frozen=True, slots=True)
class Timeline:
    runs: list[Run]
    spans: list[Span]
    """In order, with no gap and no overlap."""

    @property
    def totals_s(self) -> dict[Spent, float]:
        totals = {spent: sum(span.seconds for span in self.spans if span.spent is spent) for spent in Spent}
        return {spent: seconds for spent, seconds in totals.items() if seconds}


def timeline(job: Job) -> Timeline:
    end = job.finished_at or timezone.now()
    racks, replaced = racks_of_attempts(job), replacements(job)
    runs, spans, since = [], [], job.submitted_at
    for attempt in job.attempts.all():
        waited_s = (attempt.started_at - since).total_seconds()
        since = attempt.ended_at or end
        ran_s = (since - attempt.started_at).total_seconds()
        lost = NO_LOSSES if job.is_observed else losses(attempt, end)
        places = racks.get(attempt.number, []), replaced.get(attempt.number, [])
        runs.append(Run(attempt, waited_s, ran_s, lost, lost.lost_s * job.gpus / 3600, *places))
        spans += [
            Span(Spent.WAITING, waited_s, attempt.number),
            Span(Spent.RESTARTING, lost.restart_s, attempt.number),
            Span(Spent.RUNNING, ran_s - lost.restart_s - lost.lost_s, attempt.number),
            Span(Spent.LOST, lost.lost_s, attempt.number),
        ]
    spans.append(Span(Spent.WAITING, (end - since).total_seconds(), None))
    return Timeline(runs, [span for span in spans if span.seconds > 0])
