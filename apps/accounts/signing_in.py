"""Signing in with a password, to the console and to Django's admin alike.

Wrong passwords are counted by name in the database, and by address in memory. A browser that has signed in
before has a count of its own in place of both, so a stranger's guesses cannot lock its user out.
"""

import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.deprecation import MiddlewareMixin

from apps.accounts.models import FailedSignIn, User
from apps.accounts.throttling import Buckets, address_of, too_many
from apps.audit.services import record

MOST_TRIES = 10
LOCKED_FOR = timedelta(minutes=15)
BROWSER_COOKIE = "rackconsole_browser"
BROWSER_KNOWN_FOR = timedelta(days=365)

guesses = Buckets(per_s=0.1, burst=50)


class LockedOut(Exception):
    def __init__(self, what: str, wait_s: float) -> None:
        self.what, self.wait_s = what, wait_s


class PasswordBackend(ModelBackend):
    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **_: Any
    ) -> User | None:
        name = (username or "")[:150]
        claimed = User.objects.filter(username=name).first()
        browser = _verified_browser_id(request, claimed) if request and claimed else ""
        source = browser or (address_of(request) if request else "")
        if wait_s := guesses.admit(source):
            raise LockedOut("wrong passwords from this address", wait_s)
        try:
            failures = _count_try(name, browser)
        except LockedOut:
            guesses.refund(source)  # No password was checked.
            raise
        if user := super().authenticate(request, username, password):
            failures.delete()
            guesses.refund(source)
        elif claimed and failures.tries == MOST_TRIES:
            record("sign-in", "locked_out", "user", name, f"{MOST_TRIES} wrong passwords")
        return user

    def user_can_authenticate(self, user: object) -> bool:
        """Return whether the user may sign in or keep a session. A reporter may not."""
        return isinstance(user, User) and user.may_sign_in


class SignInMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, LockedOut):
            return None
        advice = "A browser where you have signed in before is not held up by other people's guesses."
        return too_many(request, error.what, error.wait_s, advice)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        route = request.resolver_match
        is_sign_in = request.method == "POST" and route and route.url_name == "login"
        if is_sign_in and isinstance(response, HttpResponseRedirect) and isinstance(request.user, User):
            remember_browser(response, request.user)
        return response


def remember_browser(response: HttpResponse, user: User) -> None:
    browser_id = secrets.token_hex(16)
    response.set_signed_cookie(
        BROWSER_COOKIE,
        f"{browser_id}.{_signature(browser_id, user)}",
        max_age=BROWSER_KNOWN_FOR,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def known_browser(request: HttpRequest) -> str:
    """Return the cookie that a sign-in left in this browser, as `id.signature`, or an empty string."""
    return request.get_signed_cookie(BROWSER_COOKIE, "", max_age=BROWSER_KNOWN_FOR) or ""


def _verified_browser_id(request: HttpRequest, user: User) -> str:
    browser_id, _, signature = known_browser(request).partition(".")
    return browser_id if constant_time_compare(signature, _signature(browser_id, user)) else ""


def _signature(browser_id: str, user: User) -> str:
    """Sign a browser's id, for this user and their current password only."""
    return salted_hmac(user.get_session_auth_hash(), browser_id, algorithm="sha256").hexdigest()


def _count_try(username: str, browser: str) -> FailedSignIn:
    """Count a try, or raise `LockedOut`. Call before the slow password check, so parallel guesses count."""
    now = timezone.now()
    FailedSignIn.objects.filter(until__lte=now).delete()
    with transaction.atomic():
        failures, _ = FailedSignIn.objects.select_for_update().get_or_create(
            username=username, browser=browser, defaults={"until": now + LOCKED_FOR}
        )
        if failures.tries >= MOST_TRIES:
            raise LockedOut("wrong passwords for this name", (failures.until - now).total_seconds())
        failures.tries, failures.until = failures.tries + 1, now + LOCKED_FOR
        failures.save()
    return failures
