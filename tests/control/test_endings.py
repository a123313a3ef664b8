import pytest

from apps.audit.services import history
from apps.engine.model import Recovery
from apps.errors import Conflict
from apps.formats.job.spec import JOB_FIELDS


@pytest.fixture(autouse=True)
def one_rack(cluster):
    cluster.racks(18)


def test_a_job_succeeds_when_its_last_rank_exits_0(cluster):
    job = cluster.submit(2, run="true")
    job.exit(0, rank=0)
    assert (job.state, job.on) == ("running", ["a1", "a2"])
    job.exit(0, rank=1)
    assert (job.state, job.on) == ("succeeded", [])
    assert [event.action for event in history("job", job.id)] == ["succeeded", "started", "submitted"]


def test_a_plain_error_fails_the_job_and_uses_no_spare(cluster):
    job = cluster.submit(16, run="false")
    job.exit(1, rank=3)
    assert (job.state, job.reason, job.attempt) == ("failed", "rank 3 exited with an error", 1)
    assert job.launches.count() == 16


def test_retries_move_the_rank_that_failed_until_they_run_out(cluster):
    job = cluster.submit(2, run="false", retries=1)
    job.exit(1, rank=1)
    assert (job.state, job.attempt, job.on, job.retries_used) == ("running", 2, ["a1", "a3"], 1)
    job.exit(1, rank=1)
    assert job.state == "failed"


def test_a_listed_exit_code_restarts_the_job_and_any_other_uses_a_retry(cluster):
    job = cluster.submit(2, run="train", retries=1, recover_on_exit_codes=[33, 34])
    states = []
    for code in (33, 1, 34, 1):
        job.exit(code, rank=1)
        states.append((job.state, job.attempt, job.retries_used))
    assert states == [("running", 2, 0), ("running", 3, 1), ("running", 4, 1), ("failed", 4, 1)]


def test_a_crash_loop_on_a_listed_exit_code_ends(cluster, monkeypatch):
    monkeypatch.setattr("apps.engine.lifecycle.MOST_RECOVERED_ATTEMPTS", 2)
    job = cluster.submit(1, run="train", recover_on_exit_codes=[33])
    job.exit(33)
    job.exit(33)
    assert (job.state, job.attempt) == ("failed", 2)


def test_an_evicted_job_requeues_with_its_retries_whatever_its_exit_codes(cluster):
    borrower = cluster.submit(2, preemptible=True, retries=0)
    borrower.linger()
    owner = cluster.submit(18)
    borrower.exit(137, rank=0)
    borrower.exit(1, rank=1)
    assert (borrower.state, borrower.retries_used, owner.state) == ("queued", 0, "running")


def test_a_cancelled_job_keeps_its_nodes_until_its_ranks_have_gone(cluster):
    job = cluster.submit(18)
    job.linger()
    following = cluster.submit(18)
    job.cancel()
    assert (job.state, following.launches.count()) == ("stopping", 0)
    job.exit(0)
    assert (job.state, job.reason, following.state) == ("cancelled", "cancelled by test", "running")


def test_cancelling_twice_is_harmless_but_a_finished_job_cannot_be_cancelled(cluster):
    queued, done = cluster.submit(32), cluster.submit(1)
    queued.cancel()
    queued.cancel()
    assert queued.state == "cancelled"
    done.exit(0)
    with pytest.raises(Conflict, match="already succeeded"):
        done.cancel()


@pytest.mark.parametrize(("run", "outcome"), [("sleep 999", "failed"), ("", "succeeded")])
def test_the_time_limit_counts_over_all_attempts(cluster, run, outcome):
    job = cluster.submit(1, run=run, time_limit_s=100)
    cluster.wait(60)
    cluster.fail("a1")
    cluster.wait(39)
    assert (job.state, job.attempt) == ("running", 2)
    cluster.wait(1)
    assert (job.state, job.reason) == (outcome, "it reached its time limit")


def test_a_preemptible_job_never_gets_a_long_grace(cluster):
    job = cluster.submit(1, preemptible=True, grace_s=3600)
    job.cancel()
    assert cluster.backend.graces[job.id] == 30


def test_a_job_that_waits_for_a_slow_leaver_says_so_and_takes_other_room_that_comes_free(cluster):
    slow, quick = cluster.submit(9, grace_s=3600), cluster.submit(9)
    slow.linger()
    slow.cancel()
    job = cluster.submit(9)
    assert (job.state, job.waiting.reason) == ("starting", f"it waits for job {slow.id} to leave")
    quick.exit(0)
    assert (job.state, slow.state) == ("running", "stopping")


@pytest.mark.parametrize(
    ("commands", "ending"),
    [({"setup": "true"}, "succeeded"), ({"run": " \n"}, "succeeded"), ({"run": "train"}, "failed")],
)
def test_only_a_job_with_a_run_command_fails_at_its_time_limit(cluster, settings, commands, ending):
    settings.LOCAL_COMMANDS = True
    cluster.racks(18)
    job = cluster.submit(1, time_limit_s=60, **commands)
    cluster.wait(61)
    assert job.state == ending


def test_a_submission_offers_every_kind_of_recovery_that_the_engine_has():
    assert JOB_FIELDS["recovery"].choices == tuple(Recovery)
