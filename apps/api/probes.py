"""/livez and /readyz, for a load balancer or an orchestrator. They need no login, and tell nothing more."""

from functools import cache
from pathlib import Path
from shutil import disk_usage

from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.http import require_safe

from apps.loops.models import Lease

ROOM_BYTES = 2**20
"""The free space that readiness needs. A trial write may fit in SQLite's log when a submit would not."""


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
    """Answer 200 if the database is migrated and writable, else 503. Requests need no Redis."""
    try:
        applied = MigrationRecorder(connection).applied_migrations()
    except Error:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    if not _newest_migrations() <= applied.keys():
        return JsonResponse({"status": "the database has not been migrated"}, status=503)
    if (
        connection.vendor == "sqlite"
        and disk_usage(Path(connection.settings_dict["NAME"]).parent).free < ROOM_BYTES
    ):
        return JsonResponse({"status": "the database's disk is full"}, status=503)
    try:
        Lease.objects.filter(name="").update(epoch=0)  # Changes no row, but needs the right to.
    except Error:
        return JsonResponse({"status": "the database takes no writes"}, status=503)
    return live(request)


@cache
def _newest_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.leaf_nodes())
