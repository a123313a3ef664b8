"""Keeps a row for each job that has opted in to steering, so that the decider can treat it as any other."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from hashlib import blake2b
from typing import Any

from django.db.models import F, Max
from django.utils import timezone

from apps.accounts.models import Team
from apps.audit.models import Event
from apps.audit.services import event, record
from apps.clusters.steering import Steering
from apps.clusters.view import ClusterView, Ending
from apps.control.models import Policy
from apps.control.reconciler import ACTOR
from apps.control.reconciler.observed_jobs import (
    cluster_time,
    digest,
    end_attempt,
    gives_up_its_uid,
    identity,
    rows_of,
    storable_text,
    teams_named,
)
from apps.control.reconciler.renumbering import renumber
from apps.engine.model import Origin, Outcome, Recovery
from apps.engine.others import OtherJob
from apps.jobs.models import Claim, Job, JobState, NodeList

REMOVED = Ending(Outcome.CANCELLED, why="it was removed from the cluster")
RESIZED = "its size has changed"
SHAPE = ("nodes", "slice_nodes", "gpus", "shares_node")
TERMS = (
    *("waits_on", "only_nodes_id", "wanted_ranks", "can_stop", "recovery", "movable", "preemptible"),
    *("priority", "grace_s", "time_limit_s", "turn"),
)


def without_handed_back(view: ClusterView) -> ClusterView:
    """Return the view as if the jobs that were set aside had never opted in."""
    if not view.steering or not (
        uids := set(Job.objects.handed_back().values_list("external_id", flat=True))
    ):
        return view
    return replace(view, steering={uid: terms for uid, terms in view.steering.items() if uid not in uids})


def record_steered(view: ClusterView) -> bool:
    """Bring the steered jobs' rows in line with the view. Returns whether the decider has news."""
    steered = Job.objects.unfinished().filter(origin=Origin.STEERED).order_by()
    columns = ("id", "external_id", "seen_digest", "state", "outcome", "team_id", *SHAPE, *TERMS)
    rows = {row.external_id: row for row in steered.values_list(*columns, named=True)}
    listed = {job.uid: job for job in view.jobs} if rows or view.steering else {}
    asking = [listed[uid] for uid in view.steering if uid in listed]
    teams = teams_named({job.about.team for job in asking})
    node_list = cache(_node_list)

    turns = _turns(view, rows)

    new, changed = [], False
    for job in asking:
        steering, row = view.steering[job.uid], rows.get(job.uid)
        values = _terms(steering, teams.get(job.about.team), row) | _shape(steering, row)
        values["only_nodes_id"] = None if steering.only_nodes is None else node_list(steering.only_nodes)
        values["turn"] = turns.get(job.uid, row.turn if row else None)
        if any(name not in values and getattr(steering, name) != getattr(row, name) for name in SHAPE[:2]):
            # Without this it could be placed again, at its old size, in the pass that frees its nodes.
            values["waits_on"] = values["waits_on"] or RESIZED
        if row is None:
            new.append((job, values | identity(job, teams)))
        elif not row.outcome:
            changed |= _update(row, job, values, teams)
    _admit(new)
    for uid in rows.keys() - view.steering.keys():
        changed |= _let_go(rows[uid]) if uid in listed else _end(rows[uid], view.endings.get(uid, REMOVED))
    if changed:
        NodeList.objects.exclude(digest__in=steered.exclude(only_nodes=None).values("only_nodes")).delete()
    return changed or bool(new)


def _turns(view: ClusterView, rows: Mapping[str, Any]) -> dict[str, float]:
    """Number the waiting jobs that their cluster puts in order. Priorities age, but seldom overtake."""
    waiting = {
        uid: steering.turn
        for uid, steering in view.steering.items()
        if steering.turn and (uid not in rows or rows[uid].state == JobState.QUEUED)
    }
    known = {uid: row.turn for uid, row in rows.items() if row.turn is not None}
    return renumber(sorted(waiting, key=waiting.__getitem__), known)


def _terms(steering: Steering, team: Team | None, row: Any) -> dict[str, Any]:
    limit = team.priority_limit if team else None
    return {
        "waits_on": storable_text(steering.waits_on),
        "wanted_ranks": sorted(steering.wanted_ranks) if row and row.state == JobState.RUNNING else [],
        "can_stop": steering.can_stop,
        "recovery": (Recovery.REPLACE if steering.replaces_ranks else Recovery.RESTART).value,
        "movable": steering.movable and steering.can_stop,
        "preemptible": steering.preemptible and steering.can_stop,
        "priority": steering.priority if limit is None else min(steering.priority, max(limit, 0)),
        "grace_s": steering.grace_s,
        "time_limit_s": steering.time_limit_s,
    }


def _shape(steering: Steering, row: Any) -> dict[str, Any]:
    """Return the job's new size, unless the nodes that it holds would no longer make sense."""
    if row and row.state != JobState.QUEUED:
        is_alike = (steering.slice_nodes, steering.shares_node) == (row.slice_nodes, row.shares_node)
        if not is_alike or steering.nodes == row.nodes or row.state != JobState.RUNNING:
            return {}
        if Claim.objects.filter(job=row.id).aggregate(last=Max("rank", default=0))["last"] >= steering.nodes:
            return {}
    return {name: getattr(steering, name) for name in SHAPE}


def _update(row: Any, job: OtherJob, values: dict[str, Any], teams: Mapping[str, Team]) -> bool:
    edits = {name: value for name, value in values.items() if value != getattr(row, name)}
    seen = identity(job, teams) if digest(job) != row.seen_digest else {}
    if edits or seen:
        # If the decider has moved it on since it was read, the next survey tries again.
        unmoved = Job.objects.filter(id=row.id, state=row.state)
        unmoved.update(**edits, **seen, version=F("version") + int(bool(edits)))
    return bool(edits)


def _admit(new: list[tuple[OtherJob, dict[str, Any]]]) -> None:
    """Queue these jobs. One that we only observed until now, or took to have ended, keeps its row."""
    now, ids = timezone.now(), []
    known = {row.external_id: row for row in rows_of([job.uid for job, _ in new])}
    afresh: dict[str, Any] = {"origin": Origin.STEERED, "state": JobState.QUEUED, "finished_at": None}
    afresh |= dict.fromkeys(["reason", "outcome", "ends_because"], "")
    afresh["is_set_aside"] = False
    made = []
    for job, values in new:
        if (row := known.get(job.uid)) and not gives_up_its_uid(row, job):
            for attempt in row.attempts.filter(ended_at=None):
                end_attempt(row, attempt, now)
            Job.objects.filter(id=row.id).update(
                **values, **afresh, ran_s=row.ran_s, version=F("version") + 1
            )
            ids.append(row.id)
        else:
            made.append(
                Job(**values, **afresh, submitted_at=cluster_time(job.about.submitted_s or job.since_s, now))
            )
    ids += [job.id for job in Job.objects.bulk_create(made)]
    Event.objects.bulk_create(
        event(ACTOR, "submitted", "job", job_id, "it opted in to steering") for job_id in ids
    )


def _let_go(row: Any) -> bool:
    """Only observe a job that no longer asks to be steered, once its launches have gone."""
    queued = Job.objects.filter(id=row.id, state=JobState.QUEUED)
    if queued.update(
        origin=Origin.OBSERVED,
        seen_digest="",
        wanted_ranks=[],
        only_nodes=None,
        waits_on="",
        version=F("version") + 1,
    ):
        record(ACTOR, "let_go", "job", row.id, "the cluster's own scheduler places it now")
        return True
    return bool(
        Job.objects.filter(id=row.id, waits_on="").update(
            waits_on="it is no longer steered", version=F("version") + 1
        )
    )


def _end(row: Any, ending: Ending) -> bool:
    is_open = ending.can_be_undone and not row.outcome and row.state != JobState.QUEUED
    if is_open and timezone.now().timestamp() < ending.at_s + Policy.current().alert_wait_s:
        return False  # It keeps its nodes meanwhile, as a dying GPU's alert comes after the job's end.
    ended = Job.objects.filter(id=row.id, outcome="")
    return not row.outcome and bool(
        ended.update(outcome=ending.outcome, ends_because=storable_text(ending.why), version=F("version") + 1)
    )


def _node_list(names: frozenset[str]) -> str:
    listed = sorted(names)
    key = blake2b("\n".join(listed).encode(), digest_size=16).hexdigest()
    if not NodeList.objects.filter(digest=key).exists():
        NodeList.objects.create(digest=key, names=listed)
    return key
