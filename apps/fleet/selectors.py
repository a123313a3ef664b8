from datetime import timedelta
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from apps.audit.models import Event
from apps.engine.sizing import NVL72_GPUS_PER_NODE, Hardware, commonest, default_slice_nodes
from apps.fleet.models import Node, Outage, Rack, Sizes
from apps.queries import compiled

MEASURED_OVER = timedelta(days=90)

_stored_sizes = compiled(lambda: Sizes.objects.all())


class Unavailability(NamedTuple):
    share: float
    days: float


def unavailability() -> Unavailability:
    """Return the share of recent node-time spent failed. Rack failures are left out: no slice size helps."""
    now = timezone.now()
    since = now - MEASURED_OVER
    watched = [now - max(at, since) for at in Node.objects.values_list("installed_at", flat=True)]
    outages = Outage.objects.filter(node__retired=False).exclude(ended_at__lt=since)
    down = [(end or now) - max(start, since) for start, end in outages.values_list("started_at", "ended_at")]
    if not any(watched):
        return Unavailability(0, 0)
    return Unavailability(
        sum(down, timedelta()) / sum(watched, timedelta()), max(watched) / timedelta(days=1)
    )


def rack_history(rack: Rack) -> QuerySet[Event]:
    """Return the events of a rack and its nodes, newest first."""
    of_nodes = Q(kind="node", subject__in=rack.nodes.values("name"))
    return Event.objects.filter(Q(kind="rack", subject=rack.name) | of_nodes)


def hardware() -> Hardware:
    for sizes in _stored_sizes():
        return Hardware(
            largest_rack=sizes.largest_rack, slice_nodes=sizes.slice_nodes, gpus_per_node=sizes.gpus_per_node
        )
    return counted_hardware()


def counted_hardware() -> Hardware:
    """Work out the fleet's sizes from its nodes. An empty fleet gets those of NVL72 racks."""
    groups = (
        Node.objects.exclude(rack__name=Rack.NONE)
        .order_by()
        .values_list("rack_id", "gpu_count")
        .annotate(Count("id"))
    )
    rack_sizes: dict[int, int] = {}
    node_sizes: list[int] = []
    for rack_id, gpus, nodes in groups:
        rack_sizes[rack_id] = rack_sizes.get(rack_id, 0) + nodes
        node_sizes += [gpus] * nodes
    if not rack_sizes:
        return Hardware()
    return Hardware(
        largest_rack=max(rack_sizes.values()),
        slice_nodes=default_slice_nodes(rack_sizes.values()),
        gpus_per_node=commonest(node_sizes, NVL72_GPUS_PER_NODE),
    )
