"""A loop that always has more to do gives its worker back, and nothing that is due is left without a task."""

from apps.control import tasks
from apps.control.decider import deciding
from apps.engine.model import Health
from apps.fleet.models import Condition
from apps.health import triage
from apps.health.models import Alarm, Outcome, Signal
from apps.health.selectors import waiting
from apps.loops import lease, turns, wakeups
from apps.loops.wakeups import LoopName


def test_endless_work_goes_to_the_back_of_the_queue(db, sent_tasks, monkeypatch):
    monkeypatch.setattr(turns, "TURN_S", 0)
    passes = []

    def one_pass(holder, due):
        passes.append(due)
        wakeups.mark_due(LoopName.SCHEDULE)

    wakeups.mark_due(LoopName.RECOVER)
    turns.take_turn(LoopName.SCHEDULE, deciding.STEPS, deciding.LEASE, one_pass)
    assert (passes, sent_tasks) == ([{LoopName.RECOVER, LoopName.SCHEDULE}], ["schedule"])
    assert lease.acquire(deciding.LEASE)


def test_a_turn_that_finishes_its_work_sends_nothing(cluster, sent_tasks):
    deciding.run(LoopName.SCHEDULE)
    assert sent_tasks == []


def test_a_loop_that_found_a_request_deciding_is_woken_when_that_ends(
    cluster, sent_tasks, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True), deciding.as_decider():
        deciding.run(LoopName.RECOVER)
    assert "recover" in sent_tasks


def test_signals_are_judged_after_each_full_turn_at_scheduling(cluster, monkeypatch):
    cluster.racks(18)
    cluster.report(Condition.NOT_READY, "a1")
    cluster.clock.shift(120)
    monkeypatch.setattr(turns, "TURN_S", 0)
    tasks.schedule.run()
    assert cluster.equipment("a1").health == Health.FAILED


def test_triage_leaves_the_rest_of_a_flood_for_its_next_turn(cluster, sent_tasks, monkeypatch):
    monkeypatch.setattr(turns, "TURN_S", 0)
    monkeypatch.setattr(triage, "COPIES_A_TURN", 2)
    cluster.racks(18)
    node = cluster.equipment("a1")
    Signal.objects.bulk_create(
        Signal(node=node, key=str(number), alarm=Alarm.TAKE_OUT, outcome=Outcome.WAITING)
        for number in range(7)
    )
    tasks.triage.run()
    assert (cluster.equipment("a1").health, waiting().count(), sent_tasks) == (Health.FAILED, 3, ["triage"])
    tasks.triage.run()
    assert (waiting().count(), sent_tasks) == (0, ["triage"])
