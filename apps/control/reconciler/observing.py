"""Keeps the database's picture of a shared cluster current. Only what changed is written."""

import logging
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from apps.audit.services import record
from apps.backends.base import BackendUnavailable
from apps.clusters.nodes import as_installed
from apps.clusters.racks import RackTraits
from apps.clusters.servers import Server, find_servers, without_servers
from apps.clusters.view import ClusterView, Condition, NodeView
from apps.control.models import Plan, PlanState, Policy, Survey
from apps.control.reconciler import ACTOR, in_charge, observed_jobs, steering
from apps.control.reconciler.rack_identity import match_racks
from apps.control.reconciler.rack_traits import record_traits
from apps.control.reconciler.steered_jobs import record_steered, without_handed_back
from apps.engine.model import Health
from apps.fleet.models import Gpu, Hold, Node, Rack
from apps.fleet.selectors import hardware_by_type
from apps.fleet.services import note_sizes
from apps.health.incidents import end_for_good
from apps.health.intake import report_conditions, report_faults
from apps.jobs import backend
from apps.jobs.models import Profile
from apps.loops.lease import Holder
from apps.loops.wakeups import LoopName, wake
from apps.words import count

logger = logging.getLogger(__name__)

EVERY = timedelta(seconds=1.5)
RETIRE_AFTER = timedelta(hours=1)
NOT_RACK_SCALE = "not rack-scale"
NODE_FIELDS = ("id", "name", "rack_id", "gpu_count", "condition", "blocked_by", "retired", "relabelled_at")


def observe_if_due(holder: Holder) -> None:
    steerer = backend.get_steerer()
    if (steerer and steerer.has_news) or Survey.age_s() >= EVERY.total_seconds():
        observe_once(holder)


def observe_once(holder: Holder | None = None) -> None:
    cluster = backend.get_cluster()
    try:
        warnings = in_charge.take_or_keep()
        if steerer := backend.get_steerer():
            steering.remind(steerer)
        view = cluster.survey()
    except BackendUnavailable as trouble:
        Survey.objects.update_or_create(id=1, defaults={"problem": str(trouble)})
        raise
    with holder.transaction() if holder else transaction.atomic():
        record_view(replace(view, warnings=(*view.warnings, *warnings)))
    if not backend.observes_only():
        try:
            cluster.cordon(_held_nodes() | _failed_nodes())
        except BackendUnavailable as trouble:  # Jobs go on: a hold keeps our own work off regardless.
            logger.warning("Could not update cordons: %s", trouble)


@transaction.atomic
def record_view(view: ClusterView) -> None:
    survey, _ = Survey.objects.get_or_create(id=1)
    rows = {row.name: row for row in Node.with_retired.values_list(*NODE_FIELDS, named=True)}
    rack_types = [name for name, sizes in hardware_by_type().items() if sizes.largest_rack > 1]
    servers = find_servers(view.nodes, rack_types, [Server(**server) for server in survey.servers])
    view = without_servers(view, servers)
    _record_survey(survey, view, servers)
    changed = _retire_servers([rows.pop(server.name) for server in servers if server.name in rows])
    view, rack_ids = match_racks(view, rows, ACTOR)
    racks = Rack.objects.in_bulk()
    changed |= record_traits(view.nodes, rack_ids, racks, ACTOR)
    changed |= _record_nodes(_as_installed(view, rows, rack_ids, racks), rows, rack_ids)
    report_faults(view.nodes, Policy.current().for_health())
    if changed:
        Rack.objects.exclude(id__in=Node.objects.values("rack_id")).update(retired=True)
        note_sizes()
    changed |= _record_profiles(view)
    view = without_handed_back(view)
    changed |= record_steered(view)
    if observed_jobs.record(view) or changed:
        wake(LoopName.SCHEDULE)


def _record_survey(survey: Survey, view: ClusterView, servers: list[Server]) -> None:
    if (listed := [asdict(server) for server in servers]) != survey.servers:
        Survey.objects.update(servers=listed)
    Survey.objects.update(seen_at=timezone.now(), problem="", warnings=list(view.warnings))


def _record_profiles(view: ClusterView) -> bool:
    """Store the nodes that each profile's selector allows. Returns whether any changed."""
    changed = False
    for profile in Profile.objects.all():
        wanted, names = profile.options.get("node_selector"), None
        if wanted and view.labels:
            names = sorted(it.name for it in view.nodes if wanted.items() <= view.labels[it.name].items())
        if names != profile.only_nodes:
            profile.only_nodes, changed = names, True
            profile.save(update_fields=["only_nodes"])
    return changed


def _retire_servers(rows: list[Any]) -> bool:
    """Retire the servers that were once taken for nodes. One that is still in use is closed until then."""
    if not (ids := [row.id for row in rows if not row.retired]):
        return False
    nodes = Node.objects.filter(id__in=ids)
    closed = nodes.exclude(blocked_by=NOT_RACK_SCALE).update(blocked_by=NOT_RACK_SCALE)
    planned = [node_id for plan in Plan.objects.filter(state=PlanState.RUNNING) for node_id in plan.node_ids]
    unused = list(
        nodes.exclude(gpus__claims__isnull=False).exclude(id__in=planned).values_list("id", flat=True)
    )
    if unused:
        end_for_good(nodes.filter(id__in=unused), ACTOR, NOT_RACK_SCALE)
        nodes.filter(id__in=unused).update(retired=True)
        record(ACTOR, "set apart", "fleet", "fleet", f"{count(len(unused), 'server')}: {NOT_RACK_SCALE}")
    return bool(closed or unused)


def _as_installed(
    view: ClusterView, rows: dict[str, Any], rack_ids: dict[str, int], racks: dict[int, Rack]
) -> list[NodeView]:
    """Judge the nodes by their racks' stored types, which outlast their labels."""

    def typed(node: NodeView) -> NodeView:
        home = racks.get(rows[node.name].rack_id) if not node.domain and node.name in rows else None
        return replace(node, gpu_type=home.gpu_type) if home and home.gpu_type else node

    known = {domain: RackTraits(racks[rack_id].gpu_type) for domain, rack_id in rack_ids.items()}
    return as_installed([typed(node) for node in view.nodes], known)


def _record_nodes(nodes: list[NodeView], rows: dict[str, Any], rack_ids: dict[str, int]) -> bool:
    written, conditions = [], {}
    for seen in _sparing_our_jobs(nodes):
        row = rows.get(seen.name)
        # A node that loses its label stays listed in its rack.
        rack_id = rack_ids.get(seen.domain or "") or (row.rack_id if row else _placeholder_id())
        values = {"rack_id": rack_id, "gpu_count": seen.gpus, "blocked_by": seen.blocked_by, "retired": False}
        if not row or any(getattr(row, name) != value for name, value in values.items()):
            written.append(Node(name=seen.name, **values))
        if seen.condition != (row.condition if row else Condition.READY):
            conditions[seen.name] = seen.condition
    for name in rows.keys() - {seen.name for seen in nodes}:
        if rows[name].condition != Condition.GONE and not rows[name].retired:
            conditions[name] = Condition.GONE

    ids = {name: row.id for name, row in rows.items()} | _write_nodes(written)
    if added := sum(node.name not in rows for node in written):
        record(ACTOR, "found", "fleet", "fleet", count(added, "node"))
    if conditions:
        report_conditions({ids[name]: it for name, it in conditions.items()}, Policy.current().for_health())
    return bool(written or conditions) | _retire_the_long_gone()


def _sparing_our_jobs(nodes: list[NodeView]) -> list[NodeView]:
    """Take an uncounted node with a job of ours as only closed. As unknown, it would lose that job."""
    if not (uncounted := {node.name for node in nodes if node.condition is Condition.UNCOUNTED}):
        return nodes
    ours = uncounted & set(Node.objects.filter(gpus__claims__is_next=False).values_list("name", flat=True))
    return [replace(node, condition=Condition.READY) if node.name in ours else node for node in nodes]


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
