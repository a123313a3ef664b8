"""Fills an empty database with what the demo shows in its first second."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import Team
from apps.audit.models import Event
from apps.control.decider.loading import load
from apps.control.models import Plan, PlanState, Policy
from apps.control.reconciler import sync
from apps.control.services import plans
from apps.control.services.importing import import_fleet
from apps.demo import ACTOR, workload
from apps.demo.journal import Journal
from apps.demo.past import Past
from apps.engine.policy import DefragMode
from apps.fleet.models import Node, Rack
from apps.reports import sampling
from apps.reports.ledger import Ledger

HISTORY = timedelta(days=7)


def prepare(racks: int) -> None:
    import_fleet(_fleet_file(racks), ACTOR)
    with transaction.atomic():
        Team.objects.bulk_create(Team(name=name) for name in workload.TEAMS)
        _live_through_a_week()
        # Left to itself the scheduler would run the plan before anyone saw it.
        Policy.objects.create(defrag_mode=DefragMode.SUGGEST)
    sync.run()
    plans.suggest()
    if not Plan.objects.filter(state=PlanState.PROPOSED).exists():
        plans.propose(ACTOR)


def _fleet_file(racks: int) -> bytes:
    """Describe a fleet with half its racks under each spine, and the last third of a newer type.

    A fleet of two racks has one type, since a job can only be moved to a rack of its own type.
    """
    rows = ["rack,node,gpu_type,spine"]
    for index in range(racks):
        name = f"r{index + 1:0{max(2, len(str(racks)))}}"
        gpu_type = "GB200" if index < racks - racks // 3 else "GB300"
        spine = "north" if index < racks // 2 else "south"
        rows += [f"{name},{name}-n{node:02},{gpu_type},{spine}" for node in range(1, 19)]
    return "\n".join(rows).encode()


def _live_through_a_week() -> None:
    now = timezone.now().replace(microsecond=0)
    began = now - HISTORY
    Node.objects.update(installed_at=began, health_since=began)
    Rack.objects.update(health_since=began)
    Event.objects.update(at=began)
    snapshot = load(began)
    began_s, now_s = int(began.timestamp()), int(now.timestamp())
    journal = Journal(snapshot, Ledger(began_s, now_s, snapshot.state.slice_nodes))
    Past(journal, began_s, now_s).play()
    journal.save()
    sampling.begin(began_s, now_s)
