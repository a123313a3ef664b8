"""One request to the API: its token, its errors, and when it is sent again."""

import json
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from rackconsole import environment

FIRST_PAUSE_S = 0.25
LONGEST_PAUSE_S = 4
OUTAGES = (None, HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)
HEADER_WORD = re.compile(r"[!-~]+")


class ClientError(Exception):
    """A failed call, in one line. `status` is None if the server gave no answer; `errors` is by field."""

    def __init__(self, message: str, status: int | None = None, errors: dict[str, list[str]] | None = None):
        super().__init__(" ".join(message.split()))
        self.status = status
        self.errors = errors or {}
        self.retry_after_s = 0.0
        self.may_have_acted = False
        """The request went out, and its answer was lost."""


class Connection:
    """Sends requests to one console with one token. `retry_s` bounds how long a call goes on trying."""

    def __init__(
        self, url: str | None = None, token: str | None = None, timeout_s: float = 60, retry_s: float = 60
    ) -> None:
        url = url or environment.text("RACKCONSOLE_URL") or f"http://127.0.0.1:{environment.DEFAULT_PORT}"
        self.url = url.rstrip("/")
        self.timeout_s = timeout_s
        self.retry_s = retry_s
        self._token = (token or environment.text("RACKCONSOLE_TOKEN")).strip()
        if not HEADER_WORD.fullmatch(self._token):
            raise ClientError("RACKCONSOLE_TOKEN must be an API token. `rackconsole token USER` makes one.")
        # A proxy from the environment cannot reach this machine's loopback, and should not see the token.
        proxies: dict[str, str] | None = {} if environment.is_loopback(_host(self.url)) else None
        self._opener = build_opener(_NoRedirects, ProxyHandler(proxies))

    def request(
        self,
        method: str,
        route: str,
        body: dict[str, object] | bytes | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> Any:
        """Call any route under /api/v1/. A dict is sent as JSON, and bytes as they are. A download is text.

        It is sent again after a 429, and, if it has a key that makes a repeat safe, after a lost answer.
        """
        if idempotency_key is not None and not HEADER_WORD.fullmatch(idempotency_key):
            raise ClientError("An idempotency key must be printable ASCII with no spaces.")
        deadline, backoff, in_doubt = time.monotonic() + self.retry_s, pauses(), False
        while True:
            try:
                return self._send(self._prepare(method, route, body, idempotency_key))
            except ClientError as error:
                is_busy, is_down = error.status == HTTPStatus.TOO_MANY_REQUESTS, error.status in OUTAGES
                in_doubt = error.may_have_acted = error.may_have_acted or (in_doubt and (is_busy or is_down))
                pause_s = max(error.retry_after_s, next(backoff))
                may_repeat = is_busy or (is_down and in_doubt and idempotency_key)
                if not may_repeat or time.monotonic() + pause_s > deadline:
                    raise
            time.sleep(pause_s)

    def pages(self, route: str) -> Iterator[Any]:
        """Yield every item of a list, fetching a page at a time as they are needed."""
        while True:
            page = self.request("GET", route)
            yield from page["results"]
            if not page["next"]:
                return
            # Only the query: behind a proxy the link may name another host, which must not get the token.
            route = f"{route.partition('?')[0]}?{urlsplit(page['next']).query}"

    def _prepare(
        self, method: str, route: str, body: dict[str, object] | bytes | None, key: str | None
    ) -> Request:
        request = Request(f"{self.url}/api/v1/{route}", method=method)
        request.add_header("Authorization", f"Bearer {self._token}")
        if key:
            request.add_header("Idempotency-Key", key)
        if body is not None:
            request.data = body if isinstance(body, bytes) else json.dumps(body).encode()
            request.add_header(
                "Content-Type", "text/plain" if isinstance(body, bytes) else "application/json"
            )
        return request

    def _send(self, request: Request) -> Any:
        try:
            with self._opener.open(request, timeout=self.timeout_s) as response:
                answer = response.read()
        except HTTPError as refusal:
            with refusal:
                failure = self._explain(refusal)
            failure.retry_after_s = _seconds_until(refusal.headers.get("Retry-After", ""))
            failure.may_have_acted = refusal.code in OUTAGES
            raise failure from None
        except (OSError, HTTPException, UnicodeError) as error:
            why = error.reason if isinstance(error, URLError) else error
            failure = ClientError(f"No answer from {self.url}: {why}")
            # urllib wraps only what goes wrong before the whole request is sent.
            failure.may_have_acted = not isinstance(error, URLError | UnicodeError)
            raise failure from error
        if response.headers.get_content_disposition() == "attachment":
            return answer.decode(errors="replace")
        try:
            return json.loads(answer) if answer else None
        except ValueError:
            raise ClientError(f"{self.url} did not answer with JSON.", response.status) from None

    def _explain(self, refusal: HTTPError) -> ClientError:
        if location := refusal.headers.get("Location"):
            return ClientError(f"{self.url} redirects to {location}. Check RACKCONSOLE_URL.", refusal.code)
        try:
            body = json.load(refusal)
            return ClientError(str(body["detail"]), refusal.code, body.get("errors"))
        except (OSError, HTTPException, ValueError, LookupError, TypeError):
            return ClientError(f"{self.url} answered {refusal.code} {refusal.reason}.", refusal.code)


def pauses(longest_s: float = LONGEST_PAUSE_S) -> Iterator[float]:
    pause_s = FIRST_PAUSE_S
    while True:
        yield pause_s
        pause_s = min(2 * pause_s, longest_s)


class _NoRedirects(HTTPRedirectHandler):
    """Refuses redirects, which would hand the token to another address and turn a POST into a GET."""

    def redirect_request(self, *args: object, **kwargs: object) -> None:
        return None


def _seconds_until(retry_after: str) -> float:
    """Return the wait that a Retry-After header asks for, whether it has seconds or a date."""
    try:
        if retry_after.strip().isdigit():
            return float(retry_after)
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and not parts.username and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise ClientError("RACKCONSOLE_URL must be a URL such as https://racks.example.com.")
