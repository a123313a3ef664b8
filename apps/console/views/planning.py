from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.console.charts.planning import advisor_chart, size_name
from apps.console.forms.planning import ReplayForm, WhatIfForm
from apps.console.views.replays import replay_card
from apps.insight import slice_advice
from apps.insight.slice_advice import Basis, Outlook
from apps.simulator.advisor import percent


def planning_page(request: HttpRequest) -> HttpResponse:
    form, asked = WhatIfForm(request.GET), None
    if form.is_valid():
        with form.showing_refusals():
            asked = slice_advice.outlook(form.cleaned_data["racks"], form.unavailability())
    outlook = asked or slice_advice.outlook()
    context = {"form": form, "outlook": outlook, "is_what_if": asked and form.has_changed()}
    if sizes := outlook.advice.sizes:
        measured, best = outlook.history.unavailability, max(size.usable_gpus for size in sizes[-2:])
        context |= {
            "headline": _headline(outlook),
            "down": percent(outlook.advice.unavailability),
            "measured": "" if measured is None else percent(measured),
            "watched_s": outlook.history.days * 86_400,
            "least_days": slice_advice.LEAST_DAYS,
            "best_gpus": best,
            "rows": [
                (size_name(size.slice_nodes, outlook), size, size.usable_gpus - best) for size in sizes[::-1]
            ],
            "chart": advisor_chart(outlook),
        }
    return render(request, "console/planning.html", context | replay_card(ReplayForm()))


def _headline(outlook: Outlook) -> str:
    """Say which slice size wins. If unavailability is only assumed, give the break-even instead."""
    if len(outlook.advice.sizes) == 1:
        return "There is no slice size to choose."
    part, whole = outlook.advice.sizes[-2:]
    if outlook.basis is Basis.ASSUMED:
        if outlook.break_even is None:
            return f"Whole racks never beat slices of {part.slice_nodes} here."
        return (
            f"Slices of {part.slice_nodes} beat whole racks once {outlook.break_even:.2%} of nodes are down."
        )
    lead = part.usable_gpus - whole.usable_gpus
    if not lead:
        return f"Slices of {part.slice_nodes} and whole racks do equally well."
    more = f"{abs(lead):,} more usable {'GPU' if abs(lead) == 1 else 'GPUs'}"
    if lead > 0:
        return f"Slices of {part.slice_nodes} give {more} than whole racks."
    return f"Whole racks give {more} than slices of {part.slice_nodes}."
