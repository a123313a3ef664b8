from django.views import View
from rest_framework.exceptions import Throttled
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from apps.accounts.throttling import Buckets, address_of

REQUESTS_PER_S = 300
BURST = 2000

buckets = Buckets(REQUESTS_PER_S, BURST)


def count_wrong_token(request: Request) -> None:
    """Count a wrong token against its address, or raise `Throttled`. Good tokens from there still pass."""
    if wait_s := buckets.admit(address_of(request)):
        raise Throttled(wait_s)


class FloodThrottle(BaseThrottle):
    """Limits requests by user, or by attempt for a job's token. Behind a proxy, all share one address."""

    def allow_request(self, request: Request, view: View) -> bool:
        caller = request.user if request.user.is_authenticated else request.auth
        self._wait_s = buckets.admit((type(caller).__name__, getattr(caller, "pk", None)))
        return not self._wait_s

    def wait(self) -> float:
        return self._wait_s
