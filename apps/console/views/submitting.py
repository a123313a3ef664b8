from contextlib import suppress
from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apps.accounts.access import require, user_of
from apps.accounts.models import Role, User
from apps.console.forms import posted
from apps.console.forms.jobs import JobForm
from apps.console.seating import seating
from apps.engine.admission import exceeds_whole_quota
from apps.errors import Refused
from apps.formats.job.spec import JobSpec
from apps.insight.waiting import rehearse
from apps.jobs import services
from apps.jobs.backend import require_managing
from apps.jobs.models import Job
from apps.jobs.selectors import spec_of


def submit(request: HttpRequest, job_id: int | None = None) -> HttpResponse:
    """Show the submit form, and preview or submit its job. With `job_id`, it begins as a copy of that job."""
    user = user_of(request)
    require(user, Role.SUBMITTER)
    original = None if job_id is None else get_object_or_404(Job, id=job_id)
    like = _to_edit(original, user) if original else None
    require_managing()
    form = JobForm(posted(request), user, like=like)
    is_sent = request.method == "POST" and "preview" not in request.POST
    context: dict[str, object] = {"form": form, "original": original, "is_sent": is_sent}
    if form.is_valid():
        with form.showing_refusals():
            spec = form.spec()
            if is_sent:
                job = services.resubmit(original, user, spec) if original else services.submit(spec, user)
                return redirect("console:job", job.id)
            if spec.nodes or spec.gpus:
                with rehearse(spec, user) as (outlook, rehearsed):
                    context |= {"outlook": outlook, "job": rehearsed, "seating": seating(rehearsed)}
                    context["exceeds_quota"] = exceeds_whole_quota(rehearsed)
    return render(request, "console/submit.html", context)


def _to_edit(original: Job, user: User) -> JobSpec:
    """Return the job's spec. A default slice size is left out, so that it follows a new size."""
    spec = spec_of(original, user)
    unsliced = replace(spec, slice_nodes=None)
    with suppress(Refused):
        if services.draft(unsliced, user).slice_nodes == spec.slice_nodes:
            return unsliced
    return spec
