import time

from apps.backends.base import LaunchRef, Phase, StopRequest
from apps.jobs.backend import get_backend
from apps.jobs.models import Launch

TIMEOUT_S = 10


def end_all() -> None:
    """End every rank, for a console whose data is about to go. Call it once the loops have stopped."""
    backend = get_backend()
    columns = ("id", "attempt__job_id", "attempt__number", "rank", "node__name")
    live = [LaunchRef(*row) for row in Launch.objects.filter(gone_at=None).values_list(*columns)]
    deadline = time.monotonic() + TIMEOUT_S
    while live and time.monotonic() < deadline:
        backend.stop([StopRequest(launch, grace_s=0) for launch in live])
        statuses = backend.observe(live)
        live = [it for it in live if it.id in statuses and statuses[it.id].phase is not Phase.GONE]
        time.sleep(0.02)
