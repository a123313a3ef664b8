"""Keeps the demo moving once it is open: jobs come and save, and now and then a node breaks."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from random import Random

from django.db.models import QuerySet, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.control.models import Plan, PlanState
from apps.demo import ACTOR, activity, faults, workload
from apps.engine.model import Health
from apps.errors import Conflict
from apps.fleet.models import Node
from apps.formats.job.spec import JobSpec
from apps.insight.waiting import dry_run
from apps.jobs import services as jobs
from apps.jobs.backend import observes_only
from apps.jobs.models import Attempt, Job, JobState

WANTED_LOAD = 0.85
FAULTS_PER_TICK = 1 / 30
ENDINGS_PER_TICK = 1 / 4
SMALL_NODES = 2
SECONDS_FOR_AN_HOUR = 60
TIME_TO_DECIDE = timedelta(minutes=10)


def tick(random: Random) -> None:
    now = timezone.now()
    faults.repair_what_is_due()
    activity.read_if_due()
    if observes_only():  # The simulated cluster brings its own jobs.
        _perhaps_break_a_node(random, FAULTS_PER_TICK / 10)
        return
    running = Attempt.objects.filter(ended_at=None).alias(saved_at=Coalesce("checkpoint_at", "started_at"))
    running.filter(saved_at__lt=now - timedelta(seconds=workload.CHECKPOINT_EVERY_S)).update(
        checkpoint_at=now
    )
    proposals = Plan.objects.filter(state=PlanState.PROPOSED, created_at__gt=now - TIME_TO_DECIDE)
    if planned := {node_id for plan in proposals for node_id in plan.node_ids}:
        _go_on_around(Node.objects.filter(rack__nodes__in=planned), random)
    else:
        _go_on(random)


def _go_on(random: Random) -> None:
    nodes = Node.objects.count()
    wanted = Job.objects.unfinished().aggregate(nodes=Sum("nodes", default=0))["nodes"]
    if nodes > 1 and wanted < WANTED_LOAD * nodes:
        _submit(_spec(random, nodes))
    _perhaps_break_a_node(random, FAULTS_PER_TICK)


def _perhaps_break_a_node(random: Random, chance: float) -> None:
    if random.random() < chance:
        with suppress(Conflict):
            faults.break_a_node(ACTOR)


def _go_on_around(planned: QuerySet[Node], random: Random) -> None:
    """Make one small change outside the planned racks, so that a proposal stays good while it is read.

    With more than one at a time, a job might not land where the dry run put it.
    """
    others = Node.objects.exclude(id__in=planned).filter(health=Health.HEALTHY)
    if idle := list(others.filter(gpus__claims=None).distinct()):
        if random.random() < 2 * FAULTS_PER_TICK:
            faults.report_an_error(random.choice(idle), ACTOR)
            return
        spec = replace(_spec(random, 2 * SMALL_NODES), movable=True, preemptible=False)
        landing = [place["node"] for place in dry_run(spec, ACTOR).placement]
        if landing and not planned.filter(name__in=landing).exists():
            _submit(spec)
            return
    # A rack with only small jobs would open in time, and the waiting job would need no plan.
    taken = others.filter(rack__in=others.filter(gpus__claims__job__nodes__gt=SMALL_NODES).values("rack"))
    small = Job.objects.filter(
        state=JobState.RUNNING, owner__username__in=workload.USERS, nodes__lte=SMALL_NODES
    )
    if random.random() < ENDINGS_PER_TICK and (done := small.filter(claims__gpu__node__in=taken).distinct()):
        jobs.cancel(random.choice(done), ACTOR, "its results are in")


def _submit(spec: JobSpec) -> None:
    owner = User.objects.filter(username=workload.user_of(spec), teams__name=spec.team).first()
    # A visitor may have changed the demo's users, which must not stop it.
    jobs.submit(spec, owner if owner and owner.has_role(Role.SUBMITTER) else ACTOR)


def _spec(random: Random, fleet_nodes: int) -> JobSpec:
    kind, hours = workload.draw(random, fleet_nodes)
    return workload.spec(kind, random, round(hours * SECONDS_FOR_AN_HOUR) + 1)
