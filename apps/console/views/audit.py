from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from apps.accounts.access import require, user_of
from apps.accounts.models import Role
from apps.audit.filters import EventFilter
from apps.audit.models import Event
from apps.console.forms import number_in_query

EVENTS_ON_A_PAGE = 50
PAGES_BY_KIND = {"job": "console:job", "plan": "console:plan", "incident": "console:incident"}
EXAMPLES = {"search": "pause", "actor": "health", "action": "failed", "kind": "node", "subject": "r01-n07"}


def audit_log(request: HttpRequest) -> HttpResponse:
    """Show a page of the audit log. It pages by id and never counts, so old pages cost no more."""
    require(user_of(request), Role.OPERATOR)
    filters = EventFilter(request.GET)
    for name, example in EXAMPLES.items():
        filters.form.fields[name].widget.attrs["placeholder"] = f"e.g. {example}"
    found = filters.qs if filters.is_valid() else Event.objects.none()
    if (before := number_in_query(request, "before")) is not None:
        found = found.filter(id__lt=before)
    events = list(found[: EVENTS_ON_A_PAGE + 1])
    shown = events[:EVENTS_ON_A_PAGE]
    context = {
        "form": filters.form,
        "rows": [(event, _subject_url(event)) for event in shown],
        "is_newest": before is None,
        "older": shown[-1].id if len(events) > len(shown) else None,
    }
    return render(request, "console/audit.html", context)


def _subject_url(event: Event) -> str:
    has_page = event.kind in PAGES_BY_KIND and event.subject.isascii() and event.subject.isdigit()
    return reverse(PAGES_BY_KIND[event.kind], args=[event.subject]) if has_page else ""
