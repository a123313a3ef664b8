"""Refusing a flood of requests. Each process counts for itself, in memory, so asking costs no round trip."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from math import ceil
from time import monotonic

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

MOST_CALLERS = 20_000


class Buckets:
    """A leaky bucket for each caller, kept as the time at which it will be empty."""

    def __init__(self, per_s: float, burst: int, most_callers: int = MOST_CALLERS) -> None:
        self._request_s = 1 / per_s
        self._depth_s = burst / per_s
        self._most_callers = most_callers
        self._empty_at: OrderedDict[Hashable, float] = OrderedDict()
        self._lock = threading.Lock()

    def admit(self, caller: Hashable) -> float:
        """Counts a request and returns 0, or returns the seconds until there is room for one."""
        with self._lock:
            now = monotonic()
            backlog_s = max(self._empty_at.pop(caller, now) - now, 0)
            wait_s = max(backlog_s + self._request_s - self._depth_s, 0)
            self._empty_at[caller] = now + backlog_s + (0 if wait_s else self._request_s)
            if len(self._empty_at) > self._most_callers:
                self._empty_at.popitem(last=False)  # Whoever has been quiet for longest.
            return wait_s

    def refund(self, caller: Hashable) -> None:
        """Stop counting one request that was admitted."""
        with self._lock:
            if caller in self._empty_at:
                self._empty_at[caller] -= self._request_s


def address_of(request: HttpRequest) -> str:
    """Return the caller's address. Behind the HTTPS proxy, only the last forwarded one can be trusted."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.SECURE_PROXY_SSL_HEADER else ""
    return forwarded.rpartition(",")[2].strip()[:100] or request.META.get("REMOTE_ADDR", "")


def too_many(request: HttpRequest, what: str, wait_s: float, advice: str = "") -> HttpResponse:
    context = {"what": what, "wait_s": ceil(wait_s), "minutes": ceil(wait_s / 60), "advice": advice}
    response = render(request, "429.html", context, status=429)
    response["Retry-After"] = ceil(wait_s)
    return response
