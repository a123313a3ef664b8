"""Refuses to act on a job whose cluster owns its life, and says how its owner can."""

from apps.clusters.commands import Act, command_for
from apps.errors import Conflict
from apps.jobs.models import Job

PURPOSES = {
    Act.CANCEL: "to cancel it",
    Act.RESUBMIT: "to run it again",
    Act.CHANGE: "to change it",
    Act.LOGS: "to find its logs",
}


def command(job: Job, act: Act) -> str:
    return command_for(act, job.about.kind, job.external_name)


def require_launched_here(job: Job, act: Act) -> None:
    if not job.is_launched_here:
        raise Conflict(f"job {job.id} belongs to its cluster; {PURPOSES[act]}, use `{command(job, act)}`")
