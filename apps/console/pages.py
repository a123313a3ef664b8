"""What every page has in common: its script policy, and how it shows a refusal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers

from apps import content_security
from apps.console.wording import sentence
from apps.errors import Conflict, Forbidden, Invalid

View = Callable[..., HttpResponseBase]

CONTENT_SECURITY_POLICY = content_security.policy()


def page(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        try:
            response = view(request, **arguments)
        except Forbidden as refusal:
            response = render(request, "403.html", {"refusal": refusal}, status=403)
        except Invalid as refusal:
            response = render(request, "400.html", {"refusal": refusal}, status=400)
        except Conflict as refusal:
            response = render(request, "console/unavailable.html", {"refusal": refusal}, status=409)
        response["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
        add_never_cache_headers(response)
        return response

    return guarded


@contextmanager
def conflict_as_message(request: HttpRequest) -> Iterator[None]:
    """Catch a `Conflict` and show it on the next page, for a button that has no form to return to."""
    try:
        yield
    except Conflict as refusal:
        messages.error(request, f"{sentence(refusal)} Nothing was changed.")
