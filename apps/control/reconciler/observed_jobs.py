"""Keeps a row for each job that others run on the cluster. A job that has not changed costs no write."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

from django.utils import timezone

from apps.accounts.models import LARGEST_INTEGER, Team, folded
from apps.batches import batched
from apps.clusters.view import ClusterView, Ending
from apps.engine.model import Origin
from apps.engine.others import About, OtherJob, slice_nodes_of
from apps.engine.sizing import Hardware
from apps.fleet.selectors import hardware
from apps.formats.job.spec import UNSTORABLE
from apps.jobs.models import Attempt, Job, JobQuerySet, JobState

UNSEEN_END = "it left the cluster's list, and how it ended was not seen"
IDS_PER_QUERY = 5000
RETURNS_WITHIN_S = 60
"""How soon a controller that restarts a job has made its new pods."""
LONGEST_NAME = 400
LONGEST_REASON = 2000
LARGEST_SLICE = 2**15 - 1


def record(view: ClusterView) -> bool:
    """Bring the observed jobs' rows in line with the view. Returns whether any changed."""
    unfinished = Job.objects.observed().filter(finished_at=None).order_by()
    known = dict(unfinished.values_list("external_id", "seen_digest"))
    steered = Job.objects.unfinished().filter(origin=Origin.STEERED).values_list("external_id", flat=True)
    not_observed = {*view.steering, *steered}
    listed = {key_of(job.uid): job for job in view.jobs if job.uid not in not_observed}
    changed = [job for uid, job in listed.items() if known.get(uid) != digest(job)]
    endings = {key_of(uid): ending for uid, ending in view.endings.items() if uid not in not_observed}
    missed = _missed({key: ending for key, ending in endings.items() if key not in listed})
    changed += missed.values()
    for batch in batched(changed, IDS_PER_QUERY):
        _write(batch)
    gone = (known.keys() - listed.keys()) | missed.keys()
    for uid in gone:
        _end(uid, endings.get(uid))
    _explain_unseen_ends(endings)
    return bool(changed or gone)


def digest(job: OtherJob) -> str:
    return blake2b(ascii(job).encode(), digest_size=16).hexdigest()


def key_of(uid: str) -> str:
    """Return the `external_id` for a uid: itself, or a hash of one that the database could not keep."""
    return uid if uid == storable_text(uid, LONGEST_NAME) else blake2b(ascii(uid).encode()).hexdigest()


def teams_named(names: set[str]) -> dict[str, Team]:
    """Return these teams, making with no quota each that is not known in any case."""
    stored = {name: storable_text(name, Team._meta.get_field("name").max_length) for name in names if name}
    found = Team.objects.in_bulk(stored.values(), field_name="name")
    if missing := sorted(set(stored.values()) - found.keys()):
        alike = {folded(team.name): team for team in Team.objects.order_by("-id")}
        for name in missing:
            if folded(name) not in alike:
                alike[folded(name)], _ = Team.objects.get_or_create(name=name)
            found[name] = alike[folded(name)]
    return {name: found[stored[name]] for name in stored}


def identity(job: OtherJob, teams: Mapping[str, Team]) -> dict[str, Any]:
    """Return the columns that say which of the cluster's jobs a row is, and whose."""
    about = job.about
    return {
        "external_id": key_of(job.uid),
        "external_name": storable_text(about.external_name or job.name, LONGEST_NAME),
        "external_owner": storable_text(about.user, 200),
        "name": storable_text(about.title or job.name, 200),
        "team": teams.get(about.team),
        "seen": _storable(job.as_data()),
        "seen_digest": digest(job),
    }


def _missed(endings: Mapping[str, Ending]) -> dict[str, OtherJob]:
    """Return, by key, the ended jobs whose last run, or whole life, fell between two surveys."""
    ended = {key: ending.job for key, ending in endings.items() if ending.job}
    missed = dict(ended)
    for batch in batched(list(ended), IDS_PER_QUERY):
        for key, seen, origin in rows_of(batch).values_list("external_id", "seen", "origin"):
            job, last = ended[key], OtherJob.from_data(seen) if seen else ended[key]
            has_run_since = job.seats and (not last.seats or job.about.restarts > last.about.restarts)
            if origin == Origin.STEERED and endings[key].was_placed:
                has_run_since = False  # We placed that run, so it has its attempt.
            if not (has_run_since or _was_submitted_anew(job.about, last.about)):
                del missed[key]
    return missed


def gives_up_its_uid(earlier: Job, job: OtherJob) -> bool:
    """End the row and take its uid away, if `job` is a new one with the same uid. Returns whether it is."""
    if not _is_another_job(job.about, earlier):
        return False
    if not earlier.finished_at:
        _end(earlier.external_id, None)
    Job.objects.filter(id=earlier.id).update(external_id=f"earlier/{earlier.id}")
    return True


def _is_another_job(now: About, row: Job) -> bool:
    """Tell a new job from the return of the row's, where a uid can be used again."""
    if now.uid_may_be_reused and row.finished_at:
        gap_s = now.submitted_s - row.finished_at.timestamp()
        return gap_s > RETURNS_WITHIN_S or row.state == JobState.SUCCEEDED or not now.can_requeue
    return _was_submitted_anew(now, row.about)


def _was_submitted_anew(now: About, before: About) -> bool:
    """Tell a new job from a requeued one, as when Slurm's ids have wrapped or started again."""
    has_new_time = not now.restarts and now.submitted_s != before.submitted_s
    return now.counts_every_restart and (has_new_time or now.restarts < before.restarts)


def _write(changed: Sequence[OtherJob]) -> None:
    """Save these jobs. One that was taken to have ended, as between two sets of pods, gets its row back."""
    now, sizes = timezone.now(), hardware()
    teams = teams_named({job.about.team for job in changed})
    rows = {row.external_id: row for row in rows_of([key_of(job.uid) for job in changed])}
    running = {it.job_id: it for it in Attempt.objects.filter(job__in=rows.values(), ended_at=None)}
    begun = []
    for job in changed:
        if (earlier := rows.get(key_of(job.uid))) and gives_up_its_uid(earlier, job):
            del rows[earlier.external_id]
        row = rows.get(key_of(job.uid)) or Job(
            origin=Origin.OBSERVED, submitted_at=cluster_time(job.about.submitted_s or job.since_s, now)
        )
        attempt = running.get(row.id)
        since = cluster_time(job.since_s, now)
        if attempt and not job.seats:
            end_attempt(row, attempt, now)
        elif attempt and _has_restarted(row, attempt, job, now):
            end_attempt(row, attempt, since if since > attempt.started_at else now)
        _set_size(row, job, sizes)
        values = identity(job, teams) | {
            "state": JobState.RUNNING if job.seats else JobState.QUEUED,
            "reason": storable_text(job.about.waits_on),
            "finished_at": None,
            "origin": Origin.OBSERVED,
        }
        for name, value in values.items():
            setattr(row, name, value)
        if job.seats and attempt and not attempt.ended_at:
            _reseat(attempt, job, now)
        elif job.seats:
            row.attempt += 1
            started_at = max(row.submitted_at, since)
            if row.attempt > 1 and row.attempts.filter(ended_at__gt=started_at).exists():
                started_at = now  # The cluster still gives the time of an earlier start.
            begun.append(Attempt(job=row, number=row.attempt, started_at=started_at, seen_on=job.seats))
        if row.id:
            row.save()
        rows[row.external_id] = row
    Job.objects.bulk_create(row for row in rows.values() if not row.id)
    Attempt.objects.bulk_create(begun)


def rows_of(keys: Sequence[str]) -> JobQuerySet:
    # Without the exclusion, the partial index on `external_id` goes unused and every job is read.
    return Job.objects.exclude(external_id="").filter(external_id__in=keys).order_by()


def _has_restarted(row: Job, attempt: Attempt, job: OtherJob, now: datetime) -> bool:
    """Whether the cluster counts a restart that has no attempt yet. It may count one after we saw it."""
    has_new_start = attempt.started_at < cluster_time(job.since_s, now) < now
    return job.about.restarts > row.about.restarts and (has_new_start or job.about.restarts >= row.attempt)


def _reseat(attempt: Attempt, job: OtherJob, now: datetime) -> None:
    """Save where it runs, and when it left any node: a rank often dies before the alert that explains it."""
    left = dict.fromkeys(attempt.seen_on_names, now.timestamp()) | attempt.left_nodes
    for name, _ in job.seats:
        left.pop(name, None)
    # Pods end one by one, and the attempt should remember all its nodes.
    has_new_seats = not set(job.seats) <= set(map(tuple, attempt.seen_on))
    if has_new_seats or left != attempt.left_nodes:
        seen_on = job.seats if has_new_seats else attempt.seen_on
        Attempt.objects.filter(id=attempt.id).update(seen_on=seen_on, left_nodes=left)


def _set_size(row: Job, job: OtherJob, sizes: Hardware) -> None:
    row.nodes, row.gpus = (max(1, min(it, LARGEST_INTEGER)) for it in (job.nodes, job.gpus))
    row.slice_nodes = min(slice_nodes_of(job, row.nodes, sizes), LARGEST_SLICE)
    row.shares_node = row.nodes == 1 and row.gpus < sizes.gpus_per_node


def _end(uid: str, ending: Ending | None) -> None:
    row = rows_of([uid]).get()
    row.finished_at = max(row.submitted_at, cluster_time(ending.at_s if ending else 0, timezone.now()))
    row.state, row.reason = (
        (ending.outcome.value, storable_text(ending.why)) if ending else (JobState.ENDED, UNSEEN_END)
    )
    for attempt in row.attempts.filter(ended_at=None):
        end_attempt(row, attempt, row.finished_at)
        if row.seen and len(attempt.seen_on) > row.nodes:
            whole = {"nodes": len(attempt.seen_on), "gpus": sum(gpus for _, gpus in attempt.seen_on)}
            _set_size(row, OtherJob.from_data(row.seen | whole), hardware())
    row.save()


def _explain_unseen_ends(endings: Mapping[str, Ending]) -> None:
    """Give their outcome to the jobs whose pods left before the cluster said how they ended."""
    for batch in batched(list(endings), IDS_PER_QUERY):
        for row in rows_of(batch).filter(state=JobState.ENDED):
            row.state, row.reason = (
                endings[row.external_id].outcome.value,
                storable_text(endings[row.external_id].why),
            )
            row.save(update_fields=["state", "reason"])


def end_attempt(row: Job, attempt: Attempt, at: datetime) -> None:
    attempt.ended_at = max(at, attempt.started_at)
    attempt.save(update_fields=["ended_at"])
    row.ran_s += (attempt.ended_at - attempt.started_at).total_seconds()


def storable_text(text: str, longest: int | None = LONGEST_REASON) -> str:
    """Cut a cluster's text to length, and replace the characters that a database refuses."""
    return UNSTORABLE.sub("\ufffd", text[:longest])


def _storable(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: _storable(value) for name, value in data.items()}
    return storable_text(data) if isinstance(data, str) else data


def cluster_time(time_s: float, now: datetime) -> datetime:
    """Return a time that the cluster gave, or now if it gave none or its clock is ahead."""
    return datetime.fromtimestamp(time_s, UTC) if 0 < time_s < now.timestamp() else now
