"""Sends each webhook its deliveries in order, at least once. One that fails waits, and holds up no other."""

import logging
import ssl
import time
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from typing import Any

import requests
from django.db.models import F
from django.utils import timezone

from apps.loops.lease import Holder, LeaseLost, holding
from apps.webhooks import outbox
from apps.webhooks.models import Delivery, Webhook

LEASE = "webhooks"
TIMEOUT_S = 5
TURN_S = 2
"""How long one webhook may go on sending in one pass."""
FIRST_RETRY_S, LONGEST_RETRY_S = 5, 600
REFUSALS_OF_ONE_EVENT = {
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
}
"""After these the event is given up, lest it hold up the rest. Any other failure is tried again."""

logging.getLogger("urllib3").setLevel(logging.ERROR)  # Below that it logs URLs, which are secrets here.


class Undelivered(Exception):
    def __init__(self, problem: str, *, is_final: bool = False, retry_after_s: int = 0) -> None:
        super().__init__(problem)
        self.is_final, self.retry_after_s = is_final, retry_after_s


def run() -> None:
    if not (webhooks := list(Webhook.objects.filter(is_active=True))):
        return
    with holding(LEASE) as holder, suppress(LeaseLost):
        if holder is None:
            return
        for webhook in webhooks:
            outbox.collect(webhook)
            if webhook.retry_at is None or webhook.retry_at <= timezone.now():
                _take_turn(webhook, holder)


def _take_turn(webhook: Webhook, holder: Holder) -> None:
    waiting, row = webhook.deliveries.waiting(), Webhook.objects.filter(id=webhook.id)
    too_old = waiting.filter(created_at__lt=timezone.now() - Delivery.GIVE_UP_AFTER)
    too_old.update(ended_at=timezone.now(), problem=webhook.problem or "it waited a day")
    failures, turn_ends = webhook.failures, time.monotonic() + TURN_S
    tests_first = waiting.order_by(F("event_id").asc(nulls_first=True))
    while time.monotonic() < turn_ends and (delivery := tests_first.first()):
        holder.renew()
        problem = ""
        try:
            _post(webhook.url, delivery.body)
        except Undelivered as failure:
            problem = str(failure)
            if delivery.event_id and not failure.is_final:  # A test is tried once.
                wait_s = min(failure.retry_after_s or FIRST_RETRY_S * 2**failures, LONGEST_RETRY_S)
                retry_at = timezone.now() + timedelta(seconds=wait_s)
                row.update(failures=failures + 1, retry_at=retry_at, problem=problem)
                return
        failures = 0
        waiting.filter(id=delivery.id).update(ended_at=timezone.now(), problem=problem)
        row.update(failures=0, retry_at=None, problem=problem)


def _post(url: str, body: dict[str, Any]) -> None:
    trusted = ssl.get_default_verify_paths()  # The host's authorities, which include a site's own.
    try:
        requests.post(
            url,
            json=body,
            headers={"User-Agent": "rackconsole"},
            timeout=TIMEOUT_S,
            verify=trusted.cafile or trusted.capath or True,
            stream=True,
            hooks={"response": _check_answer},
        )
    except (OSError, ValueError) as error:
        # Only the kind of error, since its words may quote the URL.
        raise Undelivered(f"it cannot be reached ({type(_root_cause(error)).__name__})") from None


def _check_answer(answer: requests.Response, **_: object) -> None:
    """Raise for all but a 2xx. As a hook, it runs before any body is read or redirect followed."""
    answer.close()
    if not 200 <= (code := answer.status_code) < 300:
        retry_after = answer.headers.get("Retry-After", "")[:6]
        raise Undelivered(
            f"it answered {code}",
            is_final=code in REFUSALS_OF_ONE_EVENT,
            retry_after_s=int(retry_after) if retry_after.isdecimal() else 0,
        )


def _root_cause(error: BaseException) -> BaseException:
    return _root_cause(error.__context__) if error.__context__ else error
