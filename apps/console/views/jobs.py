from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.accounts.models import Team
from apps.console.forms import number_in_query
from apps.console.job_list import page_of
from apps.console.others import list_others
from apps.fleet.models import Rack
from apps.insight.waiting import explain
from apps.jobs.filters import UNFINISHED, UNFINISHED_STATES, JobFilter
from apps.jobs.models import Job, JobState
from apps.jobs.selectors import rack_names


def job_list(request: HttpRequest) -> HttpResponse:
    chosen, before = JobFilter(request.GET, request=request), number_in_query(request, "before")
    page = page_of(chosen.matches(), before, request.headers.get("Bookmark", ""))
    waiting, racks = explain(page.jobs, estimates=False), rack_names(page.jobs)
    asked = chosen.form.cleaned_data
    context = {
        "asked": asked,
        "is_narrowed": any(value not in (None, "") for value in asked.values()),
        "before": before,
        "has_jobs": bool(page.jobs) or Job.objects.exists(),
        "tabs": _tabs(request),
        "teams": Team.objects.values_list("name", flat=True),
        "racks": Rack.objects.exclude(name=Rack.NONE).values_list("name", "alias"),
        "page": page,
        "rows": [(job, waiting.get(job.id), racks[job.id]) for job in page.jobs],
        "others": list_others(asked),
    }
    return render(request, "console/jobs.html", context)


def _tabs(request: HttpRequest) -> dict[str, int | None]:
    """Count the jobs in each state that pass the other filters. Finished states get None: too many."""
    unfinished = JobFilter(request.GET.dict() | {"state": UNFINISHED}, request=request).matches()
    counts = dict(unfinished.order_by().values_list("state").annotate(Count("id")))
    return {UNFINISHED: sum(counts.values())} | {
        state: counts.get(state, 0) if state in UNFINISHED_STATES else None for state in JobState.values
    }
