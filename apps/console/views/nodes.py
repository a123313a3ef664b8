from dataclasses import dataclass

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from apps.audit.services import history
from apps.console import marks, rack_map
from apps.console.rack_map import Tenant
from apps.console.reserved import reservation_of
from apps.console.wording import MEANINGS
from apps.control.services.repairs import has_fault
from apps.engine import model as engine
from apps.engine.capacity import GpuClass, RackCapacity
from apps.fleet.models import Hold, Node
from apps.health.selectors import incidents_at
from apps.insight import bookings
from apps.insight.overview import overview

ROWS_SHOWN = 20


@dataclass(frozen=True, slots=True)
class GpuUse:
    state: GpuClass
    meaning: str
    owner: Tenant | None
    next_owner: Tenant | None


def node(request: HttpRequest, node_id: int) -> HttpResponse:
    row = get_object_or_404(Node.objects.select_related("rack"), id=node_id)
    places = [(rack, node) for rack in overview().racks for node in rack.classes if node.id == node_id]
    if not places:
        raise Http404
    capacity, live = places[0]
    context = {
        "node": row,
        "live": live,
        "has_fault": has_fault(row),
        "reserved": reservation_of(live),
        "window": marks.next_windows([capacity.rack], bookings.closures()).get(node_id),
        "is_racked": not capacity.rack.is_placeholder,
        "gpus": _gpus(capacity, live),
        "launches": row.launches.select_related("attempt__job").order_by("-id")[:ROWS_SHOWN],
        "incidents": incidents_at(row),
        "holds": Hold.objects.standing().touching(row).select_related("node", "team"),
        "events": history("node", row.name)[:ROWS_SHOWN],
    }
    return render(request, "console/node.html", context)


def _gpus(capacity: RackCapacity, node: engine.Node) -> list[GpuUse]:
    tenants = rack_map.jobs_on([capacity])

    def holder(claims: dict[engine.Job, int], index: int) -> Tenant | None:
        return tenants[job.id] if (job := engine.job_by_gpu(claims).get(index)) else None

    return [
        GpuUse(state, MEANINGS[state], holder(node.owners, index), holder(node.next_owners, index))
        for index, state in enumerate(capacity.classes[node])
    ]
