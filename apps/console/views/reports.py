from dataclasses import replace
from datetime import date

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header

from apps.console.charts.reports import classes_chart, heat_map, losses_chart
from apps.console.forms import text_in_query
from apps.console.wording import MEANINGS
from apps.errors import Conflict, Invalid
from apps.fleet.models import Rack
from apps.fleet.selectors import gpu_types_to_choose
from apps.reports import export, selectors
from apps.reports.periods import LABELS, period_asked
from apps.reports.sampling import LONGEST_GAP_S

MOST_CELLS = 6000
TALL_FROM_RACKS = 25
DAYS = ("first_day", "last_day")


def reports(request: HttpRequest) -> HttpResponse:
    try:
        report = _report(request)
    except (Invalid, Conflict) as refusal:
        return _ask_again(request, refusal)
    if report is None:
        return render(request, "console/reports_empty.html", {"has_racks": Rack.objects.exists()})
    report = replace(report, most_cells=MOST_CELLS)
    fleet, hours = report.fleet, report.fleet.whole_hours
    context = {
        "report": report,
        "fleet": fleet,
        "hours": hours,
        "installed": sum(hours.values()),
        "classes": [
            (name.value, hours[name], fleet.hours[name] / fleet.installed, meaning)
            for name, meaning in MEANINGS.items()
            if fleet.hours[name]
        ],
        "has_idle_reservations": any(team.reserved_idle for team in report.teams),
        "most_idle_jobs": selectors.MOST_IDLE_JOBS,
        "periods": LABELS,
        "first_day": report.since.date().isoformat(),
        "last_day": report.last_day.isoformat(),
        "gpu_type": report.gpu_type,
        "gpu_types": gpu_types_to_choose(),
        "is_behind": (timezone.now() - report.sampled).total_seconds() > LONGEST_GAP_S,
        "classes_chart": classes_chart(report),
        "losses_chart": losses_chart(report),
        "heat_map": heat_map(report.rack_grid),
        "heat_size": "tall" if len(report.rack_grid.racks) >= TALL_FROM_RACKS else "",
    }
    return render(request, "console/reports.html", context)


def download(request: HttpRequest, table: str) -> HttpResponse:
    if table not in export.TABLES:
        raise Http404
    report = _report(request)
    if report is None:
        raise Conflict("there is no history yet")
    return HttpResponse(
        export.as_csv(export.TABLES[table](report)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, export.file_name(report, table))},
    )


def _ask_again(request: HttpRequest, refusal: Invalid | Conflict) -> HttpResponse:
    why, status = str(refusal), 200
    if isinstance(refusal, Invalid):
        why, status = f"the {refusal.field} {refusal.problem}", 400
    context = {"refusal": why, "periods": LABELS} | {day: request.GET.get(day, "") for day in DAYS}
    return render(request, "console/reports_empty.html", context, status=status)


def _report(request: HttpRequest) -> selectors.Report | None:
    period = period_asked(request.GET.get("period"), *(_day(request, name) for name in DAYS))
    return selectors.report(period, text_in_query(request, "gpu_type"))


def _day(request: HttpRequest, name: str) -> date | None:
    try:
        return date.fromisoformat(text) if (text := request.GET.get(name)) else None
    except ValueError:
        raise Invalid(name, "must be a date such as 2026-03-31") from None
