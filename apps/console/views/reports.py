from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from apps.console.charts.reports import classes_chart, heat_map, losses_chart
from apps.console.forms import text_in_query
from apps.errors import Conflict
from apps.fleet.models import Rack
from apps.fleet.selectors import gpu_types_to_choose
from apps.reports import export, selectors
from apps.reports.periods import PERIODS, period_named
from apps.reports.sampling import LONGEST_GAP_S

MOST_CELLS = 6000
TALL_FROM_RACKS = 25


def reports(request: HttpRequest) -> HttpResponse:
    report = selectors.report(period_named(request.GET.get("period")), text_in_query(request, "gpu_type"))
    if report is None:
        return render(request, "console/reports_empty.html", {"has_racks": Rack.objects.exists()})
    grid = report.rack_grid(MOST_CELLS)
    context = {
        "report": report,
        "fleet": report.fleet,
        "has_idle_reservations": any(team.reserved_idle for team in report.teams),
        "periods": PERIODS,
        "gpu_type": report.gpu_type,
        "gpu_types": gpu_types_to_choose(),
        "is_behind": (timezone.now() - report.until).total_seconds() > LONGEST_GAP_S,
        "classes_chart": classes_chart(report),
        "losses_chart": losses_chart(report),
        "heat_map": heat_map(grid),
        "heat_step_s": grid.step_s,
        "heat_size": "tall" if len(grid.racks) >= TALL_FROM_RACKS else "",
    }
    return render(request, "console/reports.html", context)


def download(request: HttpRequest, table: str) -> HttpResponse:
    if table not in export.TABLES:
        raise Http404
    report = selectors.report(period_named(request.GET.get("period")), text_in_query(request, "gpu_type"))
    if report is None:
        raise Conflict("there is no history yet")
    scope = f"{slugify(report.gpu_type)}-" if report.gpu_type else ""
    name = f"rackconsole-{scope}{table}-{report.period.name}-{report.until:%Y-%m-%d}.csv"
    return HttpResponse(
        export.as_csv(export.TABLES[table](report)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )
