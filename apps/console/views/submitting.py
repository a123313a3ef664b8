from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apps.accounts.access import require, user_of
from apps.accounts.models import Role
from apps.console.forms import posted
from apps.console.forms.jobs import JobForm
from apps.console.seating import seating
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
    like = spec_of(original, user) if original else None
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
                outlook, rehearsed = rehearse(spec, user)
                context |= {"outlook": outlook, "job": rehearsed, "seating": seating(rehearsed)}
    return render(request, "console/submit.html", context)
