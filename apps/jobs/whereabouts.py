"""Finds the pods or the Slurm job behind a job, without asking the cluster."""

import shlex
from dataclasses import dataclass

from django.conf import settings

from apps.clusters import names
from apps.clusters.commands import SLURM, Act
from apps.jobs import elsewhere
from apps.jobs.models import Job, JobState

HAS_RANKS = (JobState.STARTING, JobState.RUNNING, JobState.STOPPING)


@dataclass(frozen=True, slots=True)
class Whereabouts:
    kind: str
    name: str
    command: str


def whereabouts(job: Job) -> Whereabouts | None:
    """Say what the job is on its cluster. For one that we launch, that is its latest attempt, if any."""
    if not job.is_launched_here:
        return Whereabouts(job.about.kind, job.external_name, elsewhere.command(job, Act.LOGS))
    if not job.attempt or settings.BACKEND == "local":
        return None
    if settings.BACKEND == "slurm":
        kind, name = SLURM, names.slurm_job(job.id, job.attempt)
        words = ["squeue", "--all", "--name", name]
    else:
        group = names.pod_group(names.job_key(job.id, job.stamp), job.attempt)
        namespace = job.profile.options.get("namespace") if job.profile else None
        kind, name = "Pods", f"{group}-*"
        scope = ["-n", namespace] if namespace else ["-A"]
        words = ["kubectl", "get", "pods", *scope, "-l", f"{names.GROUP}={group}", "-o", "wide"]
    return Whereabouts(kind, name, shlex.join(words) if job.state in HAS_RANKS else "")
