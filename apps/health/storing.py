"""Stores a batch of reports as signals, each only once, in a few queries however many there are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from hashlib import sha256

from django.db import connection, transaction
from django.db.models import Count, Max
from django.utils import timezone

from apps import bulk, clock
from apps.fleet.models import Node
from apps.health import selectors
from apps.health.models import RACK_ALARMS, Alarm, Brake, Incident, Outcome, Signal
from apps.health.reports import Report
from apps.loops.pulse import now_for_the_loops

COLUMNS = (
    *("key", "series", "source", "host", "node_id", "kind", "xid", "detail", "alarm", "at"),
    *("outcome", "in_window", "incident_id"),
)


@dataclass(slots=True)
class Arrival:
    """A report, with the node that it names and what it amounts to."""

    report: Report
    node_id: int | None
    alarm: Alarm
    series: str
    key: str
    """Empty if the report has no id or time to tell it by."""

    @classmethod
    def of(cls, report: Report, node_id: int | None, alarm: Alarm) -> "Arrival":
        subject = node_id or report.hosts
        series = _digest(
            report.source.value, subject, report.kind, report.xid, report.nonfatal, report.labels
        )
        identity = report.id or report.at
        return cls(report, node_id, alarm, series, _digest(series, identity) if identity else "")

    def at(self, now: datetime) -> datetime:
        return min(self.report.at or now, now)


@transaction.atomic
def store(arrivals: Sequence[Arrival]) -> Counter[str]:
    """Store the alarms that are not repeats, and count what became of all."""
    Brake.locked()
    now, ids = timezone.now(), {arrival.node_id for arrival in arrivals if arrival.node_id}
    nodes = Node.with_retired.filter(id__in=ids).order_by()
    repairs = {row[0]: row[1:] for row in nodes.values_list("id", "repaired_at", "rack__repaired_at")}
    ended = Signal.objects.filter(series__in={arrival.series for arrival in arrivals}).exclude(
        resolved_at=None
    )
    ends = {row[0]: row[1:] for row in ended.values_list("series").annotate(Count("id"), Max("at"))}
    ongoing = dict(Incident.objects.filter(ended_at=None, node__in=ids).values_list("node", "id"))
    in_maintenance = selectors.nodes_in_maintenance()
    has_jobs = cache(lambda node_id: bool(selectors.jobs_on(Node(id=node_id))))
    latest = now + timedelta(seconds=clock.SLACK_S)  # What is dated later came before a step back.

    def key_of(arrival: Arrival) -> str:
        # With nothing to tell it by, it is a repeat until the alarm is resolved or the hardware repaired.
        times_resolved = ends.get(arrival.series, (0,))[0]
        grave = ["grave"] if arrival.report.grave else []
        return _digest(arrival.series, times_resolved, repairs.get(arrival.node_id or 0), *grave)

    def outcome_of(arrival: Arrival) -> Outcome:
        if arrival.node_id is None:
            return Outcome.UNKNOWN_NODE
        is_shared = arrival.alarm in RACK_ALARMS
        node_repaired_at, rack_repaired_at = repairs[arrival.node_id]
        newer = (node_repaired_at, is_shared and rack_repaired_at, ends.get(arrival.series, (0, None))[1])
        if arrival.report.at and any(at and arrival.at(now) < at <= latest for at in newer):
            return Outcome.LATE
        # Work on a rack upsets its links, which matters only to a job that is still there.
        expected = is_shared and arrival.node_id in in_maintenance and not has_jobs(arrival.node_id)
        return Outcome.NOTED if expected or arrival.alarm == Alarm.RECORD else Outcome.WAITING

    rows = []
    tally: Counter[str] = Counter()
    for key, arrival in unseen([(arrival.key or key_of(arrival), arrival) for arrival in arrivals]).items():
        outcome = outcome_of(arrival)
        incident_id = ongoing.get(arrival.node_id or 0) if outcome == Outcome.NOTED else None
        rows.append((*_row(key, arrival, now), outcome.value, arrival.node_id in in_maintenance, incident_id))
        tally["new" if outcome in (Outcome.WAITING, Outcome.NOTED) else outcome.value] += 1
    bulk.insert(Signal, COLUMNS, rows, received_at=now_for_the_loops())
    tally["repeated"] = len(arrivals) - len(rows)
    return tally


@transaction.atomic
def resolve(arrivals: Sequence[Arrival]) -> Counter[str]:
    """Mark the alarms that these all-clears are about as resolved."""
    Brake.locked()
    now = timezone.now()
    until = {arrival.series: arrival.at(now) for arrival in sorted(arrivals, key=lambda each: each.at(now))}
    standing = Signal.objects.filter(series__in=until, resolved_at=None).values_list("id", "series", "at")
    mark_resolved([signal_id for signal_id, series, at in standing if at <= until[series]])
    # Kept so that the alarm itself is known for old news, should it arrive after this.
    early = unseen([(arrival.key, arrival) for arrival in arrivals if arrival.key])
    rows = [(*_row(key, arrival, now), Outcome.CLEARED.value, False, None) for key, arrival in early.items()]
    bulk.insert(Signal, COLUMNS, rows, received_at=now, resolved_at=now)
    return Counter(resolved=len(arrivals))


@transaction.atomic
def mark_resolved(signal_ids: Sequence[int]) -> None:
    """Mark alarms resolved. As a dead exporter resolves alerts too, their faults still stand.

    Only a fabric alarm, or one that the brake holds back, is cleared.
    """
    signals = Signal.objects.filter(id__in=signal_ids)
    passing = signals if Brake.locked().engaged else signals.filter(alarm=Alarm.FABRIC)
    passing.filter(outcome=Outcome.WAITING).update(outcome=Outcome.CLEARED)
    signals.update(resolved_at=timezone.now())


def unseen(keyed: Sequence[tuple[str, Arrival]]) -> dict[str, Arrival]:
    """Return the first arrival for each key that no signal has yet."""
    stored = Signal.objects.filter(key__in={key for key, _ in keyed}).order_by()
    known = set(stored.values_list("key", flat=True))
    firsts: dict[str, Arrival] = {}
    for key, arrival in keyed:
        if key not in known:
            firsts.setdefault(key, arrival)
    return firsts


def _row(key: str, arrival: Arrival, now: datetime) -> tuple[object, ...]:
    report, at = arrival.report, connection.ops.adapt_datetimefield_value(arrival.at(now))
    sent = (report.source.value, report.hosts[0], arrival.node_id, report.kind, report.xid, report.detail)
    return (key, arrival.series, *sent, arrival.alarm.value, at)


def _digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()
