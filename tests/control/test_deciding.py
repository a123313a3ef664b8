from datetime import UTC, datetime
from unittest.mock import Mock

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction
from django.test.utils import CaptureQueriesContext

from apps.control.decider import commit as committing
from apps.control.decider import deciding
from apps.control.decider.commit import Outdated, commit
from apps.control.decider.loading import load
from apps.control.reconciler import sync
from apps.control.services import plans
from apps.engine import cycle
from apps.fleet import holds
from apps.fleet import services as fleet
from apps.formats.job.spec import JobSpec
from apps.jobs import services as jobs
from apps.jobs.models import Claim, Job, Launch
from apps.loops import lease, wakeups
from apps.loops.models import Lease
from apps.loops.wakeups import LoopName
from tests.cluster import ACTOR


@pytest.fixture
def decided(cluster):
    """A decision to start one job, made and not yet committed."""
    cluster.racks(18)
    jobs.submit(JobSpec(nodes=2), ACTOR)
    holder = lease.acquire(deciding.LEASE)
    snapshot = load()
    cycle.decide(snapshot.state)
    return snapshot, holder


def test_there_is_one_decider_at_a_time(decided):
    deciding.run(LoopName.SCHEDULE)
    assert not Launch.objects.exists()


def test_a_decider_that_lost_its_lease_commits_nothing(decided):
    Lease.objects.update(expires_at=datetime(2000, 1, 1, tzinfo=UTC))
    deciding.run(LoopName.SCHEDULE)
    with pytest.raises(lease.LeaseLost):
        commit(*decided, ACTOR)
    assert Launch.objects.count() == 2


@pytest.mark.parametrize(
    "interfere",
    [
        lambda cluster: jobs.cancel(Job.objects.get(), ACTOR),
        lambda cluster: fleet.fail(cluster.equipment("a1"), ACTOR),
        lambda cluster: fleet.fail(cluster.equipment("A"), ACTOR),
        lambda cluster: holds.hold(cluster.equipment("a1"), ACTOR),
    ],
    ids=["cancel", "node failure", "rack failure", "hold"],
)
def test_a_decision_that_was_overtaken_is_not_committed(cluster, decided, interfere):
    interfere(cluster)
    with pytest.raises(Outdated):
        commit(*decided, ACTOR)
    assert (Claim.objects.count(), Launch.objects.count()) == (0, 0)


def test_batches_before_an_outdated_one_stand(cluster, monkeypatch):
    monkeypatch.setattr(committing, "BATCH_ACTIONS", 1)
    cluster.racks(18)
    first, second = (jobs.submit(JobSpec(nodes=1), ACTOR) for _ in range(2))
    snapshot = load()
    cycle.decide(snapshot.state)
    jobs.cancel(second, ACTOR)
    with pytest.raises(Outdated), lease.holding(deciding.LEASE) as holder:
        commit(snapshot, holder, ACTOR)
    assert list(Launch.objects.values_list("attempt__job", flat=True)) == [first.id]


def test_the_database_refuses_a_second_owner(cluster):
    cluster.racks(18)
    owner, other = cluster.submit(1), cluster.submit(1)
    with pytest.raises(IntegrityError), transaction.atomic():
        Claim.objects.create(job=other.row, rank=0, gpu=owner.claims.first().gpu)


def test_repeated_tasks_launch_nothing_twice(cluster):
    cluster.racks(18)
    cluster.submit(4)
    for loop in deciding.STEPS:
        deciding.run(loop)
        sync.run()
    assert (Launch.objects.count(), len(cluster.backend.attempts)) == (4, 1)


def test_wake_ups_that_pile_up_are_merged(cluster, sent_tasks, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        for _ in range(3):
            jobs.submit(JobSpec(nodes=1), ACTOR)
    assert sent_tasks == ["schedule"]


def test_loading_takes_as_many_queries_for_many_jobs_as_for_none(cluster):
    with CaptureQueriesContext(connection) as empty:
        load()
    cluster.racks(18, 18)
    for _ in range(5):
        cluster.submit(9)
    with CaptureQueriesContext(connection) as busy:
        load()
    assert len(busy) == len(empty)


def test_no_job_is_stopped_for_a_plan_once_its_abort_was_accepted(cluster):
    cluster.racks(18, 18, 18)
    cluster.policy(moves_at_once=1)
    for rack in "ABC":
        cluster.submit(4, on=rack, movable=True)
    plan = plans.propose(ACTOR, 16)
    plans.apply(plan, ACTOR)
    sync.run()
    snapshot = load()
    cycle.decide(snapshot.state)
    plans.abort(plan, ACTOR)
    with pytest.raises(Outdated), lease.holding(deciding.LEASE) as holder:
        commit(snapshot, holder, ACTOR)
    cluster.settle()
    assert sorted(Job.objects.values_list("attempt", flat=True)) == [1, 1, 2]


def test_a_database_that_lost_its_rows_does_not_repeat_launch_ids(cluster):
    cluster.racks(18)
    with transaction.atomic():
        lost_id = cluster.submit(1).launches.get().id
        transaction.set_rollback(True)
    cluster.wait(1)
    assert cluster.submit(1).launches.get().id != lost_id


def test_a_wake_up_that_the_broker_lost_is_made_good_by_any_tick(cluster, django_capture_on_commit_callbacks):
    cluster.racks(18)
    with django_capture_on_commit_callbacks(execute=True):
        jobs.submit(JobSpec(nodes=1), ACTOR)
    deciding.run(LoopName.RECOVER)
    assert (Launch.objects.count(), wakeups.due(deciding.STEPS)) == (1, set())


@pytest.mark.parametrize("error", [OperationalError("the connection is closed"), RuntimeError("a bug")])
def test_a_wake_up_that_cannot_be_sent_does_not_fail_the_request(
    cluster, django_capture_on_commit_callbacks, monkeypatch, caplog, error
):
    monkeypatch.setattr(wakeups, "due", Mock(side_effect=error))
    monkeypatch.setattr(wakeups, "mark_due", Mock(side_effect=error))
    with django_capture_on_commit_callbacks(execute=True) as sends, deciding.as_decider():
        pass
    assert len(sends) == 2
    assert ("Traceback" in caplog.text) == isinstance(error, RuntimeError)
