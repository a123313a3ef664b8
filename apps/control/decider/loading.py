"""Reads the database into the engine's state: all of it, or only what has changed since it was read."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from math import inf
from typing import Any

from django.db import connection
from django.db.models import prefetch_related_objects
from django.utils import timezone

from apps.accounts.models import Team
from apps.control.decider import changes, node_loading, queue_order, seats, triggers
from apps.control.decider.basis import Basis
from apps.control.decider.job_loading import JobReader, Jobs
from apps.control.decider.node_loading import NodeRow
from apps.control.models import MoveBudget, Plan, PlanState
from apps.engine import actions
from apps.engine import model as engine
from apps.engine.others import OtherJob, as_jobs, hardware_of
from apps.engine.state import State
from apps.health.selectors import has_had_a_signal
from apps.jobs import observed
from apps.jobs.backend import is_cluster
from apps.jobs.models import Attempt, JobState
from apps.loops.models import Loop
from apps.loops.wakeups import LoopName
from apps.queries import compiled, compiled_rows

_loops_named = compiled(lambda: Loop.objects.filter(name="?"))
_overspent_moves = compiled_rows(lambda: MoveBudget.objects.values_list("overspent"))
_plans_in = compiled(lambda: Plan.objects.filter(state="?").order_by("id"))
_idle_marks = compiled_rows(
    lambda: (
        Attempt.objects.filter(ended_at=None, idle_until_s__gt=0)
        .order_by()
        .values_list("job", "idle_since_s")
    )
)


@dataclass(slots=True)
class Snapshot:
    """The engine's state, and what a commit or a refresh needs to know of the rows that it came from."""

    state: State
    now: datetime
    basis: Basis
    nodes: dict[int, engine.Node]
    node_rows: dict[int, NodeRow]
    teams: dict[int | None, engine.Team]
    """By id. Jobs with no team count as one team with no quota."""
    hold_ids: list[int]
    bookmark: changes.Bookmark | None
    job_rows: dict[int, Any] = field(default_factory=dict)
    others: dict[int, OtherJob] = field(default_factory=dict)
    turns: dict[int, float] = field(default_factory=dict)
    """The place of each waiting job that its cluster orders."""
    staying: set[int] = field(default_factory=set)
    idle: set[int] = field(default_factory=set)
    """Both have the ids of jobs with a mark that lapses."""
    listening_since: datetime | None = None
    rehearsed: set[int] = field(default_factory=set)
    """The ids of jobs that were put in the state only to see what would happen."""
    rests_until_s: float = -inf
    """A pass would decide nothing before then. Any news ends the rest."""


def load(now: datetime | None = None, *, with_queue: bool = True) -> Snapshot:
    """Load a snapshot in a fixed number of queries. Without the queue it serves only to measure the fleet."""
    with _consistent_reads():
        now = now or timezone.now()
        bookmark, basis = changes.bookmark() if triggers.are_in_place() else None, Basis.read(now)
        node_rows = node_loading.read_rows()
        racks, nodes = node_loading.build_fleet(basis, node_rows)
        holds = node_loading.load_holds(racks, nodes, now)
        state = State(racks, policy=basis.policy)
        state.holds = list(holds.values())
        team_rows = _team_rows()
        teams = {row.id: engine.Team(row.name, _quota_gpus(row)) for row in team_rows}
        snapshot = Snapshot(
            state, now, basis, nodes, node_rows, {None: engine.Team(""), **teams}, list(holds), bookmark
        )
        _update(snapshot, team_rows, None, nodes.keys(), with_queue=with_queue)
    return snapshot


def refresh(snapshot: Snapshot) -> bool:
    """Bring a snapshot up to date, undoing any actions that were not committed.

    Returns False if that cannot be done with certainty. The snapshot is then of no more use.
    """
    with _consistent_reads():
        now, news = timezone.now(), changes.since(snapshot.bookmark)
        if news is None or now < snapshot.now or Basis.read(now) != snapshot.basis:
            return False
        team_rows = _team_rows()
        known = {key: (team.name, team.quota_gpus) for key, team in snapshot.teams.items() if key}
        if known != {row.id: (row.name, _quota_gpus(row)) for row in team_rows}:
            return False
        if not node_loading.reread_rows(snapshot.node_rows, news.node_ids):
            return False
        undone = {job.id for action in snapshot.state.take_actions() for job in actions.jobs_in(action)}
        if len(job_ids := news.job_ids | snapshot.rehearsed | undone) > changes.MOST_FOLLOWED:
            return False
        snapshot.now, snapshot.bookmark, snapshot.rehearsed = now, news.bookmark, set()
        _update(snapshot, team_rows, job_ids, news.node_ids)
    return True


@contextmanager
def _consistent_reads() -> Iterator[None]:
    """Read from one view of the database, with no lock. `atomic` would take SQLite's write lock."""
    if connection.in_atomic_block:
        yield
        return
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _update(
    snapshot: Snapshot,
    team_rows: list[Any],
    job_ids: set[int] | None,
    node_ids: Collection[int],
    *,
    with_queue: bool = True,
) -> None:
    """Read these jobs, or all, and these nodes. What is cheap, or moves with the clock, is always redone."""
    state, now, basis = snapshot.state, snapshot.now, snapshot.basis
    [sync] = _loops_named(LoopName.SYNC.value) or [Loop()]
    # A change of policy may be the end of a pause.
    listening_since = max(filter(None, [sync.up_since(now), basis.policy_changed_at]))
    if job_ids is not None:
        job_ids |= _moving_with_the_clock(snapshot, is_deaf=listening_since != snapshot.listening_since)
    snapshot.listening_since = listening_since
    state.now_s, state.observed_s = now.timestamp(), sync.ran_at.timestamp() if sync.ran_at else -inf
    [(state.overspent_moves,)] = _overspent_moves() or [(0,)]
    state.expects_alerts = is_cluster() or has_had_a_signal()

    checks = node_loading.read_checks()
    jobs: Jobs = {}
    if job_ids is None or job_ids:
        reader = JobReader(basis, snapshot.nodes, snapshot.teams, now, listening_since, job_ids)
        jobs = _reread_jobs(snapshot, reader, with_queue=with_queue)
        node_loading.pin_checks(checks, jobs, snapshot.nodes)
        jobs |= _reread_others(snapshot, job_ids)
    teams_moved = queue_order.weigh_teams(state, snapshot.teams, team_rows, jobs, now)
    has_turns = queue_order.follow_turns(state, snapshot.turns, jobs)
    if teams_moved or has_turns:
        state.sort_queues()
    state.admit(jobs.values())
    _mark_idle(snapshot)

    prefetch_related_objects(running := _plans_in(PlanState.RUNNING.value), "moves")
    state.plans = [engine_plan(plan, state.jobs, snapshot.nodes) for plan in running]
    changed = node_loading.mark_nodes(state, basis, snapshot.nodes, snapshot.node_rows, node_ids, checks)
    if job_ids or changed or state.plans:
        snapshot.rests_until_s = -inf


def _moving_with_the_clock(snapshot: Snapshot, *, is_deaf: bool) -> set[int]:
    """Return the jobs that read differently as time passes, though their rows stay the same."""
    return snapshot.staying | {
        job.id
        for job in snapshot.state.unsettled
        if job.leaving or job.error_seen_s < inf or (is_deaf and job.heartbeat_s is not None)
    }


def _reread_jobs(snapshot: Snapshot, reader: JobReader, *, with_queue: bool) -> Jobs:
    """Drop the reader's jobs from the state, and return those that are to be admitted in their place."""
    state, (jobs, rows) = snapshot.state, reader.read(with_queue=with_queue)
    for job_id in reader.ids or ():
        snapshot.job_rows.pop(job_id, None)
        snapshot.turns.pop(job_id, None)
    snapshot.job_rows |= rows
    snapshot.turns |= {
        job_id: row.turn
        for job_id, row in rows.items()
        if row.turn is not None and row.state == JobState.QUEUED and not jobs[job_id].waits_on
        if jobs[job_id].is_steered
    }
    snapshot.staying = {job.id for job in jobs.values() if job.stays}
    state.drop([state.jobs[job_id] for job_id in reader.ids or () if job_id in state.jobs])
    return jobs


def _reread_others(snapshot: Snapshot, job_ids: set[int] | None) -> Jobs:
    """Return the observed jobs to admit. If one has changed that is all of them, as they share out GPUs."""
    state, fresh = snapshot.state, observed.current(job_ids)
    kept = {job_id: other for job_id, other in snapshot.others.items() if job_id not in (job_ids or ())}
    if not fresh and len(kept) == len(snapshot.others):
        return {}
    state.drop([state.jobs[job_id] for job_id in state.jobs.keys() & kept])
    snapshot.others = dict(sorted((kept | fresh).items()))
    by_name = {node.name: node for node in snapshot.nodes.values()}
    theirs = as_jobs(
        snapshot.others, by_name, hardware_of(state.racks), for_advice=snapshot.basis.observes_only
    )
    return {job.id: job for job in theirs}


def _team_rows() -> list[Any]:
    return list(
        Team.objects.order_by().values_list("id", "name", "quota_gpus", "used_gpu_s", "used_at", named=True)
    )


def _quota_gpus(team_row: Any) -> float:
    return inf if team_row.quota_gpus is None else float(team_row.quota_gpus)


def _mark_idle(snapshot: Snapshot) -> None:
    since_s = dict(_idle_marks(int(snapshot.state.now_s)))
    for job in filter(None, map(snapshot.state.jobs.get, snapshot.idle | since_s.keys())):
        job.idle_since_s = since_s.get(job.id)
    snapshot.idle = set(since_s)


def engine_plan(plan: Plan, jobs: dict[int, engine.Job], nodes: dict[int, engine.Node]) -> engine.Plan:
    def job(job_id: int) -> engine.Job:
        # A finished job is not in the state. A stand-in lets the plan find that it has gone.
        return jobs.get(job_id) or engine.Job(job_id, 0, 1, 0, engine.Team(""))

    moves = [
        engine.Move(
            job(move.job_id or 0),
            move.attempt,
            seats.parse(move.source, nodes),
            seats.parse(move.destination, nodes),
            move.cost_gpu_s,
            engine.Step(move.step),
        )
        for move in plan.moves.all()
    ]
    for_job = job(plan.for_job_id) if plan.for_job_id else None
    room = [nodes[node_id] for node_id in plan.room]
    return engine.Plan(moves, room, plan.slice_nodes, for_job, plan.id, plan.abort_requested, plan.automatic)
