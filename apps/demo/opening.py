"""Fills an empty database with what the demo shows in its first second."""

from datetime import UTC, datetime

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import Role, Team, User
from apps.audit.models import Event
from apps.control.decider.loading import load
from apps.control.models import Plan, PlanState, Policy
from apps.control.reconciler import sync
from apps.control.services import plans
from apps.control.services.importing import import_fleet
from apps.demo import ACTOR, activity, observed_past, workload
from apps.demo.journal import Journal
from apps.demo.past import Past
from apps.engine.policy import DefragMode
from apps.fleet.models import Node, Rack
from apps.jobs.backend import observes_only
from apps.replays.services import replay_now
from apps.reports import sampling
from apps.reports.ledger import Ledger
from apps.reports.tiers import DAY_S

HISTORY_DAYS = 7


def prepare(racks: int) -> None:
    now_s = int(timezone.now().timestamp())
    began_s = now_s - HISTORY_DAYS * DAY_S
    if not observes_only():
        import_fleet(_fleet_file(racks), ACTOR)
    with transaction.atomic():
        ledger = observed_past.play(racks, began_s, now_s) if observes_only() else _play(began_s, now_s)
        activity.play_the_last_day(ledger)
        ledger.save()
        sampling.begin(began_s, now_s)
    replay_now(ACTOR, HISTORY_DAYS)
    sync.run()
    plans.suggest()
    if not Plan.objects.filter(state=PlanState.PROPOSED).exists():
        plans.propose(ACTOR)


def _fleet_file(racks: int) -> bytes:
    rows = (f"{node.domain},{node.name},{node.gpu_type},{node.spine}" for node in workload.fleet(racks))
    return "\n".join(["rack,node,gpu_type,spine", *rows]).encode()


def _add_teams() -> None:
    for name, usernames in workload.TEAMS.items():
        users = [User.objects.create_user(username, role=Role.SUBMITTER) for username in usernames]
        Team.objects.create(name=name).members.set(users)


def _play(began_s: int, now_s: int) -> Ledger:
    """Record a week under our own scheduler, and return its samples, which are not saved yet."""
    began = datetime.fromtimestamp(began_s, UTC)
    Node.objects.update(installed_at=began, health_since=began)
    Rack.objects.update(health_since=began)
    Event.objects.update(at=began)
    _add_teams()
    snapshot = load(began)
    journal = Journal(snapshot, Ledger(began_s, now_s, snapshot.state.slice_nodes))
    Past(journal, began_s, now_s).play()
    journal.save()
    # Left to itself the scheduler would run the plan before anyone saw it.
    Policy.objects.create(defrag_mode=DefragMode.SUGGEST)
    return journal.ledger
