"""Reads unfinished jobs into the engine's: all of them, or only those that changed."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from math import inf
from typing import Any

from django.db.models import BigIntegerField, F, Q, Sum, Value
from django.db.models.functions import Cast

from apps import bulk, clock
from apps.control.decider.basis import Basis
from apps.control.decider.job_rows import JOB_FIELDS, PROGRESS_FIELDS, add_progress, engine_job
from apps.engine import model as engine
from apps.engine.model import Cause, Exit, Origin, Seat
from apps.jobs.failures import first_among
from apps.jobs.models import Attempt, Claim, Job, JobQuerySet, JobState, Launch, NodeList

Jobs = dict[int, engine.Job]


@dataclass(slots=True)
class JobReader:
    basis: Basis
    nodes: dict[int, engine.Node]
    teams: dict[int | None, engine.Team]
    now: datetime
    listening_since: datetime
    """Heartbeats sent while the console was down were lost, so silence counts only from here."""
    ids: Collection[int] | None = None
    """The jobs to read, if not all."""

    def read(self, *, with_queue: bool = True) -> tuple[Jobs, dict[int, Any]]:
        """Return the jobs and their rows, by id, in a fixed number of queries."""
        wanted = self._unfinished() if with_queue else self._unfinished().exclude(state=JobState.QUEUED)
        rows = {row.id: row for row in wanted.with_holds_only().values_list(*JOB_FIELDS, named=True)}
        jobs = {job_id: engine_job(row, self.teams[row.team_id]) for job_id, row in rows.items()}
        self._add_selectors(jobs, rows)
        # A job that has only just been submitted, which is the commonest news, has nothing more to read.
        if self.ids is None or any(row.state != JobState.QUEUED or row.attempt for row in rows.values()):
            self._add_claims(jobs)
            self._add_attempts(jobs)
            self._add_launch_news(jobs)
        self._add_progress(jobs)
        if any(row.origin == Origin.STEERED for row in rows.values()):
            self._add_steering(jobs)
        return jobs, rows

    def _among(self, job_column: str) -> Q:
        return Q() if self.ids is None else Q((f"{job_column}__in", self.ids))

    def _unfinished(self) -> JobQuerySet:
        return Job.objects.unfinished().filter(self._among("id")).order_by()

    def _add_selectors(self, jobs: Jobs, rows: dict[int, Any]) -> None:
        """Keep our own jobs to the nodes that their profiles select."""
        names = {profile_id: frozenset(listed or ()) for profile_id, listed in self.basis.selections}
        for job_id, row in rows.items() if names else ():
            jobs[job_id].only_nodes = names.get(row.profile_id)

    def _add_progress(self, jobs: Jobs) -> None:
        """Load attempts, retries and moves for the jobs that have any. Most queued jobs have none."""
        untouched = Job()
        touched = self._unfinished().exclude(**{name: getattr(untouched, name) for name in PROGRESS_FIELDS})
        for row in touched.values_list("id", *PROGRESS_FIELDS, named=True):
            if job := jobs.get(row.id):
                add_progress(job, row)

    def _add_steering(self, jobs: Jobs) -> None:
        columns = ("id", "external_name", "only_nodes", "can_stop", "waits_on", "wanted_ranks", "outcome")
        steered = self._unfinished().filter(origin=Origin.STEERED)
        rows = [row for row in steered.values_list(*columns, named=True) if row.id in jobs]
        lists = NodeList.objects.filter(digest__in={row.only_nodes for row in rows})
        names = {digest: frozenset(listed) for digest, listed in lists.values_list("digest", "names")}
        asked_again_before_s = self.now.timestamp() - self.basis.policy.move_cooldown_s
        for row in rows:
            job = jobs[row.id]
            job.origin, job.external_name = Origin.STEERED, row.external_name
            job.only_nodes, job.can_stop, job.waits_on = names.get(row.only_nodes), row.can_stop, row.waits_on
            job.wanted_ranks = frozenset(row.wanted_ranks)
            job.outcome = engine.Outcome(row.outcome) if row.outcome else None
            job.stays = job.stop_refused_s > asked_again_before_s
            job.time_limit_s += job.ran_s  # A cluster gives each start the whole limit.

    def _add_claims(self, jobs: Jobs) -> None:
        bit = Cast(Value(1), BigIntegerField()).bitleftshift(F("gpu__index"))
        seats = Claim.objects.filter(self._among("job")).values_list(
            "job_id", "is_next", "rank", "gpu__node_id"
        )
        rows = seats.annotate(mask=Cast(Sum(bit), BigIntegerField()))
        for job_id, is_next, rank, node_id, mask in sorted(bulk.read(rows)):
            job, node = jobs[job_id], self.nodes[node_id]
            seat = node.whole if mask == node.whole.gpus else Seat(node, mask)
            (job.next_seats if is_next else job.seats)[rank] = seat

    def _add_attempts(self, jobs: Jobs) -> None:
        columns = ("job_id", "started_at", "let_in", "cause", "checkpoint_at", "heartbeat_at")
        running = Attempt.objects.filter(self._among("job"), ended_at=None).exclude(
            job__origin=Origin.OBSERVED
        )
        for row in running.order_by().values_list(*columns, named=True):
            job = jobs[row.job_id]
            job.running, job.started_s, job.passed_reservation = True, row.started_at.timestamp(), row.let_in
            job.cause = Cause(row.cause) if row.cause else None
            job.checkpoint_s = row.checkpoint_at.timestamp() if row.checkpoint_at else None
            if row.heartbeat_at:
                job.heartbeat_s = max(row.heartbeat_at, self.listening_since).timestamp()

    def _add_launch_news(self, jobs: Jobs) -> None:
        launches = Launch.objects.filter(self._among("attempt__job"), released=False)
        news = launches.exclude(gone_at=None, cause="", misplaced="").order_by("id")
        columns = (
            *("rank", "grace_s", "stop_sent_at", "gone_at", "exit_code", "signalled", "misplaced"),
            *("stop_refusal", "attempt__job_id", "attempt__job__recover_on_exit_codes"),
        )
        for row in news.values_list(*columns, named=True):
            job = jobs[row.attempt__job_id]
            job.stop_refusal = row.stop_refusal or job.stop_refusal
            if row.misplaced:
                job.misplaced, job.misplaced_ranks = row.misplaced, job.misplaced_ranks | {row.rank}
            if row.grace_s is not None:
                sent_at = row.stop_sent_at
                sent_s = clock.wait_began_s(sent_at.timestamp()) if sent_at else self.now.timestamp()
                job.leaving[row.rank] = sent_s + row.grace_s
            if row.gone_at:
                job.exits[row.rank] = _exit(row.exit_code, row.signalled)
                if job.exits[row.rank] is Exit.ERROR:
                    job.error_seen_s = min(job.error_seen_s, clock.wait_began_s(row.gone_at.timestamp()))
                    job.error_is_recoverable |= row.exit_code in row.attempt__job__recover_on_exit_codes
        _put_first_failures_first(jobs)


def _put_first_failures_first(jobs: Jobs) -> None:
    failing = [
        job.id for job in jobs.values() if job.error_seen_s < inf and len(job.exits) > 1 and not job.cause
    ]
    errors = Launch.objects.filter(attempt__job__in=failing, released=False, signalled=False, cause="")
    errors = errors.exclude(exit_code=0).exclude(exit_code=None).select_related("attempt")
    for job_id, launches in groupby(errors.order_by("attempt", "rank"), lambda launch: launch.attempt.job_id):
        if failure := first_among(launches):
            jobs[job_id].exits = {failure.launch.rank: Exit.ERROR} | jobs[job_id].exits


def _exit(code: int | None, signalled: bool) -> Exit:
    if signalled:
        return Exit.STOPPED
    if code is None:
        return Exit.VANISHED
    return Exit.ERROR if code else Exit.OK
