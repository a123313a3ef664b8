"""What the engine decided, as data. The live loops commit these; the simulator plays them out."""

from dataclasses import dataclass

from apps.engine.model import Cause, Job, Move, Node, Outcome, Plan, Seats, Step


@dataclass(slots=True)
class Claim:
    """The job's seats or next seats changed."""

    job: Job


@dataclass(slots=True)
class Start:
    """Launch these ranks: all of them for a new attempt, or a few that replace lost ones."""

    job: Job
    attempt: int
    seats: Seats
    is_new_attempt: bool


@dataclass(slots=True)
class Stop:
    job: Job
    attempt: int
    cause: Cause
    grace_s: int
    why: str
    ranks: frozenset[int] | None
    """None for the whole attempt."""
    failed_on: Node | None = None
    """After the job's own error, the node of the rank that failed first."""
    is_free_restart: bool = False
    """The job recovers on the error's exit code, so no retry was used."""


@dataclass(slots=True)
class Unstop:
    """The cluster refused the stop of a steered job, which runs on."""

    job: Job
    attempt: int
    why: str


@dataclass(slots=True)
class Release:
    """These launches are over. Those in `stuck` never went, and keep their nodes closed until they do."""

    job: Job
    attempt: int
    ranks: frozenset[int] | None
    stuck: frozenset[int]
    ran_s: float


@dataclass(slots=True)
class Finish:
    job: Job
    outcome: Outcome
    why: str


@dataclass(slots=True)
class Note:
    """A decision worth a line in the job's history, which the claims alone would not explain."""

    job: Job
    what: str
    why: str


@dataclass(slots=True)
class BeginPlan:
    plan: Plan


@dataclass(slots=True)
class AdvanceMove:
    plan: Plan
    move: Move
    step: Step


@dataclass(slots=True)
class EndPlan:
    plan: Plan
    aborted_because: str


JobAction = Claim | Start | Stop | Unstop | Release | Finish | Note
PlanAction = BeginPlan | AdvanceMove | EndPlan
Action = JobAction | PlanAction


def jobs_in(action: Action) -> list[Job]:
    """Return the jobs that the action may have changed."""
    if isinstance(action, JobAction):
        return [action.job]
    plan = action.plan
    return [*(move.job for move in plan.moves), *([plan.for_job] if plan.for_job else [])]
