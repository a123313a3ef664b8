from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from apps.audit.models import Event
from apps.engine.sizing import NVL72_GPUS_PER_NODE, Hardware, commonest, default_slice_nodes
from apps.errors import Invalid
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
    """Return the sizes of the commonest GPU type."""
    return next(iter(hardware_by_type().values()))


def hardware_by_type() -> dict[str, Hardware]:
    """Return the sizes of each GPU type, commonest first. Racks of no known type are under the empty name."""
    for sizes in _stored_sizes():
        stored = sizes.by_type or [("", sizes.largest_rack, sizes.slice_nodes, sizes.gpus_per_node)]
        return {name: Hardware(*numbers) for name, *numbers in stored}
    return counted_hardware()


def counted_hardware() -> dict[str, Hardware]:
    """Count the sizes that `hardware_by_type` returns. Before any import, they are an NVL72's."""
    nodes = Node.objects.exclude(rack__name=Rack.NONE).order_by()
    racks: defaultdict[str, Counter[int]] = defaultdict(Counter)
    gpus: defaultdict[str, list[int]] = defaultdict(list)
    for name, rack_id, size, count in nodes.values_list("rack__gpu_type", "rack", "gpu_count").annotate(
        Count("id")
    ):
        racks[name][rack_id] += count
        gpus[name] += [size] * count
    return {
        name: Hardware(
            max(racks[name].values()),
            default_slice_nodes(racks[name].values()),
            commonest(gpus[name], NVL72_GPUS_PER_NODE),
        )
        for name in sorted(racks, key=lambda name: (-racks[name].total(), name))
    } or {"": Hardware()}


def gpu_types_to_choose() -> list[str]:
    """Return the named GPU types. A fleet of one type offers no choice."""
    names = hardware_by_type()
    return sorted(filter(None, names)) if len(names) > 1 else []


def has_spines() -> bool:
    return Rack.objects.exclude(spine="").exists()


def find_gpu_type(asked: str, known: Collection[str]) -> str:
    """Return the fleet's spelling of a GPU type, or refuse it with the types that there are."""
    for name in known:
        if name and name.casefold() == asked.strip().casefold():
            return name
    names = ", ".join(sorted(filter(None, known)))
    has = f"the fleet has {names}" if names else "none of the fleet's racks has a known type"
    raise Invalid("gpu_type", f"there is no GPU type {asked[:100]!r}; {has}")
