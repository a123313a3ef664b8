"""Takes hardware out of service, and opens and ends its incidents."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from uuid import uuid4

from django.db.models import Min, OuterRef, QuerySet, Subquery
from django.utils import timezone

from apps import bulk
from apps.accounts.access import Actor
from apps.audit.services import record, record_each
from apps.engine.model import Health
from apps.fleet import services as fleet
from apps.fleet.models import Gpu, Node, Rack
from apps.health import downtime, observed_hits, refunds, selectors
from apps.health.models import RACK_ALARMS, Alarm, Incident, ObservedHit, Outcome, Signal, Source
from apps.health.rules import ACTOR
from apps.jobs.models import Claim, Launch
from apps.words import count


def take_out(target: Node | Rack, evidence: Sequence[Signal], why: str) -> None:
    planned = all(signal.in_window for signal in evidence)
    needs_repair = any(signal.source != Source.BACKEND for signal in evidence)
    fleet.take_out(target, ACTOR, why, needs_repair=needs_repair, planned=planned)
    attach(
        evidence, Outcome.ACTED, open_on(target).first() if planned else _open(target, ACTOR, why, evidence)
    )


def take_out_nodes(evidence: Mapping[Node, Sequence[Signal]]) -> None:
    """Take each node out on its evidence, with few queries for the many that a reset of the brake lets go."""
    causes = {node.id: cause(signals[0]) for node, signals in evidence.items()}
    taken: set[int] = set()
    for needs_repair in True, False:
        unplanned = {
            node.id: causes[node.id]
            for node, signals in evidence.items()
            if not all(signal.in_window for signal in signals)
            and any(signal.source != Source.BACKEND for signal in signals) == needs_repair
        }
        if unplanned:
            taken |= fleet.take_out_nodes(unplanned, ACTOR, needs_repair=needs_repair)
    for node, signals in evidence.items():
        if node.id not in taken:
            take_out(node, signals, causes[node.id])
    if taken:
        _open_each({node: signals for node, signals in evidence.items() if node.id in taken}, causes)


def _open_each(evidence: Mapping[Node, Sequence[Signal]], causes: Mapping[int, str]) -> None:
    """Open the nodes' incidents: one by one where our job is hit or owed a retry, the rest together."""
    ids = [node.id for node in evidence]
    first_fault_at = _fault_at(signal for signals in evidence.values() for signal in signals)
    gpus = dict(bulk.read(Gpu.objects.filter(node__in=ids).order_by().values_list("id", "node")))
    owed = Launch.objects.filter(attempt__in=refunds.refundable(first_fault_at), node__in=ids)
    involved = {
        *(gpus[gpu] for gpu in Claim.objects.filter(gpu__in=gpus).values_list("gpu", flat=True)),
        *owed.values_list("node", flat=True),
        *Incident.objects.filter(ended_at=None, node__in=ids).values_list("node", flat=True),
    }
    hits = observed_hits.find({node: _fault_at(signals) for node, signals in evidence.items()})
    opened = {
        node: _open(node, ACTOR, causes[node.id], evidence[node], hits[node])
        for node in evidence
        if node.id in involved
    }
    plain = {
        node: Incident(
            rack=node.rack,
            node=node,
            cause=causes[node.id],
            action=f"took node {node} out",
            jobs=observed_hits.job_ids(hits[node]),
            opened_by=ACTOR,
        )
        for node in evidence
        if node.id not in involved
    }
    Incident.objects.bulk_create(plain.values())
    observed_hits.save({incident: hits[node] for node, incident in plain.items()})
    whys = {str(incident.id): f"node {node}: {incident.cause}" for node, incident in plain.items()}
    record_each(ACTOR, "opened", "incident", whys)
    for node, incident in (opened | plain).items():
        for signal in evidence[node]:
            signal.outcome, signal.incident = Outcome.ACTED, incident
    attach_to_own([signal.id for signals in evidence.values() for signal in signals])


def attach_to_own(signal_ids: Sequence[int]) -> None:
    """Mark signals as acted on, each as evidence in its own node's open incident."""
    its_incident = Incident.objects.filter(ended_at=None, node=OuterRef("node")).order_by().values("id")
    Signal.objects.filter(id__in=signal_ids).update(outcome=Outcome.ACTED, incident=Subquery(its_incident))


def attach(signals: Sequence[Signal], outcome: Outcome, incident: Incident | None) -> None:
    for signal in signals:
        signal.outcome, signal.incident = outcome, incident
    Signal.objects.filter(id__in=[signal.id for signal in signals]).update(outcome=outcome, incident=incident)


def refresh(node_ids: Iterable[int]) -> None:
    """Bring these nodes' health in line with their conditions and their waiting signals."""
    doubts = dict.fromkeys(node_ids, "")
    alarms = selectors.waiting_on(doubts).exclude(alarm=Alarm.LINK_ECHO)
    first_ids = [first for _, first in bulk.read(alarms.values_list("node").annotate(Min("id")))]
    firsts = Signal.objects.filter(id__in=first_ids).only("node", "source", "kind", "xid", "detail")
    doubts |= {signal.node_id: cause(signal) for signal in firsts if signal.node_id}
    for node in fleet.reassess(doubts, ACTOR):
        _end(node, ACTOR, "the cluster says that it is ready")


def cause(signal: Signal) -> str:
    if signal.source == Source.BACKEND:
        return f"the cluster says that it is {signal}"
    name = {"fabric": "unhealthy fabric", "fatal": "fatal fault"}.get(signal.kind, str(signal))
    return f"{name}: {signal.detail}" if signal.detail and signal.xid is None else name


def open_on(target: Node | Rack) -> QuerySet[Incident]:
    ongoing = Incident.objects.filter(ended_at=None)
    return ongoing.filter(node=target) if isinstance(target, Node) else ongoing.filter(rack=target, node=None)


def on_failed(target: Node | Rack, actor: Actor, reason: str, **_: object) -> None:
    """Open an incident for an operator's `fail`, whatever the brake, the pause or a maintenance window."""
    Signal.objects.create(
        key=uuid4().hex,
        source=Source.OPERATOR,
        host=target.name,
        node=target if isinstance(target, Node) else None,
        kind="marked_failed",
        detail=reason,
        alarm=Alarm.TAKE_OUT,
        outcome=Outcome.ACTED,
        incident=_open(target, actor, reason or "marked failed"),
    )


def on_repaired(target: Node | Rack, actor: Actor, reason: str, **_: object) -> None:
    """Clear the waiting signals, and end the incident if the target is back."""
    clear_waiting(target)
    if target.health != Health.FAILED:
        _end(target, actor, reason)


def end_for_good(nodes: QuerySet[Node], actor: Actor, why: str) -> None:
    """End the incidents of nodes that are no longer ours to watch."""
    for node in nodes.filter(id__in=Incident.objects.filter(ended_at=None).values("node")):
        _end(node, actor, why)


def clear_waiting(target: Node | Rack) -> None:
    """Clear the signals that a repair answers: all that wait, except the cluster's own."""
    waiting = selectors.waiting().exclude(source=Source.BACKEND)
    if isinstance(target, Node):
        waiting.filter(node=target).update(outcome=Outcome.CLEARED)
    else:
        waiting.filter(node__rack=target, alarm__in=RACK_ALARMS).update(outcome=Outcome.CLEARED)
        refresh(target.nodes.values_list("id", flat=True))


def _open(
    target: Node | Rack,
    actor: Actor,
    why: str,
    evidence: Sequence[Signal] = (),
    hits: list[ObservedHit] | None = None,
) -> Incident:
    if incident := open_on(target).first():
        return incident
    fault_at = _fault_at(evidence)
    jobs, retried = selectors.jobs_on(target), refunds.refund_retries(target, fault_at)
    if hits is None:
        hits = observed_hits.find({target: fault_at})[target]
    recovery = f", and handed {count(len(jobs), 'job')} to recovery" if jobs else ""
    incident = Incident.objects.create(
        rack=target.rack if isinstance(target, Node) else target,
        node=target if isinstance(target, Node) else None,
        cause=why,
        action=f"took {target.kind} {target} out{recovery}",
        jobs=sorted({*jobs, *(attempt.job_id for attempt in retried), *observed_hits.job_ids(hits)}),
        opened_by=str(actor),
    )
    observed_hits.save({incident: hits})
    downtime.begin(incident, fault_at, jobs, retried)
    record(actor, "opened", "incident", incident.id, f"{target.kind} {target}: {why}")
    return incident


def _fault_at(evidence: Iterable[Signal]) -> datetime:
    return min([timezone.now(), *(signal.at for signal in evidence)])


def _end(target: Node | Rack, actor: Actor, why: str) -> None:
    if incident := open_on(target).first():
        open_on(target).update(ended_at=timezone.now(), ended_by=str(actor))
        record(actor, "ended", "incident", incident.id, why)
