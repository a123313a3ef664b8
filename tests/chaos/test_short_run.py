"""Each kind of fault once, on the real processes. Spoiling the evidence then fails each check."""

from copy import deepcopy
from math import inf

import pytest

from benchmarks.chaos import checks
from benchmarks.chaos.faults import IN_TRANSACTION, KINDS, REFUSED
from benchmarks.chaos.run import run

pytestmark = pytest.mark.slow


def test_every_promise_holds_and_every_check_can_fail(tmp_path):
    seen = run(tmp_path, faults=len(KINDS), seed=1)
    assert {name: lines for name, lines in checks.breaches(seen).items() if lines} == {}
    assert len({fault.kind for fault in seen.faults}) == len(KINDS)
    assert any(IN_TRANSACTION in fault.hit for fault in seen.faults)
    assert {fault.kind for fault in seen.faults if REFUSED in fault.hit} >= {"fill database disk"}

    assert {check for check, _ in SPOILERS} == set(checks.CHECKS)
    for check, spoil in SPOILERS:
        spoiled = deepcopy(seen)
        spoil(spoiled, finished_rank(spoiled))
        assert list(check(spoiled)), spoil.__name__


def finished_rank(seen):
    """The first note of a rank that ran undisturbed, in a job that was accepted and succeeded with it."""
    return next(
        note
        for note in seen.notes
        if note.job in seen.asked.accepted
        and (seen.jobs[note.job].state, seen.jobs[note.job].attempt) == ("succeeded", note.attempt)
        and not seen.launches[note.launch].cause
    )


def lose_its_job(seen, start):
    del seen.jobs[start.job]


def leave_its_job_queued(seen, start):
    seen.jobs[start.job] = seen.jobs[start.job]._replace(state="queued")


def kill_it(seen, start):
    seen.notes = [note for note in seen.notes if (note.job, note.what) != (start.job, "done")]


def start_it_again(seen, start):
    seen.notes.append(start)


def start_it_again_under_another_id(seen, start):
    seen.launches[1] = seen.launches[start.launch]._replace(id=1)
    seen.notes.append(start._replace(launch=1))


def run_another_on_its_gpus(seen, start):
    seen.notes.insert(seen.notes.index(start) + 1, start._replace(launch=1))


def stop_it_for(cause):
    def stop_it(seen, start):
        seen.asked.outages, seen.asked.cancelled, seen.moves = [], set(), set()
        seen.jobs[start.job] = seen.jobs[start.job]._replace(time_limit_s=None)
        seen.launches = {start.launch: seen.launches[start.launch]._replace(cause=cause)}

    return stop_it


def come_back_late(seen, start):
    seen.faults[0].back_after_s = 31


def refuse_a_submit(seen, start):
    seen.faults[0].submit_s = inf


def lose_a_worker(seen, start):
    seen.died.append("worker-3")


def kill_it_in_its_grace(seen, start):
    kill_it(seen, start)
    seen.launches[start.launch] = seen.launches[start.launch]._replace(cause="move", grace_s=10)


def end_it_before_its_limit(seen, start):
    seen.jobs[start.job] = seen.jobs[start.job]._replace(time_limit_s=300, ran_s=600)
    seen.launches[start.launch] = seen.launches[start.launch]._replace(cause="time_limit")


def fail_a_node_late(seen, start):
    next(fault for fault in seen.faults if fault.kind == "deepen queue").node_out_s += 5


def believe_false_alarms(seen, start):
    next(fault for fault in seen.faults if fault.is_braked).is_braked = False


def store_an_alert_twice(seen, start):
    seen.alerts += 1


def start_a_job_over_quota(seen, start):
    seen.never_started -= 1


def answer_500(seen, start):
    seen.asked.crashes.append("500 Internal Server Error")


def log_a_traceback(seen, start):
    seen.tracebacks.append("worker-3: Traceback (most recent call last)")


SPOILERS = [
    (checks.no_accepted_job_lost, lose_its_job),
    (checks.no_accepted_job_lost, leave_its_job_queued),
    (checks.no_accepted_job_lost, kill_it),
    (checks.no_launch_twice, start_it_again),
    (checks.no_launch_twice, start_it_again_under_another_id),
    (checks.no_gpu_shared, run_another_on_its_gpus),
    (checks.no_running_job_harmed, kill_it),
    *((checks.no_running_job_harmed, stop_it_for(it)) for it in ("fault", "move", "cancel", "time_limit")),
    (checks.loops_back_in_time, come_back_late),
    (checks.submits_accepted_without_redis, refuse_a_submit),
    (checks.no_grace_cut_short, kill_it_in_its_grace),
    (checks.no_time_limit_early, end_it_before_its_limit),
    (checks.broken_nodes_out_in_time, fail_a_node_late),
    (checks.false_alarms_braked, believe_false_alarms),
    (checks.each_alert_stored_once, store_an_alert_twice),
    (checks.jobs_over_quota_waited, start_a_job_over_quota),
    (checks.nothing_crashed, answer_500),
    (checks.nothing_crashed, log_a_traceback),
    (checks.no_process_gave_up, lose_a_worker),
]
