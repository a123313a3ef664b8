"""Refusing a flood of requests. Each process counts for itself, in memory, so asking costs no round trip."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from time import monotonic

from django.views import View
from rest_framework.exceptions import Throttled
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

REQUESTS_PER_S = 300
BURST = 2000
MOST_CALLERS = 20_000


class Buckets:
    """A leaky bucket for each caller, kept as the time at which it will be empty."""

    def __init__(self, per_s: float, burst: int, most_callers: int) -> None:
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


buckets = Buckets(REQUESTS_PER_S, BURST, MOST_CALLERS)


def count_wrong_token(request: Request) -> None:
    """By address. Good tokens are not counted here, so those from the same address still pass."""
    if wait_s := buckets.admit(request.META.get("REMOTE_ADDR")):
        raise Throttled(wait_s)


class FloodThrottle(BaseThrottle):
    """Counts by user, or by attempt for a job's token: behind a proxy, everyone has one address."""

    def allow_request(self, request: Request, view: View) -> bool:
        caller = request.user if request.user.is_authenticated else request.auth
        self._wait_s = buckets.admit((type(caller).__name__, getattr(caller, "pk", None)))
        return not self._wait_s

    def wait(self) -> float:
        return self._wait_s
