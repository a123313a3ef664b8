"""The sign-in page, and the way to the sign-on provider and back."""

from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from apps.accounts import provider, vouching
from apps.accounts.models import User, passwords_are_on
from apps.accounts.signing_in import remember_browser
from apps.errors import Forbidden, Refused

STATUS_AND_ADVICE = {
    provider.ProviderDown: (503, "Try again in a minute. If it goes on, tell an admin of the console."),
    provider.WrongAnswer: (400, "Try again. If it goes on, tell an admin of the console."),
    provider.Denied: (403, "If you should have access, ask whoever manages your company's sign-on."),
    Forbidden: (403, "If you should have access, ask an admin of the console."),
}


class SignInPage(LoginView):
    template_name = "console/login.html"

    def get_context_data(self, **given: Any) -> dict[str, Any]:
        return super().get_context_data(
            sign_on_url=settings.SIGN_ON and _sign_on_url(self.get_redirect_url()),
            passwords_are_on=passwords_are_on(),
            asks_for_password=passwords_are_on() or "recovery" in self.request.GET,
            **given,
        )


@login_not_required
def to_provider(request: HttpRequest) -> HttpResponse:
    """Send the browser to the provider. A link leads here, as our policy lets no form end on another site."""
    _require_sign_on()
    next_url = request.GET.get("next", "")
    if not (next_url.startswith("/") and url_has_allowed_host_and_scheme(next_url, allowed_hosts=None)):
        next_url = reverse(settings.LOGIN_REDIRECT_URL)
    callback_url = settings.CONSOLE_URL + reverse("console:sign-on-callback")
    try:
        return HttpResponseRedirect(provider.begin(request, callback_url, next_url))
    except Refused as refusal:
        return _not_signed_in(request, refusal, next_url)


@login_not_required
def from_provider(request: HttpRequest) -> HttpResponse:
    _require_sign_on()
    try:
        person, next_url = provider.finish(request)
        user = vouching.admit(person)
    except Refused as refusal:
        # A denial names nobody, so it is taken to be about whoever is signed in here.
        here = request.user
        if isinstance(refusal, provider.ProvenDenial) and isinstance(here, User) and here.issuer:
            vouching.withdraw(here, "the provider denied access")
        return _not_signed_in(request, refusal)
    auth.login(request, user)
    response = HttpResponseRedirect(next_url)
    remember_browser(response, user)
    return response


def _require_sign_on() -> None:
    if not settings.SIGN_ON:
        raise Http404


def _sign_on_url(next_url: str) -> str:
    """Return where a sign-in begins: on the host that the provider returns to, which needs its cookie."""
    query = f"?{urlencode({'next': next_url})}" if next_url else ""
    return f"{settings.CONSOLE_URL}{reverse('console:sign-on')}{query}"


def _not_signed_in(request: HttpRequest, refusal: Refused, next_url: str = "") -> HttpResponse:
    status, advice = next(shown for kind, shown in STATUS_AND_ADVICE.items() if isinstance(refusal, kind))
    context = {"refusal": refusal, "advice": advice, "sign_on_url": _sign_on_url(next_url)}
    return render(request, "console/sign_on_failed.html", context, status=status)
