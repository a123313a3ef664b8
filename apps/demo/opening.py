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
from apps.fleet.services import note_sizes
from apps.reports import sampling
from apps.reports.ledger import Ledger

HISTORY = timedelta(days=7)


def prepare(racks: int) -> None:
    names = [f"r{number:0{max(2, len(str(racks)))}}" for number in range(1, racks + 1)]
    import_fleet("".join(f"BlockName={name} Nodes={name}-n[01-18]\n" for name in names).encode(), ACTOR)
    with transaction.atomic():
        _mix(names)
        Team.objects.bulk_create(Team(name=name) for name in workload.TEAMS)
        _live_through_a_week()
        # Left to itself the scheduler would run the plan before anyone saw it.
        Policy.objects.create(defrag_mode=DefragMode.SUGGEST)
    sync.run()
    plans.suggest()
    if not Plan.objects.filter(state=PlanState.PROPOSED).exists():
        plans.propose(ACTOR)


def _mix(names: list[str]) -> None:
    """Put half the racks under each spine, and make the last third a newer type.

    A fleet of two racks keeps one type, since a job can only be moved to a rack of its own.
    """
    Rack.objects.update(gpu_type="GB200", spine="north")
    Rack.objects.filter(name__in=names[len(names) // 2 :]).update(spine="south")
    Rack.objects.filter(name__in=names[len(names) - len(names) // 3 :]).update(gpu_type="GB300")
    note_sizes()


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
