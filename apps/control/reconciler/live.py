"""Reads the launches that have not gone. One that simply runs is read once, and then remembered."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Max, QuerySet

from apps import bulk
from apps.backends.base import LaunchRef
from apps.jobs.models import Launch, LaunchState

# Plain strings, as looking up an enum's member for each of many launches takes most of a pass.
PENDING, RUNNING, STOPPING = LaunchState.PENDING.value, LaunchState.RUNNING.value, LaunchState.STOPPING.value
REF_COLUMNS = ("id", "attempt__job_id", "attempt__number", "rank", "node__name")
FIXED_COLUMNS = (*REF_COLUMNS, "attempt_id", "attempt__job__origin")
STATE_COLUMNS = ("state", "grace_s", "stop_sent_at", "pending_since", "message", "attempt__job__reason")


class Live(NamedTuple):
    """A launch's row. The fields that have defaults are read only while it is pending or stopping."""

    ref: LaunchRef
    attempt_id: int
    origin: str
    state: str = RUNNING
    grace_s: int | None = None
    stop_sent_at: datetime | None = None
    pending_since: datetime | None = None
    message: str = ""
    job_reason: str = ""


@dataclass(slots=True)
class LiveLaunches:
    _as_running: dict[int, Live] = field(default_factory=dict)
    """What never changes of each, in the order of their ids."""

    def read(self) -> list[Live]:
        live = Launch.objects.filter(gone_at=None).order_by()
        self._follow(live)
        changing = live.filter(state__in=[PENDING, STOPPING])
        launches = self._as_running.copy()
        for launch_id, *state in changing.values_list("id", *STATE_COLUMNS):
            if known := launches.get(launch_id):  # A newer one has made the loop due again.
                launches[launch_id] = Live(known.ref, known.attempt_id, known.origin, *state)
        return list(launches.values())

    def _follow(self, live: QuerySet[Launch]) -> None:
        """Forget those that have gone and read the new. Ids only rise, so a count and the last show both."""
        known = self._as_running
        found = live.aggregate(count=Count("*"), last=Max("id"))
        if (found["count"], found["last"]) == (len(known), next(reversed(known), None)):
            return
        ids = sorted(launch_id for (launch_id,) in bulk.read(live.values_list("id")))
        if first_new := next((launch_id for launch_id in ids if launch_id not in known), None):
            rows = live.filter(id__gte=first_new).values_list(*FIXED_COLUMNS)
            known = known | {row[0]: Live(LaunchRef(*row[:5]), *row[5:]) for row in bulk.read(rows)}
        self._as_running = {launch_id: known[launch_id] for launch_id in ids if launch_id in known}
