"""Failing and repairing nodes and racks. The recover loop sees to the jobs on them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, astuple
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from apps import bulk
from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.audit.models import Event
from apps.audit.services import event, record, record_each
from apps.clusters.nodes import HEALTH_BY_CONDITION
from apps.engine.model import Health
from apps.fleet.models import Condition, Node, Outage, Rack, Sizes
from apps.fleet.selectors import counted_hardware
from apps.loops.wakeups import LoopName, wake

# Sent inside the transaction, with `target`, `actor` and `reason`. Health keeps its incidents by them.
failed = Signal()
repaired = Signal()


def note_sizes() -> None:
    """Recount and store the fleet's sizes. Call it in any transaction that changes the racks' nodes."""
    counted = counted_hardware()
    by_type = [(name, *astuple(sizes)) for name, sizes in counted.items()]
    Sizes.objects.update_or_create(id=1, defaults=asdict(next(iter(counted.values()))) | {"by_type": by_type})


@transaction.atomic
def fail(target: Node | Rack, actor: Actor, reason: str = "") -> None:
    if take_out(target, actor, reason, needs_repair=True):
        failed.send(type(target), target=target, actor=actor, reason=reason)


@transaction.atomic
def take_out(
    target: Node | Rack, actor: Actor, reason: str, *, needs_repair: bool, planned: bool = False
) -> bool:
    """Mark it failed; False if nothing changed. Without `needs_repair`, a node returns once it is ready."""
    require(actor, Role.OPERATOR)
    lock(target)
    if target.health == Health.FAILED and (target.needs_repair or not needs_repair):
        return False
    target.needs_repair = needs_repair
    _set_health(target, Health.FAILED, reason, planned=planned)
    record(actor, "failed", target.kind, target, reason)
    return True


@transaction.atomic
def take_out_nodes(reasons: Mapping[int, str], actor: Actor, *, needs_repair: bool) -> set[int]:
    """Do as `take_out` for those of these nodes that are in service, all at once. Returns their ids."""
    require(actor, Role.OPERATOR)
    now = timezone.now()
    in_service = (
        Node.objects.select_for_update(no_key=True).filter(id__in=reasons).exclude(health=Health.FAILED)
    )
    names = dict(in_service.values_list("id", "name"))
    for reason in {reasons[node_id] for node_id in names}:
        rows = Node.objects.filter(id__in=[node_id for node_id in names if reasons[node_id] == reason])
        rows.update(health=Health.FAILED, health_reason=reason, health_since=now, needs_repair=needs_repair)
    if names:
        bulk.insert(Outage, ["node_id"], [(node_id,) for node_id in names], started_at=now, planned=False)
        record_each(actor, "failed", "node", {name: reasons[node_id] for node_id, name in names.items()})
        wake(LoopName.RECOVER, LoopName.SCHEDULE)
    return set(names)


@transaction.atomic
def repair(target: Node | Rack, actor: Actor, reason: str = "") -> None:
    """Return it to service, as far as the cluster agrees. Holds stay, as do a rack's failed nodes."""
    require(actor, Role.OPERATOR)
    lock(target)
    target.needs_repair, target.repaired_at = False, timezone.now()
    health, why = _by_condition(target) if isinstance(target, Node) else (Health.HEALTHY, "")
    _set_health(target, health, why or reason)
    record(actor, "repaired", target.kind, target, reason)
    repaired.send(type(target), target=target, actor=actor, reason=reason)


@transaction.atomic
def set_conditions(conditions: Mapping[Node, Condition], actor: Actor) -> None:
    """Store and audit the conditions that the cluster reports. `reassess` then updates the nodes' health."""
    for condition in set(conditions.values()):
        nodes = [node for node in conditions if conditions[node] is condition]
        Node.objects.filter(id__in=[node.id for node in nodes]).update(condition=condition)
        action = f"reported {condition.replace('_', ' ')}"
        Event.objects.bulk_create(event(actor, action, node.kind, node) for node in nodes)


@transaction.atomic
def reassess(doubts: Mapping[int, str], actor: Actor) -> list[Node]:
    """Set each node's health from its condition and its reason for doubt, unless it awaits repair.

    Returns the nodes that were failed and no longer are.
    """
    now = timezone.now()
    changes: defaultdict[tuple[Health, str], list[Node]] = defaultdict(list)
    for node in Node.objects.select_for_update(no_key=True).filter(id__in=doubts, needs_repair=False):
        health, reason = _by_condition(node)
        if doubts[node.id] and health is Health.HEALTHY:
            health, reason = Health.SUSPECT, doubts[node.id]
        if health != node.health:
            changes[health, reason].append(node)
    for (health, reason), nodes in changes.items():
        rows = Node.objects.filter(id__in=[node.id for node in nodes])
        rows.update(health=health, health_reason=reason, health_since=now)
        Outage.objects.filter(node__in=rows, ended_at=None).update(ended_at=now)
        action = "returned" if health is Health.HEALTHY else f"marked {health}"
        record_each(actor, action, "node", {node.name: reason for node in nodes})
        wake(LoopName.RECOVER, LoopName.SCHEDULE)
    return [node for nodes in changes.values() for node in nodes if node.health == Health.FAILED]


def _by_condition(node: Node) -> tuple[Health, str]:
    health, reason = HEALTH_BY_CONDITION[Condition(node.condition)]
    stays_out = node.health == Health.FAILED and node.condition != Condition.READY
    return Health.FAILED if stays_out else health, reason


def lock(target: Node | Rack) -> None:
    """Reload the row, and lock it until the transaction ends."""
    rows: QuerySet[Any] = type(target).with_retired.select_for_update(no_key=True)
    target.refresh_from_db(from_queryset=rows)


def _set_health(target: Node | Rack, health: Health, reason: str, *, planned: bool = False) -> None:
    if health != target.health:
        target.health_since = now = timezone.now()
        if isinstance(target, Node):
            target.outages.filter(ended_at=None).update(ended_at=now)
            if health is Health.FAILED:
                target.outages.create(started_at=now, planned=planned)
        wake(LoopName.RECOVER, LoopName.SCHEDULE)
    target.health, target.health_reason = health.value, reason
    target.save(update_fields=["health", "health_reason", "health_since", "needs_repair", "repaired_at"])
