from typing import NamedTuple

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.access import user_of
from apps.console.forms import number_in_query, posted, text_in_query
from apps.console.forms.plans import PlanForm
from apps.console.headline import in_words, type_choices
from apps.console.pages import conflict_as_message
from apps.console.plan_map import plan_map
from apps.control.models import Plan, PlanState, Policy
from apps.control.services import plans
from apps.engine.model import Step
from apps.errors import Invalid
from apps.insight import plan_history
from apps.insight.overview import overview

PLANS_ON_A_PAGE = 25


class Filter(NamedTuple):
    label: str
    condition: Q


SHOWN = {
    "": Filter("All", Q()),
    "ran": Filter("Ran", Q(started_at__isnull=False)),
    "proposed": Filter("Proposed", Q(state=PlanState.PROPOSED)),
}


def plan_list(request: HttpRequest) -> HttpResponse:
    view = overview(number_in_query(request, "slice"), gpu_type=text_in_query(request, "gpu_type"))
    form = PlanForm(posted(request), view)
    if form.is_valid():
        with form.showing_refusals():
            return redirect("console:plan", plans.propose(user_of(request), **form.cleaned_data).id)
    shown = request.GET.get("show", "")
    if shown not in SHOWN:
        raise Invalid("show", "must be ran or proposed")
    past = Paginator(plan_history.listed().filter(SHOWN[shown].condition), PLANS_ON_A_PAGE)
    context = {
        "form": form,
        "gpu_type": view.gpu_type,
        "gpu_types": type_choices(view.state),
        "figures": view.figures,
        "words": in_words(view),
        "record": plan_history.track_record(),
        "filters": SHOWN,
        "shown": shown,
        "page": past.get_page(request.GET.get("page")),
    }
    return render(request, "console/plans.html", context)


def plan_page(request: HttpRequest, plan_id: int) -> HttpResponse:
    plan = get_object_or_404(plan_history.in_full(), id=plan_id)
    moves, policy = list(plan.moves.all()), Policy.current().for_engine()
    for move in moves:
        move.grace_s = move.job and policy.grace_for(move.job)  # type: ignore[attr-defined]
    room = set(plan.room)
    context = {
        "plan": plan,
        "moves": moves,
        "moves_done": sum(move.step_now == Step.DONE for move in moves),
        "is_over": plan.ended_at and all(move.step_now != Step.UNDER_WAY for move in moves),
        "why_stale": plans.why_stale(plan),
        "moves_begun": sum(move.is_begun for move in moves),
        "affected": plan_history.affected(plan),
        "map": plan_map(plan),
        "room": [name for rack in plan.racks.all() for node_id, name in rack.nodes if node_id in room],
    }
    return render(request, "console/plan.html", context)


@require_POST
def apply(request: HttpRequest, plan_id: int) -> HttpResponse:
    with conflict_as_message(request):
        plans.apply(get_object_or_404(Plan, id=plan_id), user_of(request))
    return redirect("console:plan", plan_id)


@require_POST
def abort(request: HttpRequest, plan_id: int) -> HttpResponse:
    plan, shown = get_object_or_404(Plan, id=plan_id), request.POST.get("shown", "")
    if shown and shown not in PlanState.values:
        raise Invalid("shown", "must be a plan's state")
    with conflict_as_message(request):
        plans.abort(plan, user_of(request), shown=shown)
        news = "will stop no more jobs" if plan.started_at else "is discarded"
        messages.success(request, f"This plan {news}.")
    return redirect("console:plan", plan_id)
