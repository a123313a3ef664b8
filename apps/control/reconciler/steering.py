"""Hands the steered jobs' launches and reasons to the cluster's steerer."""

from collections.abc import Mapping
from itertools import groupby

from django.db.models import F

from apps.backends.base import LaunchRef, LaunchStatus
from apps.backends.steering import SteeredJob, SteeredLaunch, Steerer
from apps.engine.model import Cause, Health, Origin
from apps.jobs.models import Job, Launch, LaunchState
from apps.loops.lease import Holder

TOLD_IN_ONE_PASS = 50
COLUMNS = (
    *("id", "attempt__job", "attempt__number", "rank", "node__name", "state", "cause", "released"),
    *("attempt__job__external_id", "attempt__job__external_name", "attempt__job__seen__about__kind"),
    *("attempt__cause", "node__health", "node__rack__health", "attempt__job__slice_nodes", "misplaced"),
)


def remind(steerer: Steerer) -> None:
    """Tell the steerer which jobs and launches the database knows."""
    jobs = Job.objects.unfinished().filter(origin=Origin.STEERED).order_by()
    known: dict[str, list[int]] = {uid: [] for uid in jobs.values_list("external_id", flat=True)}
    launches = Launch.objects.filter(gone_at=None, attempt__job__in=jobs).order_by()
    for uid, launch_id in launches.values_list("attempt__job__external_id", "id") if known else ():
        known.setdefault(uid, []).append(launch_id)
    steerer.recall(known)


def steer(holder: Holder, steerer: Steerer, launch_ids: set[int]) -> Mapping[int, LaunchStatus]:
    """Have the steerer act on these launches, which are all the steered ones that have not gone."""
    launches = Launch.objects.filter(gone_at=None, attempt__job__origin=Origin.STEERED)
    rows = launches.order_by("attempt__job", "rank", "id").values_list(*COLUMNS, named=True)
    jobs = []
    for _, group in groupby((row for row in rows if row.id in launch_ids), lambda row: row.attempt__job):
        its_rows = list(group)
        first, cause = its_rows[0], next((row.attempt__cause for row in its_rows if not row.released), "")
        launches_of_it = tuple(
            SteeredLaunch(
                LaunchRef(*row[:5]),
                has_run=row.state == LaunchState.RUNNING,
                created_s=row.id / 1e6,
                stop_cause=Cause(row.cause) if row.cause else None,
                is_released=row.released,
                is_node_out=Health.FAILED in (row.node__health, row.node__rack__health),
                is_misplaced=bool(row.misplaced),
            )
            for row in its_rows
        )
        uid, name, kind = first[8:11]
        jobs.append(
            SteeredJob(
                uid,
                kind,
                name,
                Cause(cause) if cause else None,
                launches_of_it,
                slice_nodes=first.attempt__job__slice_nodes,
            )
        )
    statuses = steerer.steer(jobs, holder.renew)
    if handed_back := list(Job.objects.handed_back().values_list("external_id", flat=True)):
        steerer.let_go(handed_back, holder.renew)
    return statuses


def explain(steerer: Steerer) -> None:
    """Pass on the reasons that have changed, a few at a time and the oldest jobs first."""
    untold = Job.objects.unfinished().filter(origin=Origin.STEERED).exclude(reason=F("told")).order_by("id")
    rows = list(untold.values_list("id", "external_id", "reason")[:TOLD_IN_ONE_PASS])
    steerer.explain({uid: reason for _, uid, reason in rows})
    for job_id, _, reason in rows:
        Job.objects.filter(id=job_id).update(told=reason)
