"""/livez and /readyz, for a load balancer or an orchestrator. They need no login, and tell nothing more."""

from functools import cache

from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.http import require_safe


class ProbeMiddleware(MiddlewareMixin):
    """Answers before the host and the scheme are checked, since a probe calls a bare address over HTTP."""

    def process_request(self, request: HttpRequest) -> JsonResponse | None:
        probe = {"/livez": live, "/readyz": ready}.get(request.path_info)
        return probe(request) if probe else None


@require_safe
def live(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@require_safe
def ready(request: HttpRequest) -> JsonResponse:
    """Answer 200 if the database is up and migrated, else 503. Requests need no Redis, so it is not asked."""
    try:
        applied = MigrationRecorder(connection).applied_migrations()
    except Error:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    if not _newest_migrations() <= applied.keys():
        return JsonResponse({"status": "the database has not been migrated"}, status=503)
    return live(request)


@cache
def _newest_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.leaf_nodes())
