"""Reads the database into the engine's state, in a fixed number of queries."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from math import inf
from typing import Any

from django.db import connection
from django.db.models import BigIntegerField, F, Q, Sum, Value, Window
from django.db.models.functions import Cast, RowNumber
from django.utils import timezone

from apps import bulk, clock
from apps.accounts.models import Team
from apps.control.decider import seats
from apps.control.decider.job_rows import JOB_FIELDS, PROGRESS_FIELDS, add_progress, engine_job
from apps.control.models import Plan, PlanState, Policy, Survey
from apps.engine import fairshare, holds
from apps.engine import model as engine
from apps.engine.model import Cause, Exit, Health, Seat
from apps.engine.others import as_jobs, hardware_of
from apps.engine.state import State
from apps.fleet.models import Condition, Hold, Node, Rack
from apps.health.models import NodeCheck, Verdict
from apps.health.selectors import has_had_a_signal
from apps.jobs import observed
from apps.jobs.backend import is_cluster, observes_only
from apps.jobs.models import Attempt, Claim, Job, JobQuerySet, JobState, Launch, NodeList, Profile
from apps.jobs.selectors import first_among
from apps.loops.models import Loop
from apps.loops.wakeups import LoopName

HEALTHS = {health.value: health for health in Health}  # Calling an enum is slow.


@dataclass(slots=True)
class Snapshot:
    """The engine's state, and what a commit needs to know of the rows that it came from."""

    state: State
    now: datetime
    nodes: dict[int, engine.Node]
    teams: dict[int | None, engine.Team]
    job_rows: dict[int, Any]
    hold_ids: list[int]


def load(now: datetime | None = None, *, queue_front: int | None = None) -> Snapshot:
    """Load a snapshot. With `queue_front`, the queue may end after that many places: do not decide on it."""
    with _consistent_reads():
        now = now or timezone.now()
        hold_rows = list(Hold.objects.standing(now).select_related("team"))
        racks, nodes = _load_fleet()
        standing = [engine_hold(row, racks, nodes) for row in hold_rows]
        holds.apply(standing, now.timestamp())
        teams = _load_teams(now)
        unfinished = _unfinished_jobs(queue_front).with_holds_only()
        rows = {row.id: row for row in unfinished.values_list(*JOB_FIELDS, named=True)}
        jobs = {job_id: engine_job(row, teams[row.team_id]) for job_id, row in rows.items()}
        _add_progress(jobs)
        _add_claims(jobs, nodes)
        _add_checks(jobs, nodes)
        if is_cluster():
            _add_selectors(jobs)
        sync = Loop.objects.filter(name=LoopName.SYNC).first() or Loop()
        settings = Policy.current()
        # A change of policy may be the end of a pause.
        _add_steering(jobs, now.timestamp() - settings.move_cooldown_s)
        _add_attempts(jobs, now, listening_since=max(filter(None, [sync.up_since(now), settings.changed_at])))
        _add_turns(jobs)
        _add_launch_news(jobs, nodes, now)
        running = Plan.objects.filter(state=PlanState.RUNNING).order_by("id").prefetch_related("moves")
        plans = [engine_plan(plan, jobs, nodes) for plan in running]
        expects_alerts = is_cluster() or has_had_a_signal()
        idle_since_s = _idle_marks(now)
        others, is_stale = observed.current(), Survey.is_stale()

    for plan in plans:
        for node in plan.room:
            node.opened |= plan.for_job is None
    for node in nodes.values() if is_stale else ():
        node.health = Health.FAILED if node.health is Health.FAILED else Health.UNKNOWN
    by_name = {node.name: node for node in nodes.values()} if others else {}
    theirs = as_jobs(others, by_name, hardware_of(racks), for_advice=observes_only()) if others else []
    state = State(racks, [*jobs.values(), *theirs], policy=settings.for_engine(), now_s=now.timestamp())
    for job_id in idle_since_s.keys() & state.jobs.keys():
        state.jobs[job_id].idle_since_s = idle_since_s[job_id]
    state.plans, state.holds, state.expects_alerts = plans, standing, expects_alerts
    state.observed_s = sync.ran_at.timestamp() if sync.ran_at else -inf
    return Snapshot(state, now, nodes, teams, rows, [hold.id for hold in hold_rows])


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


def _load_fleet() -> tuple[list[engine.Rack], dict[int, engine.Node]]:
    racks, failed_racks = {}, set()
    for rack_id, name, health, gpu_type, spine, alias in Rack.objects.values_list(
        "id", "name", "health", "gpu_type", "spine", "alias"
    ):
        racks[rack_id] = engine.Rack(rack_id, name, name == Rack.NONE, gpu_type, spine, alias)
        if health == Health.FAILED:
            failed_racks.add(rack_id)
    nodes = {}
    columns = ("id", "name", "rack_id", "gpu_count", "health", "blocked_by")
    for node_id, name, rack_id, gpus, health, blocked_by in Node.objects.values_list(*columns):
        health = Health.FAILED if rack_id in failed_racks else HEALTHS[health]
        nodes[node_id] = engine.Node(
            node_id, name, racks[rack_id], gpus, health, bool(blocked_by), blocked_by
        )
    for node_id in Node.objects.exclude(failing_jobs=[]).values_list("id", flat=True):
        nodes[node_id].flagged = True
    return list(racks.values()), nodes


def engine_hold(row: Hold, racks: list[engine.Rack], nodes: dict[int, engine.Node]) -> holds.Hold:
    if row.node_id:
        held = [nodes[row.node_id]] if row.node_id in nodes else []
    else:
        held = next((rack.nodes for rack in racks if rack.id == row.rack_id), [])
    ends_s = row.ends_at.timestamp() if row.ends_at else inf
    team = row.team.name if row.team else ""
    return holds.Hold(frozenset(held), row.starts_at.timestamp(), ends_s, team, row.drains, row.evicts)


def _unfinished_jobs(queue_front: int | None) -> JobQuerySet:
    jobs = Job.objects.unfinished().order_by()
    if not queue_front:
        return jobs if queue_front is None else jobs.exclude(state=JobState.QUEUED)
    # Fair share orders the teams, so the front of the queue is among the fronts of theirs.
    order = ["preemptible", "-displaced", "-priority", "turn", "submitted_at", "id"]
    queued = jobs.filter(state=JobState.QUEUED).annotate(place=Window(RowNumber(), "team_id", order))
    return jobs.filter(
        ~Q(state=JobState.QUEUED) | Q(id__in=queued.filter(place__lte=queue_front).values("id"))
    )


def _load_teams(now: datetime) -> dict[int | None, engine.Team]:
    """Load the engine's teams by id. Jobs with no team count as one team with no quota."""
    teams: dict[int | None, engine.Team] = {None: engine.Team("")}
    for team in Team.objects.all():
        quota_gpus = inf if team.quota_gpus is None else team.quota_gpus
        age_s = (now - (team.used_at or now)).total_seconds()
        teams[team.id] = engine.Team(team.name, quota_gpus, fairshare.decayed(team.used_gpu_s, age_s))
    return teams


def _add_progress(jobs: dict[int, engine.Job]) -> None:
    """Load attempts, retries and moves for the jobs that have any. Most queued jobs have none."""
    untouched = Job()
    touched = Job.objects.unfinished().exclude(**{name: getattr(untouched, name) for name in PROGRESS_FIELDS})
    for row in touched.order_by().values_list("id", *PROGRESS_FIELDS, named=True):
        if job := jobs.get(row.id):
            add_progress(job, row)


def _add_steering(jobs: dict[int, engine.Job], asked_again_before_s: float) -> None:
    steered = Job.objects.unfinished().filter(origin=engine.Origin.STEERED).order_by()
    columns = ("id", "external_name", "only_nodes", "can_stop", "waits_on", "wanted_ranks", "outcome")
    if not (rows := [row for row in steered.values_list(*columns, named=True) if row.id in jobs]):
        return
    lists = NodeList.objects.filter(digest__in={row.only_nodes for row in rows})
    names = {digest: frozenset(listed) for digest, listed in lists.values_list("digest", "names")}
    for row in rows:
        job = jobs[row.id]
        job.origin, job.external_name, job.only_nodes = (
            engine.Origin.STEERED,
            row.external_name,
            names.get(row.only_nodes),
        )
        job.can_stop, job.waits_on, job.wanted_ranks = row.can_stop, row.waits_on, frozenset(row.wanted_ranks)
        job.outcome = engine.Outcome(row.outcome) if row.outcome else None
        job.stays = job.stop_refused_s > asked_again_before_s
        job.time_limit_s += job.ran_s  # A cluster gives each start the whole limit.


def _add_turns(jobs: dict[int, engine.Job]) -> None:
    """Have the jobs that their cluster orders queue as one team, and trade their places to fit that order."""
    rows = Job.objects.filter(state=JobState.QUEUED, origin=engine.Origin.STEERED, turn__isnull=False)
    if not any(job.is_steered for job in jobs.values()):
        return
    ordered = [
        jobs[job_id] for job_id in rows.order_by("turn").values_list("id", flat=True) if job_id in jobs
    ]
    ordered = [job for job in ordered if not job.waits_on]
    use_gpu_s = sum(job.team.recent_gpu_s for job in ordered) / max(len(ordered), 1)
    for job, place in zip(ordered, sorted((job.submitted_s, job.id) for job in ordered), strict=True):
        job.stands_as = (use_gpu_s, *place)


def _add_selectors(jobs: dict[int, engine.Job]) -> None:
    """Keep our own jobs to the nodes that their profiles select. A node check has its node already."""
    selective = Profile.objects.filter(only_nodes__isnull=False).values_list("id", "only_nodes")
    if not (names := {profile_id: frozenset(listed or ()) for profile_id, listed in selective}):
        return
    rows = Job.objects.unfinished().filter(profile__in=names).order_by().values_list("id", "profile")
    for job_id, profile_id in rows:
        if (job := jobs.get(job_id)) and not job.checked_node:
            job.only_nodes = names[profile_id]


def _add_claims(jobs: dict[int, engine.Job], nodes: dict[int, engine.Node]) -> None:
    bit = Cast(Value(1), BigIntegerField()).bitleftshift(F("gpu__index"))
    seats = Claim.objects.values_list("job_id", "is_next", "rank", "gpu__node_id")
    rows = seats.annotate(mask=Cast(Sum(bit), BigIntegerField()))
    for job_id, is_next, rank, node_id, mask in sorted(bulk.read(rows)):
        job, node = jobs[job_id], nodes[node_id]
        seat = node.whole if mask == node.whole.gpus else Seat(node, mask)
        (job.next_seats if is_next else job.seats)[rank] = seat


def _add_checks(jobs: dict[int, engine.Job], nodes: dict[int, engine.Node]) -> None:
    """Pin each check to its node. That node counts as suspect, so it takes no other work."""
    checks = NodeCheck.objects.filter(job__isnull=False, job__finished_at=None)
    for job_id, node_id, verdict, condition, rack_health in checks.values_list(
        "job", "node", "verdict", "node__condition", "node__rack__health"
    ):
        if job := jobs.get(job_id):
            # A node that has left the fleet gets a stand-in, on which nothing can start.
            node = nodes.get(node_id) or engine.Node(node_id, "", engine.Rack(0, ""), 0, Health.FAILED)
            job.checked_node = node
            # As for any job, a moment's silence does not stop it. Slurm reports one after each undrain.
            is_up = condition == Condition.READY or (condition == Condition.NOT_READY and bool(job.seats))
            is_ready = node_id in nodes and is_up and rack_health != Health.FAILED
            if verdict == Verdict.PENDING and is_ready and not _has_other_claims(node, job, jobs):
                node.health = Health.SUSPECT


def _has_other_claims(node: engine.Node, check: engine.Job, jobs: dict[int, engine.Job]) -> bool:
    """Return whether a job is still on the node. Recovery must go on seeing such a node as failed."""
    return any(seat.node is node for job in jobs.values() if job is not check for seat in job.seats.values())


def _add_attempts(jobs: dict[int, engine.Job], now: datetime, listening_since: datetime) -> None:
    columns = ("job_id", "started_at", "let_in", "cause", "checkpoint_at", "heartbeat_at")
    for row in (
        Attempt.objects.filter(ended_at=None)
        .exclude(job__origin=engine.Origin.OBSERVED)
        .order_by("job_id")
        .values_list(*columns, named=True)
    ):
        job = jobs[row.job_id]
        job.running, job.started_s, job.passed_reservation = True, row.started_at.timestamp(), row.let_in
        job.cause = Cause(row.cause) if row.cause else None
        job.checkpoint_s = row.checkpoint_at.timestamp() if row.checkpoint_at else None
        # Heartbeats sent while the console was down were lost, so silence counts only from its return.
        job.heartbeat_s = max(row.heartbeat_at, listening_since).timestamp() if row.heartbeat_at else None
        job.team.recent_gpu_s += fairshare.recent_use_gpu_s(job.gpus, now.timestamp() - job.started_s)


def _idle_marks(now: datetime) -> dict[int, int | None]:
    marked = Attempt.objects.filter(ended_at=None, idle_until_s__gt=now.timestamp()).order_by()
    return dict(marked.values_list("job_id", "idle_since_s"))


def _add_launch_news(jobs: dict[int, engine.Job], nodes: dict[int, engine.Node], now: datetime) -> None:
    news = Launch.objects.filter(released=False).exclude(gone_at=None, cause="", misplaced="").order_by()
    columns = (
        "rank",
        "grace_s",
        "stop_sent_at",
        "gone_at",
        "exit_code",
        "signalled",
        "misplaced",
        "stop_refusal",
        "attempt__job__recover_on_exit_codes",
    )
    for row in news.values_list("attempt__job_id", *columns, named=True):
        job = jobs[row.attempt__job_id]
        job.stop_refusal = row.stop_refusal or job.stop_refusal
        if row.misplaced:
            job.misplaced, job.misplaced_ranks = row.misplaced, job.misplaced_ranks | {row.rank}
        if row.grace_s is not None:
            sent_s = clock.wait_began_s(row.stop_sent_at.timestamp()) if row.stop_sent_at else now.timestamp()
            job.leaving[row.rank] = sent_s + row.grace_s
        if row.gone_at:
            job.exits[row.rank] = _exit(row.exit_code, row.signalled)
            if job.exits[row.rank] is Exit.ERROR:
                job.error_seen_s = min(job.error_seen_s, clock.wait_began_s(row.gone_at.timestamp()))
                job.error_is_recoverable |= row.exit_code in row.attempt__job__recover_on_exit_codes
    _put_first_failures_first(jobs)
    stuck = Launch.objects.filter(released=True, gone_at=None).order_by()
    for node_id in stuck.values_list("node_id", flat=True):
        if node_id in nodes:
            nodes[node_id].stuck = True


def _put_first_failures_first(jobs: dict[int, engine.Job]) -> None:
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
