"""How a job's row becomes the engine's job, and how the engine's decisions become rows again."""

from datetime import UTC, datetime
from math import inf
from typing import Any

from apps.engine import actions
from apps.engine import model as engine
from apps.jobs.models import JobState
from apps.words import listing

ASKED = (
    *("id", "nodes", "slice_nodes", "gpus", "shares_node", "gpu_type", "node_gpus", "same_spine"),
    *("priority", "movable", "preemptible", "grace_s"),
)
"""The columns that the engine's job has under the same name. Add one here for the engine to see it."""
JOB_FIELDS = (
    *ASKED,
    "team_id",
    "submitted_at",
    "recovery",
    "retries",
    "time_limit_s",
    "holds_only",
    *("version", "state", "attempt", "origin", "turn", "profile_id"),
)
PROGRESS = (
    "attempt",
    "ran_s",
    "stalls",
    "moves",
    "displaced",
    "awaits_move",
    "awaits_alert",
    "kept_gpu_type",
    "ends_because",
)
PROGRESS_TIMES = {
    "stop_refused_at": "stop_refused_s",
    "moved_at": "moved_s",
    "defrag_after": "defrag_after_s",
    "forgiven_at": "fault_budget_until_s",
}
PROGRESS_FIELDS = (*PROGRESS, *PROGRESS_TIMES, "retries_used", "cancel_requested", "avoided")

LAST_DATE_S = datetime(9999, 1, 1, tzinfo=UTC).timestamp()
RECOVERIES = {recovery.value: recovery for recovery in engine.Recovery}  # Calling an enum is slow.


def engine_job(row: Any, team: engine.Team) -> engine.Job:
    """Make the engine's job from a `Job`, or from a named row with `JOB_FIELDS`."""
    return engine.Job(
        **{name: getattr(row, name) for name in ASKED},
        team=team,
        submitted_s=row.submitted_at.timestamp(),
        recovery=RECOVERIES[row.recovery],
        holds_only=row.holds_only,
        retries_left=row.retries,
        time_limit_s=row.time_limit_s or inf,
    )


def add_progress(job: engine.Job, row: Any) -> None:
    """Give the job what a named row with `PROGRESS_FIELDS` says of its attempts, retries and moves."""
    for name in PROGRESS:
        setattr(job, name, getattr(row, name))
    for column, name in PROGRESS_TIMES.items():
        if at := getattr(row, column):
            setattr(job, name, at.timestamp())
    job.retries_left -= row.retries_used
    job.cancelled = row.cancel_requested
    job.avoided = tuple(engine.Avoided(*each) for each in row.avoided)


def progress_of(job: engine.Job, row: Any) -> dict[str, Any]:
    """Return the columns that `add_progress` reads, as the engine has left them."""
    values = {name: getattr(job, name) for name in (*PROGRESS, "avoided")}
    values |= {column: moment(getattr(job, name)) for column, name in PROGRESS_TIMES.items()}
    values["retries_used"] = row.retries - job.retries_left
    # It was sized for the commonest GPU type, and may have been given another.
    return values if job.node_gpus or job.gpus == row.gpus else values | {"gpus": job.gpus}


def changes_for(action: actions.JobAction, now: datetime) -> dict[str, Any]:
    """Return the other columns of the job's row that the action sets."""
    match action:
        case actions.Start():
            return {"reason": ""} | ({"state": JobState.STARTING} if action.is_new_attempt else {})
        case actions.Stop() | actions.Note(what="awaiting_alert"):
            return {"reason": action.why}
        case actions.Unstop():
            return {"state": JobState.RUNNING, "reason": ""}
        case actions.Finish():
            return {"state": action.outcome.value, "reason": action.why, "finished_at": now}
    return {}


def history_line(action: actions.JobAction) -> tuple[str, str] | None:
    """Return the audit log's word for the action and its reason, if it gets a line there."""
    match action:
        case actions.Start():
            racks = listing(list({str(node.rack): None for node, _ in action.seats.values()}))
            if action.is_new_attempt:
                return "started", f"attempt {action.attempt} in {racks}"
            return "replaced", f"{_ranks(list(action.seats))} in {racks}"
        case actions.Stop():
            return "stopping", action.why
        case actions.Unstop():
            return "stop_refused", action.why
        case actions.Release() if action.stuck:
            return "stuck", f"gave up waiting for {_ranks(list(action.stuck))}"
        case actions.Finish():
            return action.outcome, action.why
        case actions.Note():
            return action.what, action.why
    return None


def moment(time_s: float) -> datetime | None:
    """Turn one of the engine's times into a date. Its infinities mean never, and give None."""
    return datetime.fromtimestamp(time_s, UTC) if abs(time_s) < LAST_DATE_S else None


def _ranks(ranks: list[int]) -> str:
    return f"{'rank' if len(ranks) == 1 else 'ranks'} {listing([str(rank) for rank in sorted(ranks)])}"
