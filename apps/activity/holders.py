"""Finds which job holds which GPUs now, whatever its origin."""

from collections.abc import Iterator
from functools import cache
from math import inf

from django.conf import settings

from apps.activity.attribution import Holder
from apps.backends.slurm.record import AttemptRecord
from apps.clusters.slurm.jobs import job_id_in
from apps.engine.model import Origin
from apps.fleet.models import Node
from apps.jobs.backend import is_cluster
from apps.jobs.models import Attempt, Launch, LaunchState


def current() -> list[Holder]:
    return [*_scheduled(), *_observed()]


def _scheduled() -> Iterator[Holder]:
    live = Launch.objects.filter(gone_at=None, released=False, attempt__ended_at=None).order_by()
    columns = ("id", "attempt__job", "attempt__number", "attempt__job__external_name", "rank", "node")
    picks_devices, slurm_id = not is_cluster(), cache(_slurm_id)
    for launch_id, job_id, attempt, name, rank, node_id, mask, at, state, node_gpus, uid in live.values_list(
        *columns, "gpu_mask", "started_at", "state", "node__gpu_count", "attempt__job__external_id"
    ):
        # A rank that waits to start is not measured: what its GPUs do is not its doing.
        since_s = inf if state == LaunchState.PENDING else at.timestamp() if at else 0
        gpus, devices = mask.bit_count(), mask if picks_devices else 0
        name = job_id_in(uid) or name
        if not name and settings.BACKEND == "slurm" and gpus < node_gpus:
            name = slurm_id(job_id, attempt)
        pod_suffix = "" if name else f"-r{rank}-{launch_id}"
        yield Holder(job_id, rank, node_id, gpus, since_s, attempt, devices, name, pod_suffix)


def _slurm_id(job_id: int, attempt: int) -> str:
    """Return Slurm's id for an attempt that we launched, or nothing if the shared folder does not say."""
    try:
        claim = AttemptRecord(settings.SLURM_DIR, job_id, attempt).claim()
    except OSError:
        return ""
    return str(claim.slurm_id) if claim and claim.slurm_id else ""


def _observed() -> Iterator[Holder]:
    node_ids = dict(Node.objects.values_list("name", "id"))
    running = Attempt.objects.filter(ended_at=None, job__origin=Origin.OBSERVED).order_by()
    columns = ("job", "number", "job__external_id", "job__external_name", "job__seen__seats", "started_at")
    for job_id, attempt, uid, name, seats, at in running.values_list(*columns):
        name = job_id_in(uid) or name
        for rank, (node, gpus) in enumerate(seats or ()):
            # On a node outside the fleet it has GPUs that we never measure, so it is never idle.
            yield Holder(job_id, rank, node_ids.get(node, 0), gpus, at.timestamp(), attempt, name=name)
