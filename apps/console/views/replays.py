from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apps.accounts.access import require, user_of
from apps.accounts.models import Role
from apps.console.forms import posted
from apps.console.forms.planning import ReplayForm
from apps.replays import report, services
from apps.replays.models import Replay


def replay_card(form: ReplayForm) -> dict[str, Any]:
    return {"replay_form": form, "latest_replay": Replay.objects.first()}


def replay_list(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        require(user_of(request), Role.OPERATOR)
    form = ReplayForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            days, percent = form.cleaned_data["days"], form.cleaned_data["movable_percent"]
            return redirect("console:replay", services.ask(user_of(request), days, percent / 100).id)
    return render(request, "console/replays.html", replay_card(form) | {"replays": Replay.objects.all()})


def replay_page(request: HttpRequest, replay_id: int) -> HttpResponse:
    return render(request, "console/replay.html", report.context_of(get_object_or_404(Replay, id=replay_id)))


def download(request: HttpRequest, replay_id: int) -> HttpResponse:
    return report.download(get_object_or_404(Replay, id=replay_id))
