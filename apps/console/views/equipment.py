"""Failing, repairing, holding, reserving, draining and releasing a node or a rack."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from apps.accounts.access import Actor, require, user_of
from apps.accounts.models import Role, Team
from apps.console.effects import grouped
from apps.console.forms import ReasonForm, posted
from apps.console.forms.equipment import DrainForm, ReserveForm
from apps.console.pages import conflict_as_message
from apps.console.wording import sentence
from apps.control.services import draining, previews, repairs, reserving
from apps.fleet import holds
from apps.fleet.models import Hold, Node, Rack
from apps.health.observed_hits import running_on
from apps.health.selectors import jobs_on
from apps.jobs.backend import require_managing
from apps.jobs.models import Job


@dataclass(frozen=True, slots=True)
class Action:
    service: Callable[[Node | Rack, Actor, str], object]
    button: str
    effect: str
    outcome: str
    stops_jobs: bool = False


ACTIONS = {
    "fail": Action(
        repairs.fail,
        "Mark failed",
        "It takes no work until it is repaired.",
        "marked failed",
        stops_jobs=True,
    ),
    "repair": Action(
        repairs.repair,
        "Mark repaired",
        "It takes work again. Holds stay, and a rack's failed nodes stay failed.",
        "marked repaired",
    ),
    "hold": Action(
        holds.hold,
        "Hold",
        "New work stays off it until the hold is released. Running jobs go on.",
        "on hold",
    ),
}
CHECKED_REPAIR = Action(
    repairs.repair,
    "Mark repaired",
    "It first runs the policy's node check, and takes work again only if that passes.",
    "marked repaired, and returns once it passes its check",
)
UNCHECKED_REPAIR = replace(ACTIONS["repair"], service=partial(repairs.repair, skip_check=True))


def act(request: HttpRequest, model: type[Node] | type[Rack], target_id: int, verb: str) -> HttpResponse:
    user = user_of(request)
    require(user, Role.OPERATOR)
    if (action := ACTIONS.get(verb)) is None:
        raise Http404
    target = _find(model, target_id)
    if verb == "repair" and not repairs.has_fault(target):
        messages.info(request, f"{target.kind.capitalize()} {target} has no fault of its own to repair.")
        return redirect(_page_of(target))
    offers_skip = verb == "repair" and repairs.is_checked_first(target)
    action = CHECKED_REPAIR if offers_skip else action
    job_ids = jobs_on(target) if action.stops_jobs else []
    affected = list(Job.objects.filter(id__in=job_ids).select_related("owner", "team"))
    form = ReasonForm(posted(request))
    if form.is_valid():
        if {job.id for job in affected} <= _shown(request):
            chosen = UNCHECKED_REPAIR if offers_skip and "skip_check" in request.POST else action
            with form.showing_refusals():
                chosen.service(target, user, form.cleaned_data["reason"])
                messages.success(request, f"{target.kind.capitalize()} {target} is {chosen.outcome}.")
                return redirect(_page_of(target))
        else:
            form.add_error(
                None, "Other jobs have started here since you were asked. Look again, then confirm."
            )
    context: dict[str, object] = {"target": target, "back": _page_of(target), "action": action}
    context["affected"] = affected
    stops_all = all(job.can_stop for job in affected)
    if action.stops_jobs:
        context |= _worded(previews.of_failure(target, user)) | {"observed": running_on(target)}
    elif verb == "hold":
        context["warnings"] = previews.warnings_for(holds.draft_hold(target))
    return render(
        request,
        "console/equipment_action.html",
        context | {"form": form, "offers_skip": offers_skip, "stops_all": stops_all},
    )


def drain(request: HttpRequest, model: type[Node] | type[Rack], target_id: int) -> HttpResponse:
    """Preview or start a drain. A confirmation covers only the unmovable jobs that the page showed."""
    user, target = user_of(request), _find(model, target_id)
    require_managing()
    require(user, Role.OPERATOR)
    form = DrainForm(posted(request))
    if form.is_valid() and "preview" not in request.POST:
        asked = dict(form.cleaned_data)
        del asked["zone"]
        confirm = _shown(request) if asked.pop("evict") else set()
        with form.showing_refusals():
            hold, _ = draining.drain(target, user, confirm=confirm, **asked)
            when = "will be drained" if asked["starts_at"] else "is draining"
            messages.success(request, f"{target.kind.capitalize()} {target} {when}.")
            _warn_about(request, hold)
            return redirect(_page_of(target))
    context = {"target": target, "back": _page_of(target), "form": form, "observed": running_on(target)}
    if not form.errors.keys() & {"starts_at", "ends_at"}:
        with form.showing_refusals():
            context |= _drain_preview(target, user, form.window)
    return render(request, "console/drain.html", context)


def _drain_preview(target: Node | Rack, user: Actor, window: dict[str, Any]) -> dict[str, Any]:
    """Rehearse the drain and, if unmovable jobs would stay, rehearse it again with them stopped."""
    gentle = previews.of_hold(holds.draft_hold(target, drains=True, **window), user)
    unmovable = draining.affected_by(target, user, window.get("starts_at")).unmovable
    context = _worded(gentle) | {"unmovable": unmovable, "is_empty": not gentle.effects}
    if unmovable:
        forced = previews.of_hold(holds.draft_hold(target, evicts=True, **window), user)
        context["if_stopped"] = grouped([it for it in forced.effects if it not in gentle.effects])
        context["warnings_if_stopped"] = [it for it in forced.warnings if it not in gentle.warnings]
    return context


def reserve(request: HttpRequest, model: type[Node] | type[Rack], target_id: int) -> HttpResponse:
    user = user_of(request)
    require(user, Role.OPERATOR)
    target, form = _find(model, target_id), ReserveForm(posted(request))
    context = {"target": target, "back": _page_of(target), "form": form, "has_teams": Team.objects.exists()}
    if form.is_valid() and "preview" in request.POST:
        with form.showing_refusals():
            draft = holds.draft_hold(target, team=form.cleaned_data["team"], **form.window)
            preview = previews.of_hold(draft, user)
            context |= _worded(preview) | {"is_empty": not preview.effects}
    elif form.is_valid():
        asked = form.cleaned_data | {"team": form.cleaned_data["team"].name}
        del asked["zone"]
        with form.showing_refusals():
            hold, affected = reserving.reserve(target, user, **asked)
            when = "will be reserved" if asked["starts_at"] else "is reserved"
            messages.success(request, f"{target.kind.capitalize()} {target} {when} for {hold.team}.")
            if staying := Job.objects.filter(id__in=affected.unmovable).order_by("id"):
                names = ", ".join(f"{job.name} (job {job.id})" if job.name else str(job) for job in staying)
                messages.warning(request, f"Other teams' unmovable jobs will stay until they end: {names}.")
            _warn_about(request, hold)
            return redirect(_page_of(target))
    return render(request, "console/reserve.html", context | {"observed": running_on(target)})


@require_POST
def release(request: HttpRequest, hold_id: int) -> HttpResponse:
    hold = get_object_or_404(Hold, id=hold_id)
    target = hold.target
    with conflict_as_message(request):
        holds.release(target, user_of(request), hold_id=hold.id)
        messages.success(request, f"The hold on {target} is released.")
    return redirect(_page_of(target))


def _worded(preview: previews.Preview) -> dict[str, Any]:
    return {"groups": grouped(preview.effects), "warnings": preview.warnings}


def _warn_about(request: HttpRequest, hold: Hold) -> None:
    for warning in previews.warnings_for(hold):
        messages.warning(request, sentence(warning))


def _find(model: type[Node] | type[Rack], target_id: int) -> Node | Rack:
    return get_object_or_404(Node, id=target_id) if model is Node else get_object_or_404(Rack, id=target_id)


def _shown(request: HttpRequest) -> set[int]:
    """Return the ids of the jobs that were on the page when its button was pressed."""
    return {int(number) for number in re.findall(r"[0-9]{1,19}", request.POST.get("shown", ""))}


def _page_of(target: Node | Rack) -> str:
    return reverse(f"console:{target.kind}", args=[target.id])
