from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.accounts.access import user_of
from apps.console import activity_map, marks, rack_map, rack_table
from apps.console.charts.racks import racks_chart
from apps.console.charts.trend import trend_chart
from apps.console.forms import number_in_query, text_in_query
from apps.console.headline import headline, slice_sizes, type_choices
from apps.console.next_steps import next_step
from apps.control.decider import kept
from apps.engine.state import State
from apps.insight import bookings, rack_filter
from apps.insight.attention import needs_attention
from apps.insight.overview import overview
from apps.insight.potential import potential
from apps.jobs.models import Job


def fleet(request: HttpRequest) -> HttpResponse:
    with kept.for_reading() as snapshot:
        return _fleet(request, snapshot.state)


def _fleet(request: HttpRequest, state: State) -> HttpResponse:
    view = overview(number_in_query(request, "slice"), state, text_in_query(request, "gpu_type"))
    if not view.racks:
        return render(request, "console/fleet_empty.html")
    picked = rack_filter.pick(view, request.GET.get("only", ""), text_in_query(request, "find"))
    tier = rack_map.Tier.of(sum(not rack.is_placeholder for rack in view.state.racks))
    closures = bookings.closures()
    readings = activity_map.Readings.latest() if request.GET.get("colour") == "activity" else None
    windows = marks.next_windows(state.racks, closures)
    rows = rack_map.tiles(view.racks, tier, picked.rack_ids, windows, readings)
    tiles = [tile for tile in rows if tile.is_rack]
    charted = [tile for tile in tiles if view.gpu_type in ("", tile.gpu_type)]
    ours_waiting = Job.objects.queued().count()
    attention = needs_attention(view.state, ours_waiting)
    context = {
        "figures": view.figures,
        "headline": headline(view, ours_waiting, closures),
        "slice_nodes": view.slice_nodes,
        "slice_sizes": slice_sizes(view.state, view.slice_nodes),
        "gpu_type": view.gpu_type,
        "gpu_types": type_choices(state),
        "picked": picked,
        "tier": tier,
        "tiles": tiles,
        "readings": readings,
        "offers_activity": bool(readings) or activity_map.is_offered(),
        "activity_legend": activity_map.LEGEND,
        "spines": rack_map.by_spine(tiles),
        "legend": marks.legend(mark for tile in tiles for mark in tile.marks),
        "rackless": next((tile for tile in rows if not tile.is_rack), None),
        "chart": racks_chart(charted) if charted else None,
        "trend": trend_chart(gpu_type=view.gpu_type),
        "table": rack_table.table(rows, request.GET.get("sort") or "rack"),
        "attention": [(item, next_step(item, user_of(request))) for item in attention],
    }
    return render(request, "console/fleet.html", context)


def after_defragmentation(request: HttpRequest) -> HttpResponse:
    """Render the slices that would fit after defragmentation. It is slow, so the page fetches it apart."""
    context = {"potential": potential(number_in_query(request, "slice"), text_in_query(request, "gpu_type"))}
    return render(request, "console/parts/potential.html", context)
