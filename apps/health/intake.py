"""Where signals come in: each is stored once, and then all that are waiting are judged together."""

from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import sha256
from uuid import uuid4

from django.db import transaction
from django.utils import timezone

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.fleet import services as fleet
from apps.fleet.models import Condition, Node
from apps.health import incidents, selectors, triage
from apps.health.models import LINK_ALARMS, RACK_ALARMS, Alarm, Brake, Outcome, Signal, Source, XidRule
from apps.health.reports import KINDS, Report
from apps.health.rules import ACTOR, Rules

CONDITION_ALARMS = {Condition.NOT_READY: Alarm.NOT_READY, Condition.DOWN: Alarm.TAKE_OUT}


@transaction.atomic
def receive(reports: Iterable[Report], actor: Actor, rules: Rules) -> Counter[str]:
    """Store and triage reports, and count them as new, repeated, resolved, late or of an unknown node."""
    require(actor, Role.REPORTER)
    brake = Brake.locked()
    actions = dict(XidRule.objects.values_list("xid", "action"))
    in_maintenance = selectors.nodes_in_maintenance()
    found: dict[tuple[str, ...], Node | None] = {}
    tally: Counter[str] = Counter()
    for report in reports:
        if report.hosts not in found:
            found[report.hosts] = selectors.find_node(report.hosts)
        signal = _signal(report, found[report.hosts], _alarm(report, actions))
        signal.in_window = signal.node_id in in_maintenance
        tally[_resolve(signal, report, brake) if report.resolved else _store(signal, report)] += 1
    triage.run(rules)
    incidents.refresh(node.id for node in found.values() if node)
    return tally


def report_conditions(conditions: Mapping[int, Condition], rules: Rules) -> None:
    """Store and triage the conditions that the cluster reports, by node id. Repeats change nothing."""
    if not conditions:
        return
    with transaction.atomic():
        Brake.locked()
        nodes = Node.objects.in_bulk(list(conditions)).values()
        reported = {node: Condition(conditions[node.id]) for node in nodes}
        changed = {node: condition for node, condition in reported.items() if condition != node.condition}
        fleet.set_conditions(changed, ACTOR)
        _store_conditions(changed)
        triage.run(rules)
        incidents.refresh(node.id for node in changed)


def _store_conditions(conditions: Mapping[Node, Condition]) -> None:
    earlier = selectors.waiting().filter(source=Source.BACKEND, node__in=list(conditions))
    earlier.update(outcome=Outcome.CLEARED, resolved_at=timezone.now())
    in_maintenance = selectors.nodes_in_maintenance()
    Signal.objects.bulk_create(
        Signal(
            key=uuid4().hex,
            source=Source.BACKEND,
            host=node.name,
            node=node,
            kind=condition,
            alarm=CONDITION_ALARMS.get(condition, Alarm.RECORD),
            outcome=Outcome.WAITING if condition in CONDITION_ALARMS else Outcome.NOTED,
            in_window=node.id in in_maintenance,
        )
        for node, condition in conditions.items()
    )


def _alarm(report: Report, actions: Mapping[int, str]) -> Alarm:
    if report.xid is None:
        return KINDS[report.kind]
    alarm = Alarm(actions.get(report.xid, Alarm.RECORD))
    return Alarm.LINK_ECHO if report.nonfatal and alarm in LINK_ALARMS else alarm


def _signal(report: Report, node: Node | None, alarm: Alarm) -> Signal:
    now = timezone.now()
    subject = node.id if node else report.hosts
    series = _digest(report.source.value, subject, report.kind, report.xid, report.nonfatal, report.labels)
    if report.id or report.at:
        key = _digest(series, report.id or report.at)
    else:
        # With nothing to tell it by, it is a repeat until the alarm is resolved or the hardware repaired.
        resolved = Signal.objects.filter(series=series).exclude(resolved_at=None).count()
        key = _digest(series, resolved, node and (node.repaired_at, node.rack.repaired_at))
    return Signal(
        key=key,
        series=series,
        source=report.source,
        host=report.hosts[0],
        node=node,
        kind=report.kind,
        xid=report.xid,
        detail=report.detail,
        alarm=alarm,
        at=min(report.at or now, now),
    )


def _store(signal: Signal, report: Report) -> str:
    if Signal.objects.filter(key=signal.key).exists():
        return "repeated"
    node = signal.node
    if node is None:
        signal.outcome = Outcome.UNKNOWN_NODE
    elif report.at and _is_late(signal, node):
        signal.outcome = Outcome.LATE
    else:
        # Work on a rack upsets its links, which matters only to a job that is still there.
        expected = signal.in_window and signal.alarm in RACK_ALARMS and not selectors.jobs_on(node)
        signal.outcome = Outcome.NOTED if expected or signal.alarm == Alarm.RECORD else Outcome.WAITING
        if signal.outcome == Outcome.NOTED:
            signal.incident = incidents.open_on(node).first()
    signal.save()
    return "new" if signal.outcome in (Outcome.WAITING, Outcome.NOTED) else str(signal.outcome)


def _is_late(signal: Signal, node: Node) -> bool:
    repairs = [node.repaired_at, node.rack.repaired_at if signal.alarm in RACK_ALARMS else None]
    overtaken = Signal.objects.filter(series=signal.series, at__gt=signal.at).exclude(resolved_at=None)
    return any(at and signal.at < at for at in repairs) or overtaken.exists()


def _resolve(signal: Signal, report: Report, brake: Brake) -> str:
    """Mark an alarm resolved. As a dead exporter resolves alerts too, its fault still stands.

    Only a fabric alarm, or one that the brake holds back, is cleared.
    """
    now = timezone.now()
    earlier = Signal.objects.filter(series=signal.series, at__lte=signal.at, resolved_at=None)
    if brake.engaged or signal.alarm == Alarm.FABRIC:
        earlier.filter(outcome=Outcome.WAITING).update(outcome=Outcome.CLEARED, resolved_at=now)
    earlier.update(resolved_at=now)
    if (report.id or report.at) and not Signal.objects.filter(key=signal.key).exists():
        # Kept so that the alarm itself is known for old news, should it arrive after this.
        signal.outcome, signal.resolved_at = Outcome.CLEARED, now
        signal.save()
    return "resolved"


def _digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()
