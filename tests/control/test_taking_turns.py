"""A loop that always has more to do gives its worker back, and nothing that is due is left without a task."""

from apps.control.decider import deciding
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
