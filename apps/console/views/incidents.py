from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Q, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apps.accounts.access import require, user_of
from apps.accounts.models import Role
from apps.console.forms import number_in_query, posted
from apps.console.forms.incidents import NoteForm
from apps.console.incident_story import Impact, timeline
from apps.control.decider.loading import load
from apps.errors import Invalid
from apps.fleet.models import Node, Rack
from apps.health import notes
from apps.health.models import Brake, Incident
from apps.health.selectors import alarming, incidents_at
from apps.insight.repairs import check_waits_for, racks_without_spares

INCIDENTS_ON_A_PAGE = 50
LONGEST_SHOWN = 10
SIGNALS_SHOWN = 100
JOBS_HIT = ("downtime__job", "observed_jobs__attempt__job")
STATES = {"": Q(), "open": Q(ended_at=None), "closed": ~Q(ended_at=None)}


def incident_list(request: HttpRequest) -> HttpResponse:
    state = request.GET.get("state", "")
    if state not in STATES:
        raise Invalid("state", "must be open or closed")
    place = _place(request)
    incidents = incidents_at(place) if place else Incident.objects.select_related("rack", "node")
    counts = incidents.aggregate(**{name or "all": Count("id", filter=rule) for name, rule in STATES.items()})
    page = Paginator(incidents.filter(STATES[state]), INCIDENTS_ON_A_PAGE).get_page(request.GET.get("page"))
    shown = list(page)
    prefetch_related_objects(shown, *JOBS_HIT)
    context: dict[str, object] = {
        "state": state,
        "place": place,
        "counts": counts,
        "page": page,
        "rows": [(incident, Impact.of(incident)) for incident in shown],
        "brake": Brake.current(),
        "alarming": alarming().count(),
    }
    if counts["all"] and not place:
        context["bare_racks"] = racks_without_spares(load(with_queue=False).state)
        context["longest"] = incidents.filter(ended_at=None).order_by("opened_at", "id")[:LONGEST_SHOWN]
    return render(request, "console/incidents.html", context)


def incident_page(request: HttpRequest, incident_id: int) -> HttpResponse:
    incident = get_object_or_404(Incident.objects.select_related("rack", "node"), id=incident_id)
    prefetch_related_objects([incident], *JOBS_HIT)
    impact, fault_at = Impact.of(incident), incident.fault_at
    context: dict[str, object] = {
        "incident": incident,
        "target": incident.target,
        "impact": impact,
        "noticed_s": (incident.opened_at - fault_at).total_seconds(),
        "timeline": timeline(incident, fault_at, impact),
        "signals": incident.evidence.order_by("at", "id")[:SIGNALS_SHOWN],
        "signal_count": incident.evidence.count(),
        "others": incidents_at(incident.target).exclude(id=incident.id),
        "checks": (checks := list(incident.checks.all())),
    }
    if checks and not checks[0].ended_at:
        context["is_under_check"] = True
        context["check_waits_for"] = check_waits_for(load(with_queue=False).state, checks[0].job_id)
    return render(request, "console/incident.html", context)


def add_note(request: HttpRequest, incident_id: int) -> HttpResponse:
    user = user_of(request)
    require(user, Role.OPERATOR)
    incident = get_object_or_404(Incident, id=incident_id)
    form = NoteForm(posted(request), initial={"ticket_url": incident.ticket_url})
    if form.is_valid():
        with form.showing_refusals(), transaction.atomic():
            if "ticket_url" in form.changed_data:
                notes.link_ticket(incident, user, form.cleaned_data["ticket_url"])
            if form.cleaned_data["text"]:
                notes.add(incident, user, form.cleaned_data["text"])
            return redirect("console:incident", incident.id)
    return render(request, "console/incident_note.html", {"incident": incident, "form": form})


def _place(request: HttpRequest) -> Node | Rack | None:
    if (node_id := number_in_query(request, "node")) is not None:
        return get_object_or_404(Node.with_retired, id=node_id)
    if (rack_id := number_in_query(request, "rack")) is not None:
        return get_object_or_404(Rack.with_retired, id=rack_id)
    return None
