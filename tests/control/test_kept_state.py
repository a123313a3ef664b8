"""A state that is kept between passes, and reads only what changed, is the one that a full load gives."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.accounts.models import Team
from apps.control.decider import changes, deciding, kept, triggers
from apps.control.decider import commit as committing
from apps.control.decider.commit import commit
from apps.control.decider.job_rows import history_line
from apps.control.decider.loading import load, refresh
from apps.control.models import Change
from apps.control.reconciler import sync
from apps.engine import actions, cycle
from apps.fleet import services as fleet
from apps.fleet.models import Node
from apps.formats.job.spec import JobSpec
from apps.insight.waiting import dry_run
from apps.jobs import services as jobs
from apps.jobs.models import Attempt, Job
from apps.loops import wakeups
from apps.loops.wakeups import LoopName
from tests.cluster import ACTOR
from tests.control.test_storm import Storm
from tests.kept_state import check_every_refresh, described

WATCHED = sorted({watch.table for watch in triggers.WATCHES})


def decisions(decided):
    def seats(held):
        return {rank: (node.name, gpus) for rank, (node, gpus) in held.items()}

    return [
        (type(it).__name__, it.job.id, history_line(it), seats(it.job.seats), seats(it.job.next_seats))
        if isinstance(it, actions.JobAction)
        else (type(it).__name__, [(move.job.id, move.step, seats(move.seats)) for move in it.plan.moves])
        for it in decided
    ]


def one_gpu_job(**fields):
    return Job.objects.create(nodes=1, slice_nodes=1, gpus=1, shares_node=True, **fields)


@pytest.mark.parametrize(
    ("seed", "steps"), [(0, 60), *(pytest.param(seed, 120, marks=pytest.mark.slow) for seed in range(1, 5))]
)
def test_a_kept_state_and_a_loaded_one_decide_alike(cluster, monkeypatch, seed, steps):
    refreshes, keeper, seen = check_every_refresh(monkeypatch), kept.Keeper(), Counter()
    storm = Storm(cluster, seed)
    teams = [Team.objects.create(name=name, quota_gpus=quota) for name, quota in [("a", None), ("b", 100)]]
    happenings = [storm.submit] * 6 + [storm.exit] * 3 + [storm.fail, storm.repair, storm.apply_or_abort] * 2
    happenings += [storm.cancel, storm.hold, storm.release, storm.propose]
    for _ in range(steps):
        storm.random.choice(happenings)()
        Job.objects.filter(team=None).update(team=storm.random.choice(teams))
        cluster.clock.shift(storm.random.choice([1, 5, 30]))
        sync.run()
        with keeper.lent() as snapshot:
            loaded = load()
            cycle.decide(snapshot.state)
            cycle.decide(loaded.state)

            decided = decisions(snapshot.state.actions)
            assert decided == decisions(loaded.state.actions)
            seen.update(kind for kind, *_ in decided)
            if storm.random.random() < 0.8:  # Or it was a dry run, which the next loan must undo.
                with deciding.as_decider() as holder:
                    commit(snapshot, holder, ACTOR)
        sync.run()
    assert seen.keys() >= {"Start", "Stop", "Release", "Finish"}
    assert sum(refreshes) > steps / 2


def test_the_comparison_notices_a_change_that_the_feed_missed(cluster, monkeypatch):
    check_every_refresh(monkeypatch)
    cluster.racks(18)
    cluster.submit(2)
    cluster.settle()
    last = Change.objects.latest("id")
    Job.objects.update(priority=9)
    Change.objects.filter(id__gt=last.id).delete()
    with pytest.raises(AssertionError, match="the kept state differs in job"), kept.for_deciding():
        pass


def test_a_refresh_reads_only_what_changed(cluster):
    cluster.racks(18)
    running, waiting = cluster.submit(18), cluster.submit(2)
    snapshot = load()
    before = dict(snapshot.state.jobs)
    Job.objects.filter(id=waiting.id).update(priority=5)
    newcomer = one_gpu_job()

    assert refresh(snapshot)
    assert snapshot.state.jobs[running.id] is before[running.id]
    assert [(job.id, job.priority) for job in snapshot.state.queue] == [(waiting.id, 5), (newcomer.id, 0)]


def test_a_dry_run_leaves_no_trace_in_the_kept_state(cluster):
    cluster.racks(18)
    cluster.submit(18, preemptible=True)
    assert dry_run(JobSpec(nodes=4), ACTOR).placement
    assert not dry_run(JobSpec(nodes=32), ACTOR).placement
    with kept.for_reading() as snapshot:
        assert described(snapshot) == described(load())


DOUBTS = {
    "the feed was pruned": lambda cluster: changes.prune(),
    "a migration is under way": lambda cluster: triggers.before_migrating(plan=["a migration"]),
    "the clock went back": lambda cluster: cluster.clock.shift(-1),
    "the policy changed": lambda cluster: cluster.policy(spare_nodes=1),
    "a hold began": lambda cluster: cluster.clock.shift(100),
    "a rack failed": lambda cluster: fleet.fail(cluster.equipment("A"), ACTOR),
    "a quota changed": lambda cluster: Team.objects.update(quota_gpus=1),
    "a node was retired": lambda cluster: Node.objects.filter(name="a1").update(retired=True),
    "too much changed": lambda cluster: [one_gpu_job() for _ in range(4)],
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_refresh_gives_up_when_in_doubt(cluster, monkeypatch, doubt):
    monkeypatch.setattr(changes, "MOST_FOLLOWED", 3)
    cluster.racks(18)
    Team.objects.create(name="a")
    cluster.hold("a2", starts_at=timezone.now() + timedelta(seconds=100))
    if connection.vendor == "postgresql":
        connection.check_constraints()  # A table with checks still to come cannot lose its triggers.
    snapshot = load()
    assert refresh(snapshot)
    DOUBTS[doubt](cluster)
    assert not refresh(snapshot)


def test_a_refresh_gives_up_if_the_database_went_back(cluster):
    cluster.racks(18)
    with transaction.atomic():
        one_gpu_job()
        snapshot = load()
        transaction.set_rollback(True)
    one_gpu_job()  # On SQLite its change has the same id as the lost one.
    assert not refresh(snapshot)


def test_without_its_triggers_the_feed_is_not_trusted_until_they_are_back(db):
    triggers.before_migrating(plan=["a migration"])
    changes.begin()  # As in a database that was copied row by row.
    assert not refresh(load())
    triggers.after_migrating()
    assert refresh(load())


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time")
@pytest.mark.django_db(transaction=True)
def test_a_change_that_commits_after_a_later_one_is_not_missed():
    with ThreadPoolExecutor(1) as slow_writer:
        block = transaction.atomic()
        slow_writer.submit(block.__enter__).result()
        slow = slow_writer.submit(one_gpu_job).result()
        quick = one_gpu_job()
        snapshot = load()
        assert refresh(snapshot)
        assert snapshot.state.jobs.keys() == {quick.id}

        slow_writer.submit(block.__exit__, None, None, None).result()
        slow_writer.submit(lambda: connection.close()).result()
    assert refresh(snapshot)
    assert snapshot.state.jobs.keys() == {slow.id, quick.id}


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time")
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("busy", WATCHED)
def test_a_migration_that_waits_for_one_table_locks_no_other(busy):
    """Or it would deadlock with the loops of the release that it replaces."""

    def migrate():
        try:
            triggers.before_migrating(plan=["a migration"])
        finally:
            triggers.after_migrating()
            connection.close()

    snapshot = load()
    with ThreadPoolExecutor(1) as migrator:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"LOCK {busy} IN ROW EXCLUSIVE MODE")
            migration = migrator.submit(migrate)
            while not (migration.done() or cursor.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount):
                time.sleep(0.01)
            cursor.execute(f"LOCK {', '.join(WATCHED)} IN ROW EXCLUSIVE MODE NOWAIT")
            assert triggers.are_in_place() == refresh(snapshot)
        migration.result()
    assert refresh(load())


def test_a_pass_is_skipped_until_there_is_news_or_a_date_has_come(cluster, monkeypatch):
    cluster.racks(18)
    limited, waiting = cluster.submit(18, time_limit_s=20), cluster.submit(2)
    passes = []
    monkeypatch.setitem(deciding.STEPS, LoopName.DEFRAG, lambda state: passes.append(state.now_s))
    cluster.wait(19)
    assert not passes

    Job.objects.filter(id=waiting.id).update(priority=5)
    cluster.settle()
    assert len(passes) == 1
    cluster.wait(1)
    assert (limited.state, waiting.state) == ("succeeded", "running")


def test_a_pass_with_no_news_takes_as_many_queries_for_any_queue(cluster):
    def queries():
        cluster.settle()
        with CaptureQueriesContext(connection) as captured, kept.for_deciding():
            return [query["sql"] for query in captured]

    cluster.racks(18)
    cluster.submit(18)
    short = queries()
    for _ in range(20):
        jobs.submit(JobSpec(nodes=2), ACTOR)
    assert len(queries()) == len(short)
    assert not [sql for sql in queries() if 'FROM "jobs_job"' in sql or 'FROM "fleet_node"' in sql]


def test_a_long_commit_gives_way_to_recovery_and_carries_on_later(cluster, monkeypatch):
    check_every_refresh(monkeypatch)
    monkeypatch.setattr(committing, "BATCH_ACTIONS", 3)
    cluster.racks(18)
    for _ in range(10):
        one_gpu_job()
    wakeups.mark_due(LoopName.RECOVER)
    with deciding.as_decider() as holder:
        deciding.decide_once(holder, {LoopName.SCHEDULE})
    assert Attempt.objects.count() == 2

    cluster.settle()
    assert Attempt.objects.count() == 10


def test_the_budget_of_moves_outlives_the_process(cluster):
    cluster.racks(18)
    cluster.submit(2), cluster.submit(2)
    assert load().state.overspent_moves == pytest.approx(-0.18)
