"""What people ask of jobs. The loops do the rest."""

from dataclasses import asdict

from django.db import transaction
from django.db.models import F, Min
from django.utils import timezone

from apps.accounts.access import Actor, allows, require
from apps.accounts.models import Role, Team, User
from apps.audit.changes import differences
from apps.audit.services import record
from apps.backends.base import JobRequest
from apps.clusters.commands import Act
from apps.engine.model import Cause
from apps.engine.sizing import Hardware, Shape, shape_of
from apps.errors import Conflict, Forbidden, Invalid
from apps.fleet.selectors import find_gpu_type, hardware_by_type
from apps.formats.job.spec import JobSpec, check_field
from apps.jobs import backend
from apps.jobs.elsewhere import require_launched_here
from apps.jobs.models import Job, JobState, LaunchState, Profile
from apps.jobs.selectors import left_running, may_manage, spec_of
from apps.loops.wakeups import LoopName, wake
from apps.queries import compiled

_teams_of_user = compiled(lambda: Team.objects.filter(members=0))
_profiles_named = compiled(lambda: Profile.objects.filter(name="?"))


def draft(spec: JobSpec, actor: Actor) -> Job:
    """Return the job that submitting would make, checked but not saved."""
    require(actor, Role.SUBMITTER)
    backend.require_managing()
    by_type = hardware_by_type()
    gpu_type = spec.gpu_type and find_gpu_type(spec.gpu_type, by_type)
    shape = _shape(spec, [by_type[gpu_type]] if gpu_type else list(by_type.values()))
    team = _team(spec.team, actor)
    # A size in GPUs, or a quota, must still hold on whichever type the job gets.
    is_exact = not shape.shares_node and (spec.gpus or (team and team.quota_gpus is not None))
    sized = asdict(shape) | {"gpu_type": gpu_type, "node_gpus": shape.gpus // shape.nodes if is_exact else 0}
    _check_priority(spec.priority, team, actor)
    profile = _profile(spec, team)
    request = JobRequest(
        shares_node=shape.shares_node,
        recovery=spec.recovery,
        has_command=bool(spec.setup or spec.run),
        image=spec.image,
        profile=profile.options if profile else None,
        secrets=tuple(spec.secrets),
    )
    backend.check_job(request)
    owner = actor if isinstance(actor, User) else None
    return Job(**asdict(spec) | sized | {"owner": owner, "team": team, "profile": profile})


def submit(spec: JobSpec, actor: Actor) -> Job:
    job = draft(spec, actor)
    with transaction.atomic():
        job.save()
        record(actor, "submitted", "job", job.id)
        wake(LoopName.SCHEDULE)
    return job


def resubmit(job: Job, actor: Actor, spec: JobSpec | None = None) -> Job:
    """Submits a copy, or the edited `spec`, as the actor's own job. The original is left as it is."""
    same = spec_of(job, actor)
    copy = draft(spec or same, actor)
    with transaction.atomic():
        copy.save()
        record(actor, "submitted", "job", copy.id, f"from job {job.id}")
        record(actor, "resubmitted", "job", job.id, f"as job {copy.id}")
        wake(LoopName.SCHEDULE)
    return copy


@transaction.atomic
def cancel(job: Job, actor: Actor, reason: str = "") -> None:
    """Cancel the job: at once if it is queued, or else once its ranks have gone. Asking twice is harmless."""
    _require_manager(job, actor, Act.CANCEL)
    why = f"cancelled by {actor}" + (f": {reason}" if reason else "")
    open_job = Job.objects.unfinished().filter(id=job.id)
    if open_job.filter(cancel_requested=False).update(
        cancel_requested=True, ends_because=why, version=F("version") + 1
    ):
        record(actor, "cancel_requested", "job", job.id, reason)
        if open_job.filter(state=JobState.QUEUED).update(
            state=JobState.CANCELLED, reason=why, finished_at=timezone.now()
        ):
            record(actor, "cancelled", "job", job.id, why)
        wake(LoopName.RECOVER, LoopName.SCHEDULE)
    elif left_running(job).exists():  # It was set aside, so it has ended already, and keeps its outcome.
        Job.objects.filter(id=job.id).update(cancel_requested=True)
        left_running(job).update(state=LaunchState.STOPPING, cause=Cause.CANCEL, grace_s=job.grace_s)
        record(actor, "cancel_requested", "job", job.id, reason)
        wake(LoopName.SYNC)
    job.refresh_from_db()
    if not job.cancel_requested:
        raise Conflict(f"job {job.id} has already {job.state}")


@transaction.atomic
def change(job: Job, actor: Actor, *, priority: int | None = None, movable: bool | None = None) -> None:
    _require_manager(job, actor, Act.CHANGE)
    check_field("priority", priority)
    if priority is not None and priority > job.priority:  # What an operator raised may still be lowered.
        _check_priority(priority, job.team, actor)
    changes = {
        name: value for name, value in (("priority", priority), ("movable", movable)) if value is not None
    }
    if not changes:
        return
    before = Job.objects.values(*changes).get(id=job.id)
    if not Job.objects.unfinished().filter(id=job.id).update(**changes, version=F("version") + 1):
        raise Conflict(f"job {job.id} has finished")
    if why := differences(job, before, changes):
        record(actor, "changed", "job", job.id, why)
    wake(LoopName.SCHEDULE)
    job.refresh_from_db()


def _shape(spec: JobSpec, kinds: list[Hardware]) -> Shape:
    """Size the job for the first kind of hardware that can run it, or refuse it as the first does."""
    refusals = []
    for hardware in kinds:
        try:
            return shape_of(hardware, nodes=spec.nodes, gpus=spec.gpus, slice_nodes=spec.slice_nodes)
        except Invalid as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _require_manager(job: Job, actor: Actor, act: Act) -> None:
    require_launched_here(job, act)
    if not may_manage(job, actor):
        raise Forbidden(f"only its team and operators may change job {job.id}")


def _check_priority(priority: int, team: Team | None, actor: Actor) -> None:
    """Refuse a priority above the team's limit. A job with no team gets the lowest limit of any."""
    if priority <= 0 or allows(actor, Role.OPERATOR):
        return
    limit = team.priority_limit if team else Team.objects.aggregate(lowest=Min("priority_limit"))["lowest"]
    if limit is not None and priority > limit:
        whose = f"team {team.name!r}" if team else "a job with no team"
        raise Invalid("priority", f"the limit for {whose} is {limit:,}; an operator can go higher")


def _team(name: str, actor: Actor) -> Team | None:
    own = _teams_of_user(actor.id) if isinstance(actor, User) else []
    if not name:
        if len(own) > 1:
            raise Invalid("team", f"say which of yours: {', '.join(team.name for team in own)}")
        return own[0] if own else None
    team = Team.objects.filter(name=name).first()
    if team is None:
        raise Invalid("team", f"there is no team {name!r}")
    if team not in own and not allows(actor, Role.OPERATOR):
        raise Forbidden(f"you are not in team {name!r}")
    return team


def _profile(spec: JobSpec, team: Team | None) -> Profile | None:
    named = _profiles_named(spec.profile or Profile.DEFAULT)
    profile = next((each for each in named if each.is_open_to(team)), None)
    if spec.profile and profile is None:
        raise Invalid("profile", f"no profile {spec.profile!r} is open to the job's team")
    for name in spec.secrets:
        if profile is None or name not in profile.secrets:
            raise Invalid("secrets", f"the job's profile does not allow {name[:100]!r}")
    return profile
