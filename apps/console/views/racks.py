from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from apps.console import rack_map
from apps.console.charts.trend import trend_chart
from apps.console.forms import number_in_query
from apps.console.headline import slice_sizes
from apps.fleet.models import Hold, Rack
from apps.fleet.selectors import rack_history
from apps.health.selectors import incidents_at
from apps.insight.overview import overview

EVENTS_SHOWN = 20


def rack(request: HttpRequest, rack_id: int) -> HttpResponse:
    row = get_object_or_404(Rack, id=rack_id)
    view = overview(number_in_query(request, "slice"))
    capacity = next((found for found in view.racks if found.rack.id == rack_id), None)
    if capacity is None:
        raise Http404
    nodes = row.nodes(manager="with_retired").in_bulk()
    tenants = rack_map.jobs_on([capacity])
    trays, spares = rack_map.trays(capacity, tenants), capacity.spares(view.state.policy)
    context = {
        "rack": row,
        "is_rack": not capacity.rack.is_placeholder,
        "figures": capacity.figures,
        "slice_nodes": view.slice_nodes,
        "slice_sizes": slice_sizes(view.state, view.slice_nodes),
        "trays": [(tray, nodes[tray.node.id]) for tray in trays],
        "spares": spares,
        "loans": [(loan, [tenants[job.id] for job in loan.node.owners]) for loan in spares.lent],
        "large_slice_nodes": view.state.policy.large_slice_nodes,
        "trend": trend_chart(rack_id),
        "incidents": incidents_at(row),
        "holds": Hold.objects.standing().touching(row).select_related("node", "team"),
        "events": rack_history(row)[:EVENTS_SHOWN],
    }
    return render(request, "console/rack.html", context)
