from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.accounts.models import Team
from apps.console.forms import number_in_query
from apps.console.job_list import page_of
from apps.engine.model import Origin
from apps.fleet.models import Rack
from apps.insight.standing import standings, troubled_ids
from apps.insight.waiting import explain
from apps.jobs.backend import is_cluster
from apps.jobs.filters import ANY_ORIGIN, UNFINISHED, UNFINISHED_STATES, JobFilter
from apps.jobs.models import Job, JobQuerySet, JobState
from apps.jobs.selectors import rack_names


def job_list(request: HttpRequest) -> HttpResponse:
    query = request.GET.dict() | {"origin": request.GET.get("origin") or ANY_ORIGIN}
    troubled, before = number_in_query(request, "troubled") or None, number_in_query(request, "before")
    jobs = Job.objects.filter(id__in=troubled_ids()) if troubled else Job.objects.all()
    chosen = JobFilter(query, jobs, request=request)
    page = page_of(chosen.matches(), before, request.headers.get("Bookmark", ""))
    judged = standings(page.jobs)
    waiting, racks = explain(page.jobs, estimates=False), rack_names(page.jobs)
    asked = chosen.form.cleaned_data | {"origin": request.GET.get("origin", ""), "troubled": troubled}
    context = {
        "asked": asked,
        "is_narrowed": any(value not in (None, "") for value in asked.values()),
        "before": before,
        "has_jobs": bool(page.jobs) or Job.objects.exists(),
        "tabs": _tabs(JobFilter(query | {"state": UNFINISHED}, jobs, request=request).matches()),
        "origins": list(Origin) if is_cluster() else [],
        "teams": Team.objects.values_list("name", flat=True),
        "racks": Rack.objects.exclude(name=Rack.NONE).values_list("name", "alias"),
        "page": page,
        "rows": [(job, waiting.get(job.id), judged.get(job.id), racks[job.id]) for job in page.jobs],
    }
    return render(request, "console/jobs.html", context)


def _tabs(unfinished: JobQuerySet) -> dict[str, int | None]:
    """Count the jobs in each state that pass the other filters. Finished states get None: too many."""
    states = [state for state in JobState.values if state != JobState.ENDED or is_cluster()]
    counts = dict(unfinished.order_by().values_list("state").annotate(Count("id")))
    return {UNFINISHED: sum(counts.values())} | {
        state: counts.get(state, 0) if state in UNFINISHED_STATES else None for state in states
    }
