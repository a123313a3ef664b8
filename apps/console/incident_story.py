"""What an incident cost its jobs, and its events in order, made ready for the incident pages."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from apps.health.models import Downtime, Fate, Incident, ObservedHit

JOB_MOMENTS = {
    "stopping": ("placeable", "was told to stop"),
    "stuck": ("stranded", "was slow to stop"),
    "recovered": ("spare", "was given new room"),
    "requeued": ("stranded", "went back to the queue"),
    "started": ("working", "started again"),
    "replaced": ("working", "had its lost ranks replaced"),
    "failed": ("failed", "failed"),
    "cancelled": ("placeable", "was cancelled"),
    "succeeded": ("working", "succeeded"),
}
"""For each audit action on a job, the mark that is drawn and the words that follow the job's name."""


@dataclass(frozen=True, slots=True)
class Impact:
    jobs: list[Downtime]
    observed: list[ObservedHit]

    @classmethod
    def of(cls, incident: Incident) -> "Impact":
        return cls(list(incident.downtime.all()), list(incident.observed_jobs.all()))

    @property
    def fates(self) -> dict[str, int]:
        return dict(Counter([*(it.fate.value for it in self.jobs), *(it.fate.value for it in self.observed)]))

    @property
    def longest_s(self) -> float | None:
        return max((each.down_s for each in self.jobs if each.down_s is not None), default=None)

    @property
    def is_ongoing(self) -> bool:
        return Fate.DOWN in self.fates


@dataclass(frozen=True, slots=True)
class Moment:
    at: datetime
    mark: str
    title: str
    detail: str = ""


def timeline(incident: Incident, fault_at: datetime, impact: Impact) -> list[Moment]:
    moments = [
        Moment(fault_at, "stranded", "First signal of the fault", incident.cause),
        Moment(incident.opened_at, "failed", f"Taken out by {incident.opened_by}", incident.action),
    ]
    moments += [
        Moment(datetime.fromisoformat(at), mark, f"{each.job} {phrase}", why)
        for each in impact.jobs
        for at, action, why in each.steps
        for mark, phrase in [JOB_MOMENTS[action]]
    ]
    for each in impact.jobs:
        if each.since and each.since < fault_at:
            moments.append(Moment(each.since, "failed", f"{each.job} lost a rank, before any signal"))
        if each.until and each.fate in JOB_MOMENTS:
            mark, phrase = JOB_MOMENTS[each.fate]
            moments.append(Moment(each.until, mark, f"{each.job} {phrase}", each.job.reason))
    moments += [
        Moment(hit.left_at, "stranded", f"{hit} was no longer on the {incident.target.kind}")
        for hit in impact.observed
        if hit.left_at
    ]
    if incident.ended_at:
        moments.append(Moment(incident.ended_at, "working", f"Put back in service by {incident.ended_by}"))
    return sorted(moments, key=lambda moment: moment.at)
