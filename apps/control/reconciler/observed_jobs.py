"""Keeps a row for each job that others run on the cluster. A job that has not changed costs no write."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

from django.utils import timezone

from apps.accounts.models import Team
from apps.clusters.view import ClusterView, Ending
from apps.engine.model import Origin
from apps.engine.others import OtherJob, slice_nodes_of
from apps.fleet.selectors import hardware
from apps.jobs.models import Attempt, Job, JobState

UNSEEN_END = "it left the cluster's list, and how it ended was not seen"
IDS_PER_QUERY = 5000


def record(view: ClusterView) -> bool:
    """Bring the observed jobs' rows in line with the view. Returns whether any changed."""
    unfinished = Job.objects.observed().filter(finished_at=None).order_by()
    known = dict(unfinished.values_list("external_id", "seen_digest"))
    listed = {job.uid: job for job in view.jobs}
    changed = [job for uid, job in listed.items() if known.get(uid) != digest(job)]
    for start in range(0, len(changed), IDS_PER_QUERY):
        _write(changed[start : start + IDS_PER_QUERY])
    gone = known.keys() - listed.keys()
    for uid in gone:
        _end(uid, view.endings.get(uid))
    return bool(changed or gone)


def digest(job: OtherJob) -> str:
    return blake2b(ascii(job).encode(), digest_size=16).hexdigest()


def teams_named(names: set[str]) -> dict[str, Team]:
    """Return these teams, making with no quota each that is seen for the first time."""
    longest = Team._meta.get_field("name").max_length
    Team.objects.bulk_create((Team(name=name[:longest]) for name in names if name), ignore_conflicts=True)
    found = Team.objects.in_bulk([name[:longest] for name in names], field_name="name")
    return {name: found[name[:longest]] for name in names if name}


def identity(job: OtherJob, teams: Mapping[str, Team]) -> dict[str, Any]:
    """Return the columns that say which of the cluster's jobs a row is, and whose."""
    about = job.about
    return {
        "external_id": job.uid,
        "external_name": about.external_name or job.name,
        "external_owner": about.user[:200],
        "name": (about.title or job.name)[:200],
        "team": teams.get(about.team),
        "seen": job.as_data(),
        "seen_digest": digest(job),
    }


def _write(changed: Sequence[OtherJob]) -> None:
    """Save these jobs. One that was taken to have ended, as between two sets of pods, gets its row back."""
    now, sizes = timezone.now(), hardware()
    teams = teams_named({job.about.team for job in changed})
    rows = {row.external_id: row for row in Job.objects.filter(external_id__in=[job.uid for job in changed])}
    running = {it.job_id: it for it in Attempt.objects.filter(job__in=rows.values(), ended_at=None)}
    begun = []
    for job in changed:
        row = rows.get(job.uid) or Job(
            origin=Origin.OBSERVED, submitted_at=_at(job.about.submitted_s or job.since_s, now)
        )
        attempt = running.get(row.id)
        has_restarted = bool(row.seen) and job.about.restarts > row.seen["about"]["restarts"]
        if attempt and (has_restarted or not job.seats):
            _end_attempt(row, attempt, _at(job.since_s if job.seats else 0, now))
        nodes = max(1, job.nodes)
        values = identity(job, teams) | {
            "nodes": nodes,
            "slice_nodes": slice_nodes_of(job, nodes, sizes),
            "gpus": job.gpus,
            "shares_node": nodes == 1 and job.gpus < sizes.gpus_per_node,
            "state": JobState.RUNNING if job.seats else JobState.QUEUED,
            "reason": job.about.waits_on,
            "finished_at": None,
        }
        for name, value in values.items():
            setattr(row, name, value)
        if job.seats and attempt and not attempt.ended_at:
            Attempt.objects.filter(id=attempt.id).update(seen_on=job.seats)
        elif job.seats:
            row.attempt += 1
            started_at = max(row.submitted_at, _at(job.since_s, now))
            if row.attempt > 1:  # The cluster may still give the time of an earlier start.
                started_at = max(
                    [started_at, *row.attempts.exclude(ended_at=None).values_list("ended_at", flat=True)]
                )
            begun.append(Attempt(job=row, number=row.attempt, started_at=started_at, seen_on=job.seats))
        if row.id:
            row.save()
        rows[job.uid] = row
    Job.objects.bulk_create(row for row in rows.values() if not row.id)
    Attempt.objects.bulk_create(begun)


def _end(uid: str, ending: Ending | None) -> None:
    row = Job.objects.get(external_id=uid)
    row.finished_at = max(row.submitted_at, _at(ending.at_s if ending else 0, timezone.now()))
    row.state, row.reason = (ending.outcome.value, ending.why) if ending else (JobState.ENDED, UNSEEN_END)
    for attempt in row.attempts.filter(ended_at=None):
        _end_attempt(row, attempt, row.finished_at)
    row.save()


def _end_attempt(row: Job, attempt: Attempt, at: datetime) -> None:
    attempt.ended_at = max(at, attempt.started_at)
    attempt.save(update_fields=["ended_at"])
    row.ran_s += (attempt.ended_at - attempt.started_at).total_seconds()


def _at(time_s: float, now: datetime) -> datetime:
    """Return a time that the cluster gave, or now if it gave none or its clock is ahead."""
    return datetime.fromtimestamp(time_s, UTC) if 0 < time_s < now.timestamp() else now
