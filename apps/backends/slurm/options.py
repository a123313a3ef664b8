"""What a profile and a job may ask of Slurm."""

import math
import re
from collections.abc import Mapping
from typing import Any

from apps.backends.base import AttemptSpec, JobRequest
from apps.errors import Invalid

# Each is the sbatch option of the same name. Those that choose nodes or end a job are the console's alone.
PROFILE_OPTIONS = ("account", "partition", "qos", "time", "wckey", "licenses", "network")
_VALUE = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.,:=@+-]{0,199}")
_TIME = re.compile(r"([0-9]+-)?[0-9]+(:[0-9]+){0,2}|UNLIMITED")


def check_profile(options: Mapping[str, Any], pool: str) -> None:
    for name, value in options.items():
        if name not in PROFILE_OPTIONS:
            raise Invalid(
                "options", f"Slurm profiles have no {name[:50]!r}; use {', '.join(PROFILE_OPTIONS)}"
            )
        if not isinstance(value, str) or not _VALUE.fullmatch(value):
            raise Invalid("options", f"{name} must be text of letters, digits and _.,:=@+-")
    if not _TIME.fullmatch(options.get("time", "0")):
        raise Invalid("options", "time must be like 90, 12:00:00, 7-0 or UNLIMITED")
    if pool and options.get("partition", pool) != pool:
        raise Invalid("options", f"partition must be the console's pool, {pool}, or be left out")


def check_job(job: JobRequest) -> None:
    if job.recovery == "replace":
        raise Invalid("recovery", "Slurm cannot add a node to a running allocation, so use restart")
    if job.shares_node:
        raise Invalid("gpus", "allocations on Slurm are exclusive, so ask for whole nodes")
    if job.image:
        raise Invalid("image", "jobs on Slurm run on the node itself; start a container from run")
    if job.secrets:
        raise Invalid("secrets", "Slurm keeps no secrets; read them from a file that the job's user owns")


def sbatch_options(attempt: AttemptSpec, pool: str) -> list[str]:
    options = {"partition": pool} if pool else {}
    if attempt.time_limit_s:
        # The console ends the job at its limit. Slurm's comes later, so as not to cut the grace short.
        options["time"] = str(math.ceil((attempt.time_limit_s + attempt.grace_s) / 60) + 1)
    options |= {name: attempt.profile[name] for name in PROFILE_OPTIONS if name in attempt.profile}
    return [f"--{name}={value}" for name, value in options.items()]
