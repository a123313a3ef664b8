"""Fills an empty database with what the demo shows in its first second."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import Role, Team, User
from apps.audit.models import Event
from apps.control.decider.loading import load
from apps.control.models import Plan, PlanState, Policy
from apps.control.reconciler import sync
from apps.control.services import plans
from apps.control.services.importing import import_fleet
from apps.demo import ACTOR, observed_past, workload
from apps.demo.journal import Journal
from apps.demo.past import Past
from apps.engine.policy import DefragMode
from apps.fleet.models import Node, Rack
from apps.jobs.backend import observes_only
from apps.reports import sampling
from apps.reports.ledger import Ledger

HISTORY = timedelta(days=7)


def prepare(racks: int) -> None:
    now = timezone.now().replace(microsecond=0)
    if observes_only():
        observed_past.play(racks, int((now - HISTORY).timestamp()), int(now.timestamp()))
    else:
        _prepare_our_own(racks, now)
    if not Plan.objects.filter(state=PlanState.PROPOSED).exists():
        plans.propose(ACTOR)


def _prepare_our_own(racks: int, now: datetime) -> None:
    import_fleet(_fleet_file(racks), ACTOR)
    with transaction.atomic():
        _add_teams()
        _live_through_a_week(now)
        # Left to itself the scheduler would run the plan before anyone saw it.
        Policy.objects.create(defrag_mode=DefragMode.SUGGEST)
    sync.run()
    plans.suggest()


def _fleet_file(racks: int) -> bytes:
    rows = (f"{node.domain},{node.name},{node.gpu_type},{node.spine}" for node in workload.fleet(racks))
    return "\n".join(["rack,node,gpu_type,spine", *rows]).encode()


def _add_teams() -> None:
    for name, usernames in workload.TEAMS.items():
        users = [User.objects.create_user(username, role=Role.SUBMITTER) for username in usernames]
        Team.objects.create(name=name).members.set(users)


def _live_through_a_week(now: datetime) -> None:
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
