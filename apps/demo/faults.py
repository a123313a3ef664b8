"""Made-up GPU errors, which reach the console as a node's own would."""

from datetime import timedelta
from random import choice
from typing import NamedTuple
from uuid import uuid4

from django.utils import timezone

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.control.models import Policy
from apps.demo import ACTOR
from apps.demo.cluster import SimulatedCluster
from apps.engine.model import Health
from apps.errors import Conflict
from apps.fleet import services as fleet
from apps.fleet.models import Node
from apps.health import incidents, intake
from apps.health.models import Source
from apps.health.reports import Report
from apps.jobs import backend
from apps.jobs.models import Attempt, Claim, Job, JobState

ERRORS = {
    48: "An uncorrectable double bit error (DBE) has been detected on GPU",
    79: "GPU has fallen off the bus.",
    95: "Uncontained ECC error",
    119: "Timeout waiting for RPC from GSP",
}
NOTHING_RUNS = "no job is running, so there is no node worth breaking"
REPAIRED = "tray replaced"
REPAIR_TIME = timedelta(minutes=3)
LONG_REPAIR = timedelta(hours=1)
"""A node that was already out for this long when the demo opened stays out."""


class Hit(NamedTuple):
    node: Node
    job: Job
    xid: int
    is_out: bool
    """False if the brake, the pause or an Xid rule kept health from acting."""


def log_line(xid: int, text: str) -> str:
    return f"NVRM: Xid (PCI:0009:01:00): {xid}, {text}"


def break_a_node(actor: Actor) -> Hit:
    """Report a GPU error on a busy node. A large slice is preferred, to show its recovery from a spare."""
    require(actor, Role.OPERATOR)
    if isinstance(backend.stand_in, SimulatedCluster):
        return _break_an_observed_node(backend.stand_in, actor)
    policy = Policy.current()
    busy = Claim.objects.filter(is_next=False, job__state=JobState.RUNNING, gpu__node__health=Health.HEALTHY)
    busy = busy.select_related("job", "gpu__node").order_by("?")
    claim = busy.filter(job__slice_nodes__gte=policy.large_slice_nodes).first() or busy.first()
    if claim is None:
        raise Conflict(NOTHING_RUNS)
    node = claim.gpu.node
    return Hit(node, claim.job, report_an_error(node, actor), incidents.open_on(node).exists())


def _break_an_observed_node(cluster: SimulatedCluster, actor: Actor) -> Hit:
    running = Attempt.objects.filter(ended_at=None).select_related("job").order_by("?")
    for attempt in running:
        if node := Node.objects.filter(name__in=attempt.seen_on_names, health=Health.HEALTHY).first():
            xid = report_an_error(node, actor)
            cluster.take_down(node.name, for_s=int(REPAIR_TIME.total_seconds()))
            return Hit(node, attempt.job, xid, incidents.open_on(node).exists())
    raise Conflict(NOTHING_RUNS)


def report_an_error(node: Node, actor: Actor) -> int:
    xid = choice(list(ERRORS))
    report = Report(Source.EVENT, (node.name,), xid=xid, detail=log_line(xid, ERRORS[xid]), id=uuid4().hex)
    intake.receive([report], actor, Policy.current().for_health())
    return xid


def repair_what_is_due() -> None:
    now = timezone.now()
    due = Node.objects.filter(
        health=Health.FAILED,
        health_reason__in=[f"Xid {xid}" for xid in ERRORS],
        health_since__range=(now - LONG_REPAIR, now - REPAIR_TIME),
    )
    for node in due:
        fleet.repair(node, ACTOR, REPAIRED)
