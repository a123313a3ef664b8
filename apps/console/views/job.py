"""One job: its page, its logs, and what its team may do to it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.access import user_of
from apps.activity import selectors as activity
from apps.audit.services import history
from apps.clusters.commands import Act
from apps.console.charts.activity import activity_chart
from apps.console.forms import ReasonForm, number_in_query, posted
from apps.console.forms.jobs import ChangeForm
from apps.console.lagging import lag
from apps.console.pages import conflict_as_message
from apps.console.seating import past_seating, seating
from apps.control.decider import kept
from apps.control.models import Policy
from apps.errors import Conflict, Forbidden, Invalid
from apps.fleet.selectors import gpu_types_to_choose, has_spines
from apps.insight import logs, terminal
from apps.insight.standing import standings
from apps.insight.timeline import timeline
from apps.insight.waiting import explain
from apps.jobs import services
from apps.jobs.elsewhere import PURPOSES, command, require_launched_here
from apps.jobs.failures import telling_failure
from apps.jobs.models import Job, JobState
from apps.jobs.selectors import backend_says, left_running, may_manage, may_read_details
from apps.retention.logs import why_gone

HISTORY_SHOWN = 50
LOG_TAIL_BYTES = 64 * 1024


def job_page(request: HttpRequest, job_id: int) -> HttpResponse:
    user = user_of(request)
    job = get_object_or_404(Job.objects.select_related("owner", "team", "profile", "activity"), id=job_id)
    may_read, time = job.is_launched_here and may_read_details(job, user), timeline(job)
    manages, is_open = may_manage(job, user), not (job.finished_at or job.cancel_requested)
    context = {
        "job": job,
        "has_types": bool(gpu_types_to_choose()),
        "has_spines": has_spines(),
        "timeline": time,
        "runs": time.runs[::-1][:HISTORY_SHOWN],
        "events": history("job", job.id)[:HISTORY_SHOWN],
        "may_read": may_read,
        "variables": sorted(job.env.items()) if may_read else [],
        "may_resubmit": manages,
        "may_change": manages and is_open,
        "may_cancel": manages and _has_something_to_stop(job),
        "grace_s": Policy.current().for_engine().grace_for(job),
        **_activity(job),
    }
    if not job.is_launched_here:
        acts = [Act.LOGS] if job.finished_at else [Act.LOGS, Act.CANCEL]
        context["commands"] = [(PURPOSES[act], command(job, act)) for act in acts]
    if not job.finished_at:
        with kept.for_reading() as snapshot:
            state = snapshot.state
            context["waiting"] = explain([job], state).get(job.id)
            context["standing"] = standings([job], state).get(job.id)
            context["seating"] = seating(state.jobs[job.id]) if job.id in state.jobs else None
    if past := _past_attempt(job, _attempt_asked_for(request, job)):
        context |= {"seating": past_seating(job, past), "past_attempt": past}
    if may_read and job.attempt:
        rank, attempt = _log_asked_for(request, job)
        context |= {"log": _log(job, rank, attempt), **_failure(job, attempt)}
        context["backend_says"] = backend_says(job)
    return render(request, "console/job.html", context)


def _activity(job: Job) -> dict[str, object]:
    summary = activity.summary(job)
    if summary is None:
        # The page refreshes in place, so it needs the script now for a chart that may come later.
        return {"may_chart": activity.has_a_source() and not job.finished_at}
    points = activity.history(job.id)
    behind = lag(points)
    ranks = behind.ranks if behind else []
    return {
        "may_chart": True,
        "activity": summary,
        "activity_chart": activity_chart(points, ranks),
        "activity_step_s": points[0].end_s - points[0].start_s if points else 0,
        "lag": behind,
        "lagging_ranks": [str(rank) for rank in ranks],
    }


def _has_something_to_stop(job: Job) -> bool:
    return not (job.finished_at or job.cancel_requested) or left_running(job).exists()


def _past_attempt(job: Job, asked: int | None) -> int | None:
    """Return the attempt whose nodes to draw in place of the present ones, if any."""
    if job.finished_at:
        return asked or job.attempt
    return asked if asked and job.attempts.filter(number=asked).exclude(ended_at=None).exists() else None


def _attempt_asked_for(request: HttpRequest, job: Job) -> int | None:
    attempt = number_in_query(request, "attempt")
    if attempt is not None and not 1 <= attempt <= job.attempt:
        raise Invalid("attempt", f"job {job.id} has had no attempt {attempt}")
    return attempt


def _log_asked_for(request: HttpRequest, job: Job) -> tuple[int, int | None]:
    rank = number_in_query(request, "rank") or 0
    logs.require_reader(job, user_of(request), rank)
    return rank, _attempt_asked_for(request, job)


def _log(job: Job, rank: int, attempt: int | None) -> dict[str, object]:
    asked: dict[str, object] = {"rank": rank, "attempt": attempt}
    try:
        text, is_cut = logs.tail(job, rank, attempt, LOG_TAIL_BYTES)
    except Conflict as problem:
        return asked | {"problem": problem}
    if not text and (job.run or job.setup) and (why := why_gone(job)):
        return asked | {"problem": why}
    return asked | {"lines": terminal.play(text, is_cut=is_cut), "is_cut": is_cut}


def _failure(job: Job, attempt: int | None) -> dict[str, object]:
    failure = telling_failure(job, attempt)
    try:
        return {"failure": failure, "last_lines": logs.last_lines(failure.launch)} if failure else {}
    except Conflict as problem:
        return {"failure": failure, "last_lines_problem": problem}


def log_text(request: HttpRequest, job_id: int) -> StreamingHttpResponse:
    job = get_object_or_404(Job, id=job_id)
    rank, attempt = _log_asked_for(request, job)
    name = f"job-{job.id}-attempt-{attempt or job.attempt}-rank-{rank}.log"
    return StreamingHttpResponse(
        logs.whole_log(job, rank, attempt),
        content_type="text/plain; charset=utf-8",
        headers={"Content-Disposition": f'inline; filename="{name}"'},
    )


@require_POST
def change(request: HttpRequest, job_id: int) -> HttpResponse:
    job, form = get_object_or_404(Job, id=job_id), ChangeForm(request.POST)
    require_launched_here(job, Act.CHANGE)
    if form.is_valid():
        with form.showing_refusals():
            services.change(job, user_of(request), **form.cleaned_data)
            movable = "movable" if job.movable else "not movable"
            messages.success(request, f"It has priority {job.priority}, and is {movable}.")
    for name, problems in form.errors.items():
        label = f"{form[name].label}: " if name in form.fields else ""
        messages.error(request, f"{label}{problems[0]} Nothing was changed.")
    return redirect("console:job", job.id)


def cancel(request: HttpRequest, job_id: int) -> HttpResponse:
    user = user_of(request)
    job = get_object_or_404(Job, id=job_id)
    require_launched_here(job, Act.CANCEL)
    if not may_manage(job, user):
        raise Forbidden(f"only its team and operators may cancel job {job.id}")
    if not _has_something_to_stop(job):
        already = (
            f"has already {job.state}"
            if job.finished_at and job.state != JobState.CANCELLED
            else "was already cancelled"
        )
        messages.info(request, f"Job {job.id} {already}. Nothing was changed.")
        return redirect("console:job", job.id)
    form = ReasonForm(posted(request))
    if form.is_valid():
        with conflict_as_message(request):
            services.cancel(job, user, form.cleaned_data["reason"])
            messages.success(request, f"You cancelled {job}.")
        return redirect("console:job", job.id)
    context = {
        "job": job,
        "affected": [job],
        "form": form,
        "grace_s": Policy.current().for_engine().grace_for(job),
    }
    return render(request, "console/cancel.html", context)
