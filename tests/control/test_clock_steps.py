"""The wall clock steps ten minutes, while the monotonic one goes on as before."""

import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db.models import F
from django.utils import timezone

from apps import clock
from apps.control.decider import clock_steps, deciding
from apps.control.models import Survey
from apps.control.reconciler import sync
from apps.engine.model import Health
from apps.fleet.models import Condition
from apps.insight.attention import _quiet_loops
from apps.jobs import progress
from apps.loops import lease
from apps.loops.models import Lease
from apps.loops.pulse import pulses
from apps.loops.wakeups import LoopName

either_way = pytest.mark.parametrize("step_s", [-600, 600])


@pytest.fixture
def step(cluster, monkeypatch):
    """Step the wall clock of a process that watches it. `cluster.wait` moves both clocks."""
    steps_s = []
    both = SimpleNamespace(time=lambda: time.time(), monotonic=lambda: time.time() - sum(steps_s))
    monkeypatch.setattr(clock, "time", both)
    clock.watch()

    def step(seconds):
        steps_s.append(seconds)
        cluster.clock.shift(seconds)

    return step


def pulse():
    return next(loop for loop in pulses() if loop.name == "sync")


@either_way
def test_a_loop_that_stopped_stays_quiet_until_it_runs(cluster, step, step_s):
    cluster.settle()
    step(step_s)
    for _ in range(40):  # Past the moment at which a clock that stepped back catches up.
        assert pulse().is_quiet
        assert pulse().age_s >= 600
        assert list(_quiet_loops())
        cluster.clock.shift(20)
    for loop in deciding.STEPS:
        deciding.run(loop)
    sync.run()
    assert (pulse().is_running, pulse().age_s, list(_quiet_loops())) == (True, 0, [])


@either_way
def test_a_survey_from_before_the_step_is_never_fresh(cluster, step, step_s, monkeypatch):
    monkeypatch.setattr("apps.control.models.is_cluster", lambda: True)
    Survey.objects.create(seen_at=timezone.now())
    assert not Survey.is_stale()
    step(step_s)
    for _ in range(40):
        assert Survey.is_stale()
        cluster.clock.shift(20)


def test_a_dead_holders_lease_does_not_outlast_a_step_back(db):
    assert lease.acquire("work")
    assert not lease.acquire("work")
    Lease.objects.update(expires_at=F("expires_at") + timedelta(minutes=10))
    assert lease.acquire("work")


@either_way
def test_a_node_that_is_not_ready_gets_its_whole_wait_and_then_fails(cluster, step, step_s):
    cluster.racks(18)
    cluster.report(Condition.NOT_READY, "a1")
    step(step_s)
    cluster.settle()
    cluster.wait(119)
    assert cluster.equipment("a1").health != Health.FAILED
    cluster.wait(1)
    assert cluster.equipment("a1").health == Health.FAILED


@either_way
def test_a_rank_that_is_saving_is_not_given_up_as_stuck_early_or_late(cluster, step, step_s):
    cluster.racks(18)
    cluster.policy(stuck_after_s=60)
    job = cluster.submit(1, grace_s=120)
    job.linger()
    job.cancel()
    step(step_s)
    cluster.wait(0)
    cluster.wait(170)
    assert job.claims.exists()
    cluster.wait(20)
    assert not job.claims.exists()


@either_way
def test_a_job_does_not_stall_by_a_step(cluster, step, step_s):
    cluster.racks(18)
    cluster.policy(stall_after_s=60)
    job = cluster.submit(1)
    progress.heartbeat(job.attempts.get(), timedelta(seconds=60))
    step(step_s)
    deciding.run(LoopName.SCHEDULE)
    cluster.wait(20)
    assert (job.stalls, job.attempt) == (0, 1)


def test_a_heartbeat_through_a_server_whose_clock_is_behind_is_not_taken_for_old(cluster):
    cluster.racks(18)
    cluster.policy(stall_after_s=60)
    job = cluster.submit(1)
    for _ in range(4):
        deciding.run(LoopName.RECOVER)
        cluster.clock.shift(-600)
        progress.heartbeat(job.attempts.get(), timedelta(seconds=60))
        cluster.clock.shift(600)
        cluster.wait(20)
    assert (job.stalls, job.attempt) == (0, 1)


@either_way
@pytest.mark.parametrize("is_new_process", [False, True])
def test_a_job_gets_its_whole_time_limit_and_no_more(cluster, step, step_s, is_new_process, monkeypatch):
    cluster.racks(18)
    job = cluster.submit(1, run="train", time_limit_s=300)
    cluster.wait(100)
    step(step_s)
    if is_new_process:
        monkeypatch.setattr(clock, "_seen", clock._Seen())
        clock.watch()
    cluster.wait(199)
    assert job.state == "running"
    cluster.wait(1)
    assert (job.state, job.ran_s) == ("failed", 300)


@either_way
@pytest.mark.parametrize("do_both_step", [False, True])
def test_a_time_limit_holds_when_two_hosts_decide_by_turns(cluster, step, step_s, do_both_step, monkeypatch):
    def decide_on(host, seconds):
        monkeypatch.setattr(clock_steps, "_boot", lambda: host)
        cluster.wait(seconds)

    cluster.racks(18)
    job = cluster.submit(1, run="train", time_limit_s=300)
    decide_on("one", 50)
    decide_on("two", 50)
    step(step_s)
    decide_on("one", 100)
    if not do_both_step:
        step(-step_s)
    decide_on("two", 99)
    assert job.state == "running"
    decide_on("two", 1)
    assert (job.state, job.ran_s) == ("failed", 300)
