from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from apps.accounts.access import user_of
from apps.console.pages import conflict_as_message
from apps.demo import faults


@require_POST
def break_node(request: HttpRequest) -> HttpResponse:
    if not settings.DEMO:
        raise Http404
    with conflict_as_message(request):
        hit = faults.break_a_node(user_of(request))
        outcome = "It is out of service" if hit.is_out else "Health has not taken it out"
        messages.warning(
            request, f"Node {hit.node} reported Xid {hit.xid} while running {hit.job}. {outcome}."
        )
    return redirect("console:fleet")
