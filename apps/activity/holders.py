"""Finds which job holds which GPUs now, whatever its origin."""

from apps.activity.attribution import Holder
from apps.fleet.models import Node
from apps.jobs.backend import is_cluster
from apps.jobs.models import Attempt, Launch, LaunchState


def current() -> list[Holder]:
    return [*_scheduled(), *_observed()]


def _scheduled() -> list[Holder]:
    live = Launch.objects.filter(gone_at=None, released=False, state=LaunchState.RUNNING).order_by()
    rows = live.values_list("attempt__job", "rank", "node", "gpu_mask", "started_at", "attempt__number")
    picks_devices = not is_cluster()
    return [
        Holder(job, rank, node, mask.bit_count(), at.timestamp() if at else 0, number, mask * picks_devices)
        for job, rank, node, mask, at, number in rows
    ]


def _observed() -> list[Holder]:
    node_ids = dict(Node.objects.values_list("name", "id"))
    running = Attempt.objects.filter(ended_at=None, job__origin="observed").order_by()
    rows = running.values_list("job", "job__seen__seats", "started_at", "number")
    return [
        Holder(job, rank, node_ids.get(name, 0), gpus, at.timestamp(), number)
        for job, seats, at, number in rows
        for rank, (name, gpus) in enumerate(seats or ())
    ]
