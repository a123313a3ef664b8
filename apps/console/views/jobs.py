from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.accounts.models import Team
from apps.console.forms import number_in_query
from apps.console.job_list import DEFAULT_SORT, QUEUE, SORTS, Scan, page_of, page_of_queue
from apps.control.decider import kept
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
    troubled, scan = number_in_query(request, "troubled") or None, Scan.from_query(query)
    if scan.by == QUEUE:
        query["state"] = JobState.QUEUED
    jobs = Job.objects.filter(id__in=troubled_ids()) if troubled else Job.objects.all()
    chosen = JobFilter(query, jobs, request=request)
    if scan.by == QUEUE:
        with kept.for_reading() as snapshot:  # One state, so that the order and the places agree.
            page = page_of_queue(chosen.matches(), scan, [job.id for job in snapshot.state.queue])
            waiting = explain(page.jobs, snapshot.state, estimates=False)
    else:
        page = page_of(chosen.matches(), scan, request.headers.get("Bookmark", ""))
        waiting = explain(page.jobs, estimates=False)
    judged, racks = standings(page.jobs), rack_names(page.jobs)
    asked = chosen.form.cleaned_data | {"origin": request.GET.get("origin", ""), "troubled": troubled}
    context = {
        "asked": asked,
        "is_narrowed": any(value not in (None, "") for value in asked.values()),
        "scan": scan,
        "sorts": SORTS,
        "sort_for_other_states": None if scan.by == QUEUE or scan.sort == DEFAULT_SORT else scan.sort,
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
