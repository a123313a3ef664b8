"""What to tell people about the cluster that we share, and about other people's jobs on it."""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings

from apps.clusters.servers import Server, in_words
from apps.control.decider import kept
from apps.control.models import Survey
from apps.engine.capacity import is_split
from apps.engine.others_waiting import judge
from apps.engine.state import State
from apps.jobs import observed
from apps.jobs.backend import is_cluster, observes_only


@dataclass(frozen=True, slots=True)
class ClusterStatus:
    backend: str
    observes_only: bool
    seen_at: datetime | None
    is_stale: bool
    problem: str
    warnings: list[str]
    servers: list[Server]

    @property
    def is_displaced(self) -> bool:
        return self.problem.startswith(Survey.DISPLACED)

    @property
    def servers_in_words(self) -> list[str]:
        return in_words(self.servers)


@dataclass(frozen=True, slots=True)
class OtherJobReport:
    id: int
    name: str
    owner: str
    nodes: int
    gpus: int
    is_running: bool
    racks: list[str]
    is_split: bool
    is_blocked_by_racks: bool
    """It is pending, and enough nodes are idle, but not within racks."""
    reason: str
    rack_labels: list[str]
    """Its racks, as people call them."""


def status() -> ClusterStatus:
    survey = (is_cluster() and Survey.objects.first()) or Survey()
    return ClusterStatus(
        settings.BACKEND,
        observes_only(),
        survey.seen_at,
        Survey.is_stale(),
        survey.problem,
        survey.warnings,
        [Server(**server) for server in survey.servers],
    )


def other_jobs(state: State | None = None) -> list[OtherJobReport]:
    if not is_cluster():
        return []
    if state is None:
        with kept.for_reading() as snapshot:
            return other_jobs(snapshot.state)
    with_pods = (item for item in observed.current().items() if not item[1].about.awaits_pods)
    reports = []
    for job_id, other in sorted(with_pods, key=lambda item: item[1].name):
        job = state.jobs.get(job_id)
        racks = {node.rack.name: str(node.rack) for node, _ in job.seats.values()} if job else {}
        verdict = None if other.seats else judge(state, other)
        is_blocked, reason = verdict if verdict and verdict.is_blocked_by_racks else (False, "")
        sizes = (job_id, other.name, other.owner, other.nodes, other.gpus)
        placed = (bool(other.seats), list(racks), bool(job and is_split(job)))
        reports.append(OtherJobReport(*sizes, *placed, is_blocked, reason, list(racks.values())))
    return reports


def jobs_running_or_in_line() -> list[OtherJobReport]:
    deferred = {job_id for job_id, other in observed.current().items() if other.about.is_deferred}
    return [job for job in other_jobs() if job.id not in deferred]
