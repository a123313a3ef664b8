from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apps.accounts.access import require, user_of
from apps.accounts.models import Role
from apps.console import marks, rack_map
from apps.console.charts.trend import trend_chart
from apps.console.forms import number_in_query, posted
from apps.console.forms.equipment import AliasForm
from apps.console.headline import slice_sizes, type_choices
from apps.fleet.aliases import set_alias
from apps.fleet.models import Hold, Rack
from apps.fleet.selectors import rack_history
from apps.health.selectors import incidents_at
from apps.insight import bookings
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
    traits = [
        row.alias and row.name,
        type_choices(view.state) and row.gpu_type,
        row.spine and f"spine {row.spine}",
    ]
    closures = [it for it in bookings.closures() if it.rack.id == rack_id]
    windows = marks.next_windows([capacity.rack], closures)
    context = {
        "rack": row,
        "traits": list(filter(None, traits)),
        "is_rack": not capacity.rack.is_placeholder,
        "figures": capacity.figures,
        "slice_nodes": view.slice_nodes,
        "slice_sizes": slice_sizes(view.state, view.slice_nodes),
        "trays": [(tray, nodes[tray.node.id], windows.get(tray.node.id)) for tray in trays],
        "held_nodes": sum(node.held for node in capacity.rack.nodes),
        "windows": [it for it in closures if it.is_ahead],
        "spares": spares,
        "loans": [(loan, [tenants[job.id] for job in loan.node.owners]) for loan in spares.lent],
        "large_slice_nodes": view.state.policy.large_slice_nodes,
        "trend": trend_chart(rack_id),
        "incidents": incidents_at(row),
        "holds": Hold.objects.standing().touching(row).select_related("node", "team"),
        "events": rack_history(row)[:EVENTS_SHOWN],
    }
    return render(request, "console/rack.html", context)


def alias(request: HttpRequest, rack_id: int) -> HttpResponse:
    user = user_of(request)
    require(user, Role.OPERATOR)
    row = get_object_or_404(Rack, id=rack_id)
    form = AliasForm(posted(request), initial={"alias": row.alias})
    if form.is_valid():
        with form.showing_refusals():
            if form.has_changed():
                set_alias(row, user, form.cleaned_data["alias"])
            return redirect("console:rack", row.id)
    return render(request, "console/rack_alias.html", {"rack": row, "form": form})
