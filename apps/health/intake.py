"""Where signals come in. They are stored and judged in short transactions, the most urgent first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from uuid import uuid4

from django.db import transaction
from django.utils import timezone

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.batches import batched
from apps.clusters.view import NodeView
from apps.engine.model import Health
from apps.fleet import services as fleet
from apps.fleet.models import Condition, Node
from apps.health import incidents, selectors, storing, triage, xids
from apps.health.giving_way import giving_way
from apps.health.models import Alarm, Brake, Outcome, Signal, Source, XidRule
from apps.health.reports import Report, from_fault
from apps.health.rules import ACTOR, Rules
from apps.health.storing import Arrival

CONDITION_ALARMS = {Condition.NOT_READY: Alarm.NOT_READY, Condition.DOWN: Alarm.TAKE_OUT}
BATCH = 500


def receive(reports: Iterable[Report], actor: Actor, rules: Rules) -> Counter[str]:
    """Store and triage reports, and count them as new, repeated, resolved, late or of an unknown node."""
    require(actor, Role.REPORTER)
    return _take_in(_arrivals(list(reports)), rules)


def report_faults(nodes: Iterable[NodeView], rules: Rules) -> None:
    """Store and triage the faults that the cluster's nodes now show, and resolve those that have gone."""
    arrivals = _arrivals([from_fault(node.name, fault) for node in nodes for fault in node.faults])
    shown = {arrival.series for arrival in arrivals}
    standing = selectors.waiting().filter(source=Source.CONDITION, resolved_at=None)
    if gone := [signal for signal in standing if signal.series not in shown]:
        storing.mark_resolved([signal.id for signal in gone])
        incidents.refresh(signal.node_id for signal in gone if signal.node_id)
    _take_in(list(storing.unseen([(arrival.key, arrival) for arrival in arrivals]).values()), rules)


def _arrivals(reports: Sequence[Report]) -> list[Arrival]:
    if not reports:
        return []
    actions = dict(XidRule.objects.values_list("xid", "action"))
    ids = selectors.find_nodes({report.hosts for report in reports})
    return [Arrival.of(report, ids[report.hosts], xids.alarm_of(report, actions)) for report in reports]


def _take_in(arrivals: Sequence[Arrival], rules: Rules) -> Counter[str]:
    ordered = _most_urgent_first(arrivals)
    tally: Counter[str] = Counter()
    for batch in giving_way(batched(ordered, BATCH)):
        for run in giving_way(_runs(batch)):
            tally += storing.resolve(run) if run[0].report.resolved else storing.store(run)
        if alarming := {each.node_id for each in batch if each.node_id and each.alarm != Alarm.RECORD}:
            triage.run(rules, alarming)
            _refresh(alarming, may_clear=any(each.report.resolved for each in batch))
    return tally


@transaction.atomic
def _refresh(node_ids: set[int], *, may_clear: bool) -> None:
    """Update these nodes' health. One more alarm changes nothing for a node that is suspect already."""
    Brake.locked()
    nodes = Node.objects.filter(id__in=node_ids).order_by()
    affected = nodes if may_clear else nodes.exclude(health=Health.SUSPECT)
    incidents.refresh(affected.values_list("id", flat=True))


def _most_urgent_first(arrivals: Sequence[Arrival]) -> list[Arrival]:
    """Put alarms before mere records, and each node's first before any node's second."""
    alarming = {arrival.series for arrival in arrivals if arrival.alarm != Alarm.RECORD}
    earlier: Counter[int | None] = Counter()

    def place(arrival: Arrival) -> int:
        if arrival.series not in alarming:
            return len(arrivals) + 1
        earlier[arrival.node_id] += 1
        return earlier[arrival.node_id]

    return sorted(arrivals, key=place)


def _runs(batch: Sequence[Arrival]) -> list[list[Arrival]]:
    """Split a batch into runs of alarms and of all-clears by turns, keeping each series in its order."""
    runs: defaultdict[int, list[Arrival]] = defaultdict(list)
    reached: Counter[str] = Counter()
    for arrival in batch:
        if reached[arrival.series] % 2 != arrival.report.resolved:
            reached[arrival.series] += 1
        runs[reached[arrival.series]].append(arrival)
    return [runs[number] for number in sorted(runs)]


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
        triage.run(rules, [node.id for node in changed])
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
