"""Stops automatic action when many nodes alarm at once: monitoring or the network is the likelier fault."""

from collections import Counter
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Max, Min, Q
from django.utils import timezone

from apps import clock
from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.audit.services import record
from apps.fleet.models import Node
from apps.health.models import Alarm, Brake, Incident, Outcome, Signal, Source
from apps.health.rules import ACTOR, Rules
from apps.words import count

WAIT_FOR_SPREAD_S = 30


def allows_action(brake: Brake, rules: Rules) -> bool:
    """Return whether health may take nodes out now, and engage the brake if too many alarm."""
    if brake.engaged:
        return False
    now = timezone.now()
    since = now - timedelta(seconds=rules.brake_window_s)
    acted_on = Q(outcome=Outcome.ACTED, received_at__gte=since, incident__ended_at=None)
    alarms = (
        Signal.objects.filter(Q(outcome=Outcome.WAITING) | acted_on)
        .filter(id__gt=brake.reset_after, in_window=False, node__retired=False)
        .exclude(source=Source.OPERATOR)
        .exclude(alarm=Alarm.LINK_ECHO)
    )
    by_rack = Counter(dict(alarms.values_list("node__rack").annotate(Count("node", distinct=True))))
    installed = Node.objects.count()
    limit = max(rules.brake_nodes, installed * rules.brake_percent // 100)
    if by_rack.total() <= limit:
        return True
    # A whole rack can fail for one reason, so the worst counts as one node.
    if by_rack.total() - max(by_rack.values()) + 1 > limit:
        brake.engaged_at = now
        brake.reason = f"{by_rack.total():,} of {count(installed, 'node')} alarmed at once"
        brake.save()
        record(ACTOR, "engaged", "brake", brake, brake.reason)
        return False
    # A storm that arrives node by node looks at first like one rack. After a few, wait to see if it spreads.
    taken_out = Incident.objects.filter(id__in=alarms.values("incident")).count()
    first_alarms = alarms.values("node").annotate(first=Min("received_at")).values_list("first", flat=True)
    return taken_out < limit or clock.waited_s(max(first_alarms).timestamp()) >= WAIT_FOR_SPREAD_S


@transaction.atomic
def reset(actor: Actor, reason: str = "") -> None:
    """Release the brake. Triage then acts on the nodes that still alarm, without counting them again."""
    require(actor, Role.ADMIN)
    brake = Brake.locked()
    if brake.engaged:
        brake.engaged_at, brake.reason = None, ""
        brake.reset_after = Signal.objects.aggregate(last=Max("id", default=0))["last"]
        brake.save()
        record(actor, "reset", "brake", brake, reason)
