"""Lets a form act once, however often it is sent.

`{% csrf_token %}` gives every form a key, those of Django's admin too. A POST with the same key and the same
values as one that acted is a repeat, and is led to where the first was. A view shows that it has acted by
redirecting, or else by naming in `Content-Location` the page to which repeats should go.
"""

import json
import secrets
from datetime import timedelta
from time import monotonic, sleep

from django import template
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.template.defaulttags import CsrfTokenNode
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin
from django.utils.html import format_html

from apps.console.models import SentForm

KEY_FIELD = "form_key"
REMEMBERED_FOR = timedelta(days=14)
LONGEST_WAIT_S = 25
LOOK_EVERY_S = 0.05

register = template.Library()


@register.simple_tag(takes_context=True)
def csrf_token(context: template.Context) -> str:
    """Render Django's tag of this name and a new key. As a builtin, it takes that tag's place."""
    return format_html(
        '{}<input type="hidden" name="{}" value="{}">',
        CsrfTokenNode().render(context),
        KEY_FIELD,
        secrets.token_urlsafe(16),
    )


class ActOnceMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: object, *_: object) -> HttpResponse | None:
        if not _may_act(request, view):
            return None
        digest, gives_up_at = _digest(request), monotonic() + LONGEST_WAIT_S
        SentForm.objects.filter(sent_at__lt=timezone.now() - REMEMBERED_FOR).delete()
        # The row is committed before the view runs, since some views wait for a lease between transactions.
        while True:
            sent, is_first = SentForm.objects.get_or_create(digest=digest)
            if is_first:
                request.sent_form = sent  # type: ignore[attr-defined]
                return None
            if sent.led_to:
                messages.info(request, "That form had been sent already, so nothing was done a second time.")
                return HttpResponseRedirect(sent.led_to)
            if sent.is_answered or monotonic() > gives_up_at:
                return render(request, "console/sent_already.html", status=409)
            sleep(LOOK_EVERY_S)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if sent := getattr(request, "sent_form", None):
            sent.led_to = response.get("Location") or response.get("Content-Location") or ""
            if sent.led_to or response.status_code >= 500:  # A view may act before it crashes.
                sent.is_answered = True
                sent.save()
            else:
                sent.delete()  # It was refused, and may be tried again.
        return response


def _may_act(request: HttpRequest, view: object) -> bool:
    """Return whether this is a signed-in person's form, and no preview. The API has keys of its own."""
    if request.method != "POST" or getattr(view, "csrf_exempt", False):
        return False
    return request.user.is_authenticated and KEY_FIELD in request.POST and "preview" not in request.POST


def _digest(request: HttpRequest) -> str:
    """Digest who sent what, and where. It is keyed, as a form may hold a password."""
    files = [(field, file.name, file.size) for field, sent in request.FILES.lists() for file in sent]
    sent = [request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files]
    return salted_hmac(__name__, json.dumps(sent), algorithm="sha256").hexdigest()
