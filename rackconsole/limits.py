"""How often pages may be asked for, and how large a body may be, which is checked before it is read."""

from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from rest_framework.views import APIView

from apps.accounts.models import Role, User
from apps.accounts.signing_in import known_browser
from apps.accounts.throttling import Buckets, address_of, too_many
from apps.clusters.fleet_file import MAX_FILE_BYTES

MIB = 2**20
BODY_BYTES = 5 * MIB // 2
BODY_BYTES_BY_PATH = {
    "/api/v1/health/alertmanager/": 8 * MIB,
    "/api/v1/health/events/": 8 * MIB,
    "/api/v1/fleet/import/": MAX_FILE_BYTES,
    "/import/": MAX_FILE_BYTES + MIB,
}
LARGEST_BODY_BYTES = max(BODY_BYTES_BY_PATH.values())

pages = Buckets(per_s=10, burst=300)
"""The limit on page requests. An open tab stays far below it, at less than one page in two seconds."""


class PageLimitMiddleware(MiddlewareMixin):
    """Limits the rate of page requests, by browser where it can: many may share an account or address."""

    def process_view(self, request: HttpRequest, view: object, *_: object) -> HttpResponse | None:
        if issubclass(getattr(view, "cls", object), APIView):  # These count for themselves, by token.
            return None
        session = request.session.session_key if request.user.is_authenticated else None
        wait_s = pages.admit(session or known_browser(request) or address_of(request))
        return too_many(request, "requests", wait_s) if wait_s else None


class BodyLimitMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        limit = _limit(request)
        if "HTTP_TRANSFER_ENCODING" in request.META and request.META.get("wsgi.input_terminated"):
            try:
                _read_chunks(request, limit + 1)
            except OSError:
                return _refusal(request, "is cut short or malformed", 400)
        try:
            length = int(request.META.get("CONTENT_LENGTH") or 0)
        except ValueError:
            return _refusal(request, "has a Content-Length that is not a number", 400)
        return _refusal(request, f"is larger than {limit / MIB:g} MiB", 413) if length > limit else None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if isinstance(request._stream, SpooledTemporaryFile):
            request._stream.close()
        return response


def _limit(request: HttpRequest) -> int:
    """Return the largest body allowed. A browser's role counts here, as its CSRF check reads the body."""
    if request.path_info not in BODY_BYTES_BY_PATH:
        return BODY_BYTES
    user = request.user
    may_send_more = user.has_role(Role.ADMIN) if isinstance(user, User) else _is_api(request)
    return BODY_BYTES_BY_PATH[request.path_info] if may_send_more else BODY_BYTES


def _read_chunks(request: HttpRequest, most_bytes: int) -> None:
    """Read a chunked body and set its length. Gunicorn gives none, so Django would take it for empty."""
    body = request._stream = cast(BinaryIO, SpooledTemporaryFile(MIB))  # noqa: SIM115
    while chunk := request.META["wsgi.input"].read(min(MIB, most_bytes - body.tell())):
        body.write(chunk)
    request.META["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)


def _is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/")


def _refusal(request: HttpRequest, problem: str, status: int) -> HttpResponse:
    if _is_api(request):
        return JsonResponse({"detail": f"body: {problem}", "errors": {"body": [problem]}}, status=status)
    return render(request, "400.html", {"refusal": f"what was sent {problem}"}, status=status)
