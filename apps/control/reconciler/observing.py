"""Keeps the database's picture of a shared cluster current. Only what changed is written."""

import logging
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from apps.audit.services import record
from apps.backends.base import BackendUnavailable
from apps.clusters.nodes import as_installed
from apps.clusters.view import ClusterView, Condition
from apps.control.models import Plan, PlanState, Policy, Survey
from apps.control.reconciler.rack_identity import match_racks
from apps.engine.model import Health
from apps.fleet.models import Gpu, Hold, Node, Rack
from apps.fleet.services import note_sizes
from apps.health.intake import report_conditions, report_faults
from apps.jobs import backend
from apps.loops.lease import Holder
from apps.loops.wakeups import LoopName, wake
from apps.words import count

logger = logging.getLogger(__name__)

ACTOR = "sync loop"
EVERY = timedelta(seconds=1.5)
RETIRE_AFTER = timedelta(hours=1)
NODE_FIELDS = ("id", "name", "rack_id", "gpu_count", "condition", "blocked_by", "retired", "relabelled_at")


def observe_if_due(holder: Holder) -> None:
    if not Survey.objects.filter(seen_at__gt=timezone.now() - EVERY).exists():
        observe_once(holder)


def observe_once(holder: Holder | None = None) -> None:
    cluster = backend.get_cluster()
    try:
        view = cluster.survey()
    except BackendUnavailable as trouble:
        Survey.objects.update_or_create(id=1, defaults={"problem": str(trouble)})
        raise
    with holder.transaction() if holder else transaction.atomic():
        record_view(view)
    if not backend.observes_only():
        try:
            cluster.cordon(_held_nodes() | _failed_nodes())
        except BackendUnavailable as trouble:  # Jobs go on: a hold keeps our own work off regardless.
            logger.warning("Could not update cordons: %s", trouble)


@transaction.atomic
def record_view(view: ClusterView) -> None:
    changed = _record_survey(view)
    rows = {row.name: row for row in Node.with_retired.values_list(*NODE_FIELDS, named=True)}
    view, rack_ids = match_racks(view, rows, ACTOR)
    changed |= _record_nodes(view, rows, rack_ids)
    report_faults(view.nodes, Policy.current().for_health())
    if changed:
        Rack.objects.exclude(id__in=Node.objects.values("rack_id")).update(retired=True)
        note_sizes()
        wake(LoopName.SCHEDULE)


def _record_survey(view: ClusterView) -> bool:
    survey, _ = Survey.objects.get_or_create(id=1)
    jobs = [asdict(job) | {"seats": [list(seat) for seat in job.seats]} for job in view.jobs]
    changed = {"other_jobs": jobs} if jobs != survey.other_jobs else {}
    Survey.objects.update(seen_at=timezone.now(), problem="", warnings=list(view.warnings), **changed)
    return bool(changed)


def _record_nodes(view: ClusterView, rows: dict[str, Any], rack_ids: dict[str, int]) -> bool:
    written, conditions = [], {}
    for seen in as_installed(view.nodes):
        row = rows.get(seen.name)
        # A node that loses its label stays listed in its rack.
        rack_id = rack_ids.get(seen.domain or "") or (row.rack_id if row else _placeholder_id())
        values = {"rack_id": rack_id, "gpu_count": seen.gpus, "blocked_by": seen.blocked_by, "retired": False}
        if not row or any(getattr(row, name) != value for name, value in values.items()):
            written.append(Node(name=seen.name, **values))
        if seen.condition != (row.condition if row else Condition.READY):
            conditions[seen.name] = seen.condition
    for name in rows.keys() - {seen.name for seen in view.nodes}:
        if rows[name].condition != Condition.GONE and not rows[name].retired:
            conditions[name] = Condition.GONE

    ids = {name: row.id for name, row in rows.items()} | _write_nodes(written)
    if added := sum(node.name not in rows for node in written):
        record(ACTOR, "found", "fleet", "fleet", count(added, "node"))
    if conditions:
        report_conditions({ids[name]: it for name, it in conditions.items()}, Policy.current().for_health())
    return bool(written or conditions) | _retire_the_long_gone()


def _placeholder_id() -> int:
    return Rack.with_retired.update_or_create(name=Rack.NONE, defaults={"retired": False})[0].id


def _write_nodes(nodes: list[Node]) -> dict[str, int]:
    changing = ["rack", "gpu_count", "blocked_by", "retired"]
    Node.with_retired.bulk_create(
        nodes, update_conflicts=True, unique_fields=["name"], update_fields=changing
    )
    gpus = (Gpu(node_id=node.id, index=index) for node in nodes for index in range(node.gpu_count))
    Gpu.objects.bulk_create(gpus, ignore_conflicts=True)
    if nodes:
        Gpu.objects.filter(index__gte=F("node__gpu_count"), claims=None).delete()
        Rack.with_retired.filter(retired=True, id__in={node.rack_id for node in nodes}).update(retired=False)
    return {node.name: node.id for node in nodes}


def _retire_the_long_gone() -> bool:
    gone = Node.objects.filter(condition=Condition.GONE, health_since__lt=timezone.now() - RETIRE_AFTER)
    unused = gone.exclude(gpus__claims__isnull=False)
    if not unused.exists() or Plan.objects.filter(state=PlanState.RUNNING).exists():
        return False
    return bool(Node.objects.filter(id__in=list(unused.values_list("id", flat=True))).update(retired=True))


def _held_nodes() -> dict[str, str]:
    """Map each node to cordon to its reason. One with a job of ours stays open, for a restart in place."""
    reasons = {}
    for hold in Hold.objects.closed_to_all():
        nodes = (
            Node.objects.filter(id=hold.node_id) if hold.node_id else Node.objects.filter(rack=hold.rack_id)
        )
        for name in nodes.exclude(gpus__claims__isnull=False).values_list("name", flat=True):
            reasons[name] = f"held by {hold.owner}: {hold.reason}".rstrip(": ")
    return reasons


def _failed_nodes() -> dict[str, str]:
    """Map each node that is out to its reason. One that only the cluster has given up on needs no cordon."""
    is_shunned = Q(needs_repair=False, condition__in=[Condition.NOT_READY, Condition.DOWN, Condition.GONE])
    in_failed_racks = Node.objects.filter(rack__health=Health.FAILED).values_list(
        "name", "rack__health_reason"
    )
    failed = (
        Node.objects.filter(health=Health.FAILED).exclude(is_shunned).values_list("name", "health_reason")
    )
    return {name: f"failed: {why[:200]}".rstrip(": ") for name, why in [*in_failed_racks, *failed]}
