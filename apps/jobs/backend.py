"""The backend that the settings name, and what it and the mode allow."""

from functools import cache
from pathlib import Path

from django.conf import settings

from apps.backends.base import Backend, Cluster, JobRequest
from apps.backends.charge import Charge
from apps.backends.local import LocalBackend
from apps.backends.steering import Steerer
from apps.errors import Conflict, Invalid

stand_in: Cluster | None = None
"""The demo's simulated cluster. Once it is set, this process reaches no real one."""


def is_cluster() -> bool:
    return bool(settings.BACKEND != "local")


def observes_only() -> bool:
    return is_cluster() and not settings.MANAGES


def require_managing() -> None:
    if observes_only():
        raise Conflict("this console only observes its cluster; RACKCONSOLE_MODE=manage lets it run jobs")


def get_charge() -> Charge | None:
    return get_cluster().charge if is_cluster() and settings.MANAGES else None


def local_folder() -> Path:
    return settings.DATA_DIR / "ranks"


def pod_logs_folder() -> Path:
    return settings.DATA_DIR / "pod-logs"


def get_backend() -> Backend:
    return get_cluster() if is_cluster() else _local(local_folder(), settings.LOCAL_COMMANDS)


def get_cluster() -> Cluster:
    return stand_in or _configured_cluster()


@cache
def _configured_cluster() -> Cluster:
    """Return the configured cluster. A process has one, as it keeps what it has seen between calls."""
    if settings.BACKEND == "kubernetes":
        from apps.backends.kubernetes import KubernetesBackend
        from apps.clusters.kubernetes.conditions import chosen

        return KubernetesBackend(
            manages=settings.MANAGES,
            rack_label=settings.RACK_LABEL,
            spine_label=settings.SPINE_LABEL,
            pool=settings.POOL,
            folder=pod_logs_folder(),
            conditions=chosen(settings.NODE_CONDITIONS),
        )
    from apps.backends.slurm import SlurmBackend

    return SlurmBackend(
        manages=settings.MANAGES,
        pool=settings.POOL,
        user=settings.SLURM_USER,
        folder=settings.SLURM_DIR,
        intake=settings.SLURM_INTAKE,
    )


@cache
def _local(root: Path, run_commands: bool) -> LocalBackend:
    return LocalBackend(root, run_commands=run_commands)


def check_job(job: JobRequest) -> None:
    if is_cluster():
        get_cluster().check_job(job)
    elif job.secrets:
        raise Invalid("secrets", "the local backend has no secrets")
    elif job.has_command and not settings.LOCAL_COMMANDS:
        raise Invalid(
            "run",
            "commands would run as the server's own user, so they are off unless it listens on loopback "
            "or RACKCONSOLE_LOCAL_COMMANDS is set",
        )


def check_profile(options: object, secrets: object) -> None:
    if not isinstance(secrets, list) or not all(isinstance(name, str) for name in secrets):
        raise Invalid("secrets", "must be a list of names")
    if not isinstance(options, dict):
        raise Invalid("options", "must be an object")
    if is_cluster():
        get_cluster().check_profile(options)
    elif options:
        raise Invalid("options", "the local backend takes none")


def get_steerer() -> Steerer | None:
    """Return what steers the cluster's own jobs, if this console does."""
    return get_cluster().steerer if is_cluster() and not observes_only() else None
