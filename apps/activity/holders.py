"""Finds which job holds which GPUs now, whatever its origin."""

from collections.abc import Iterator

from apps.activity.attribution import Holder
from apps.engine.model import Origin
from apps.fleet.models import Node
from apps.jobs.backend import is_cluster
from apps.jobs.models import Attempt, Launch


def current() -> list[Holder]:
    return [*_scheduled(), *_observed()]


def _scheduled() -> Iterator[Holder]:
    live = Launch.objects.filter(gone_at=None, released=False, attempt__ended_at=None).order_by()
    columns = ("id", "attempt__job", "attempt__number", "attempt__job__external_name", "rank", "node")
    picks_devices = not is_cluster()
    for launch_id, job_id, attempt, name, rank, node_id, mask, at in live.values_list(
        *columns, "gpu_mask", "started_at"
    ):
        since_s, devices = at.timestamp() if at else 0, mask if picks_devices else 0
        pod_suffix = "" if name else f"-r{rank}-{launch_id}"
        yield Holder(job_id, rank, node_id, mask.bit_count(), since_s, attempt, devices, name, pod_suffix)


def _observed() -> Iterator[Holder]:
    node_ids = dict(Node.objects.values_list("name", "id"))
    running = Attempt.objects.filter(ended_at=None, job__origin=Origin.OBSERVED).order_by()
    columns = ("job", "number", "job__external_name", "job__seen__seats", "started_at")
    for job_id, attempt, name, seats, at in running.values_list(*columns):
        for rank, (node, gpus) in enumerate(seats or ()):
            # On a node outside the fleet it has GPUs that we never measure, so it is never idle.
            yield Holder(job_id, rank, node_ids.get(node, 0), gpus, at.timestamp(), attempt, name=name)
