"""One round: reads the time since the last from Prometheus, credits it, and records what was wrong."""

from django.conf import settings
from django.utils import timezone

from apps.activity import crediting, holders, prometheus
from apps.activity.models import FRESH_S, Meter
from apps.control.models import Survey
from apps.fleet.models import Node
from apps.words import count, listing

USUAL_S = 120
SHORTEST_S = 90
"""A shorter round may hold no scrape."""


def run() -> None:
    end_s = int(timezone.now().timestamp())
    read_s = Meter.objects.defer("nodes").get_or_create(id=1)[0].read_s
    if end_s - read_s < SHORTEST_S or not Node.objects.exists():
        return
    # Further back, the GPUs may have been other jobs'.
    start_s = read_s if end_s - read_s <= FRESH_S else end_s - USUAL_S
    try:
        readings = prometheus.read(settings.PROMETHEUS_URL, start_s, end_s)
    except prometheus.Unreadable as problem:
        Meter.objects.update(warning=f"{problem}. Check RACKCONSOLE_PROMETHEUS_URL")
        return
    holding = [] if Survey.is_stale() else holders.current()
    crediting.credit(readings, holding, start_s, end_s)
    Meter.objects.update(
        warning=_about_unread({it.node_id for it in holding} - {it.node_id for it in readings})
    )


def _about_unread(node_ids: set[int]) -> str:
    if not (names := list(Node.objects.filter(id__in=node_ids).values_list("name", flat=True))):
        return ""
    nodes = f"{count(len(names), 'node')} in use: {listing(names)}"
    return f"Prometheus has no reading for {nodes}. Check dcgm-exporter there"
