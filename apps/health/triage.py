"""Judges the waiting signals, a rack at a time, so that one fault is one incident."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.engine.model import Health
from apps.fleet.models import Node, Rack
from apps.health import brake, incidents, selectors
from apps.health.models import LINK_ALARMS, RACK_ALARMS, Alarm, Brake, Incident, Outcome, Signal
from apps.health.rules import Rules

ECHO_WINDOW = timedelta(seconds=60)
MOST_GATHER_PERIODS = 3


def run(rules: Rules) -> None:
    """Act on the waiting signals, unless the pause or the brake holds them back. Safe to repeat."""
    if not selectors.waiting().exists():
        return
    with transaction.atomic():
        if not brake.allows_action(Brake.locked(), rules) or rules.paused:
            return
        signals = list(selectors.waiting().select_related("node__rack").order_by("at", "node", "id"))
        by_rack: defaultdict[Rack, list[Signal]] = defaultdict(list)
        for node, its_signals in _by_node(signals).items():
            by_rack[node.rack] += its_signals
        for rack, its_signals in by_rack.items():
            _judge_rack(rack, its_signals, rules)
        judged = [signal for signal in signals if signal.outcome != Outcome.WAITING]
        incidents.refresh(node.id for node in _by_node(judged))


def _judge_rack(rack: Rack, signals: list[Signal], rules: Rules) -> None:
    _take_out_each(_with_alarm(signals, Alarm.TAKE_OUT))
    _take_out_each(_overdue(_with_alarm(signals, Alarm.NOT_READY), rules))
    shared = _with_alarm(signals, *RACK_ALARMS)
    if not shared:
        return
    broken = _with_alarm(shared, Alarm.FABRIC, Alarm.LINK_FAULT)
    if rack.health == Health.FAILED:
        incidents.attach(shared, Outcome.ACTED, incidents.open_on(rack).first())
    elif (nodes := len(_by_node(broken))) > 1 and 2 * nodes >= (size := rack.nodes.count()):
        if _have_settled(broken, rules):
            incidents.take_out(rack, shared, f"{nodes} of {size} nodes report an unhealthy fabric")
    else:
        _take_out_each(_overdue(_with_alarm(shared, Alarm.FABRIC), rules))
        if (links := _with_alarm(shared, *LINK_ALARMS)) and _have_settled(links, rules):
            _judge_links(rack, links)


def _judge_links(rack: Rack, links: list[Signal]) -> None:
    """Take out only the node with the broken link. Its peers' errors are attached as evidence."""
    _take_out_each(_with_alarm(links, Alarm.LINK_FAULT))
    since = min(signal.received_at for signal in links) - ECHO_WINDOW
    recent = Incident.objects.filter(rack=rack, opened_at__gte=since)
    if (errors := _with_alarm(links, Alarm.LINK_ERROR)) and not recent.exists():
        _take_out_each([signal for signal in errors if signal.node == errors[0].node])
    echoes = [signal for signal in links if signal.outcome == Outcome.WAITING]
    if incident := recent.first():
        unexplained = Signal.objects.filter(outcome=Outcome.NOTED, alarm__in=LINK_ALARMS, incident=None)
        echoes += unexplained.filter(node__rack=rack, received_at__gte=since)
    incidents.attach(echoes, Outcome.NOTED, incident)


def _take_out_each(signals: list[Signal]) -> None:
    for node, evidence in _by_node(signals).items():
        incidents.take_out(node, evidence, incidents.cause(evidence[0]))


def _have_settled(signals: list[Signal], rules: Rules) -> bool:
    """Return whether the signals have stopped coming, or have been waited on for long enough."""
    ages_s = [_age_s(signal) for signal in signals]
    return min(ages_s) >= rules.gather_s or max(ages_s) >= MOST_GATHER_PERIODS * rules.gather_s


def _overdue(signals: list[Signal], rules: Rules) -> list[Signal]:
    return [signal for signal in signals if _age_s(signal) >= rules.not_ready_s]


def _age_s(signal: Signal) -> float:
    return (timezone.now() - signal.received_at).total_seconds()


def _with_alarm(signals: list[Signal], *alarms: Alarm) -> list[Signal]:
    return [signal for signal in signals if signal.alarm in alarms]


def _by_node(signals: Iterable[Signal]) -> dict[Node, list[Signal]]:
    by_node: defaultdict[Node, list[Signal]] = defaultdict(list)
    for signal in signals:
        if signal.node:
            by_node[signal.node].append(signal)
    return by_node
