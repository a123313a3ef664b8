"""Judges the waiting signals, a rack at a time, so that one fault is one incident."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from datetime import timedelta
from math import inf

from django.db import transaction
from django.db.models import Max

from apps import bulk, clock
from apps.engine.model import Health
from apps.fleet.models import Node, Rack
from apps.formats.xid import RECOVERY_XID
from apps.health import brake, incidents, selectors
from apps.health.giving_way import giving_way
from apps.health.models import LINK_ALARMS, RACK_ALARMS, Alarm, Brake, Incident, Outcome, Signal
from apps.health.rules import Rules
from apps.jobs.models import Claim

ECHO_WINDOW = timedelta(seconds=60)
MOST_GATHER_PERIODS = 3
NODES_A_TURN = 54
COPIES_A_TURN = 1000


def run(rules: Rules, node_ids: Collection[int] | None = None, *, turn_s: float = inf) -> bool:
    """Act on the waiting signals, unless the pause or the brake holds them back. Safe to repeat.

    With `node_ids`, only their racks are judged, so that a sender never waits for others' backlog.
    Each rack is judged, but after `turn_s` the rest of a flood's copies are left. It then returns True.
    """
    if Brake.current().engaged:
        return False
    backlog, ends_s, has_left_some = _backlog(node_ids), time.monotonic() + turn_s, False
    for rack_ids in giving_way(_turns(backlog)):
        with transaction.atomic():
            if not brake.allows_action(Brake.locked(), rules) or rules.paused:
                return False
            has_more = _judge(rack_ids, rules)
        if has_more and time.monotonic() < ends_s:
            backlog.extend((rack_id, NODES_A_TURN) for rack_id in rack_ids)
        else:
            has_left_some |= has_more
    return has_left_some


def _backlog(node_ids: Collection[int] | None) -> deque[tuple[int, int]]:
    """Return the racks that have waiting signals, newest first, each with its count of such nodes.

    A rack with jobs counts as a whole turn, as their incidents are opened one by one.
    """
    if node_ids is None:
        waiting = Signal.objects.filter(outcome=Outcome.WAITING).order_by()
    else:
        racks = set(Node.objects.filter(id__in=node_ids).values_list("rack", flat=True))
        waiting = selectors.waiting_on(list(Node.objects.filter(rack__in=racks).values_list("id", flat=True)))
    lasts = dict(bulk.read(waiting.values_list("node").annotate(Max("id"))))
    rack_of = dict(Node.objects.filter(id__in=lasts).values_list("id", "rack"))
    counts = Counter(rack_of[node_id] for node_id in sorted(rack_of, key=lambda node_id: -lasts[node_id]))
    claims = Claim.objects.filter(gpu__node__rack__in=counts).order_by()
    busy = set(claims.values_list("gpu__node__rack", flat=True).distinct())
    return deque((rack_id, NODES_A_TURN if rack_id in busy else nodes) for rack_id, nodes in counts.items())


def _turns(backlog: deque[tuple[int, int]]) -> Iterator[list[int]]:
    """Empty a queue of racks and their counts of nodes, as many racks at a time as one turn can judge."""
    while backlog:
        rack_id, nodes = backlog.popleft()
        rack_ids = [rack_id]
        while backlog and (nodes := nodes + backlog[0][1]) <= NODES_A_TURN:
            rack_ids.append(backlog.popleft()[0])
        yield rack_ids


def _judge(rack_ids: list[int], rules: Rules) -> bool:
    """Judge these racks. Returns True if a flood has left more copies than one turn can mark.

    Of a node's like signals only the first and the last are read. The copies between share their outcome.
    """
    nodes = {node.id: node for rack in Rack.with_retired.filter(id__in=rack_ids) for node in rack.nodes.all()}
    waiting = selectors.waiting_on(nodes).order_by("at", "node_id", "id")
    alike: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
    for row in bulk.read(waiting.values_list("id", "node", "alarm", "xid", "source", "in_window")):
        alike[row[1:]].append(row[0])
    ends = {signal_id for ids in alike.values() for signal_id in (ids[0], min(ids), max(ids))}
    signals = {
        signal.id: signal for signal in Signal.objects.filter(id__in=ends).order_by("at", "node_id", "id")
    }
    for signal in signals.values():
        signal.node = nodes.get(signal.node_id or 0)
    by_node = _by_node(signals.values())
    for its_signals in by_node.values():
        _join_link_fault(its_signals)
    _take_out_each(_with_alarm(signals.values(), Alarm.TAKE_OUT))
    _take_out_each(_overdue(_with_alarm(signals.values(), Alarm.NOT_READY), rules))
    by_rack: defaultdict[Rack, list[Signal]] = defaultdict(list)
    for node, its_signals in by_node.items():
        by_rack[node.rack] += its_signals
    for rack, its_signals in by_rack.items():
        _judge_rack(rack, its_signals, rules)
    judged = [signal for signal in signals.values() if signal.outcome != Outcome.WAITING]
    room, own = COPIES_A_TURN, []
    for ids in alike.values():
        if (first := signals.get(ids[0])) and first.outcome != Outcome.WAITING:
            copies = [signal_id for signal_id in ids if signal_id not in ends][:room]
            if first.outcome == Outcome.ACTED and first.incident and first.incident.node_id == first.node_id:
                own += copies
            elif copies:
                Signal.objects.filter(id__in=copies).update(outcome=first.outcome, incident=first.incident)
            room -= len(copies)
    incidents.attach_to_own(own)
    may_return = Node.objects.filter(id__in={signal.node_id for signal in judged}, needs_repair=False)
    incidents.refresh(may_return.values_list("id", flat=True))
    return room == 0


def _join_link_fault(signals: list[Signal]) -> None:
    """Judge a node's call for recovery with the link fault that caused it, which may be the whole rack's."""
    if _with_alarm(signals, Alarm.LINK_FAULT):
        for signal in _with_alarm(signals, Alarm.TAKE_OUT):
            if signal.xid == RECOVERY_XID:
                signal.alarm = Alarm.LINK_FAULT


def _judge_rack(rack: Rack, signals: list[Signal], rules: Rules) -> None:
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
        latest = unexplained.filter(node__rack=rack, received_at__gte=since)[:COPIES_A_TURN]
        Signal.objects.filter(id__in=latest.values("id")).update(incident=incident)
    incidents.attach(echoes, Outcome.NOTED, incident)


def _take_out_each(signals: list[Signal]) -> None:
    incidents.take_out_nodes(_by_node(signals))


def _have_settled(signals: list[Signal], rules: Rules) -> bool:
    """Return whether the signals have stopped coming, or have been waited on for long enough."""
    ages_s = [_age_s(signal) for signal in signals]
    return min(ages_s) >= rules.gather_s or max(ages_s) >= MOST_GATHER_PERIODS * rules.gather_s


def _overdue(signals: list[Signal], rules: Rules) -> list[Signal]:
    return [signal for signal in signals if _age_s(signal) >= rules.not_ready_s]


def _age_s(signal: Signal) -> float:
    return clock.waited_s(signal.received_at.timestamp())


def _with_alarm(signals: Iterable[Signal], *alarms: Alarm) -> list[Signal]:
    return [signal for signal in signals if signal.alarm in alarms]


def _by_node(signals: Iterable[Signal]) -> dict[Node, list[Signal]]:
    by_node: defaultdict[Node, list[Signal]] = defaultdict(list)
    for signal in signals:
        if signal.node:
            by_node[signal.node].append(signal)
    return by_node
