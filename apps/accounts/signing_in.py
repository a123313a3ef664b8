"""Signing in with a password, to the console and to Django's admin alike.

Wrong passwords are counted in the database by name, never by address, which a proxy makes the same for all.
A browser that has signed in before has a count of its own, so a stranger's guesses cannot lock its user out.
"""

import secrets
from datetime import datetime, timedelta
from math import ceil
from typing import Any

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from apps.accounts.models import FailedSignIn, Role, User
from apps.audit.services import record

MOST_TRIES = 10
LOCKED_FOR = timedelta(minutes=15)
BROWSER_COOKIE = "rackconsole_browser"
BROWSER_KNOWN_FOR = timedelta(days=365)


class LockedOut(Exception):
    def __init__(self, until: datetime) -> None:
        self.wait_s = ceil((until - timezone.now()).total_seconds())


class PasswordBackend(ModelBackend):
    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **_: Any
    ) -> User | None:
        name = (username or "")[:150]
        claimed = User.objects.filter(username=name).first()
        failures = _count_try(name, _browser(request, claimed) if request and claimed else "")
        if user := super().authenticate(request, username, password):
            failures.delete()
        elif claimed and failures.tries == MOST_TRIES:
            record("sign-in", "locked_out", "user", name, f"{MOST_TRIES} wrong passwords")
        return user

    def user_can_authenticate(self, user: object) -> bool:
        """Asked of every session too, so no page opens to a reporter."""
        return isinstance(user, User) and user.is_active and user.has_role(Role.VIEWER)


class SignInMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, LockedOut):
            return None
        response = render(request, "429.html", {"minutes": ceil(error.wait_s / 60)}, status=429)
        response["Retry-After"] = error.wait_s
        return response

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        route = request.resolver_match
        is_sign_in = request.method == "POST" and route and route.url_name == "login"
        if is_sign_in and isinstance(response, HttpResponseRedirect) and isinstance(request.user, User):
            remember_browser(response, request.user)
        return response


def remember_browser(response: HttpResponse, user: User) -> None:
    """The mark holds only for this user and this password."""
    response.set_signed_cookie(
        BROWSER_COOKIE,
        secrets.token_hex(16),
        salt=user.get_session_auth_hash(),
        max_age=BROWSER_KNOWN_FOR,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def _browser(request: HttpRequest, user: User) -> str:
    salt = user.get_session_auth_hash()
    return request.get_signed_cookie(BROWSER_COOKIE, "", salt=salt, max_age=BROWSER_KNOWN_FOR) or ""


def _count_try(username: str, browser: str) -> FailedSignIn:
    """Before the slow check of the password, so that guesses sent together cannot all slip in."""
    now = timezone.now()
    FailedSignIn.objects.filter(until__lte=now).delete()
    with transaction.atomic():
        failures, _ = FailedSignIn.objects.select_for_update().get_or_create(
            username=username, browser=browser, defaults={"until": now + LOCKED_FOR}
        )
        if failures.tries >= MOST_TRIES:
            raise LockedOut(failures.until)
        failures.tries, failures.until = failures.tries + 1, now + LOCKED_FOR
        failures.save()
    return failures
