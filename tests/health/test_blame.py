"""A rank dies first, and the alert comes later or never."""

import pytest
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.backends.base import EndTime, LaunchStatus, Phase
from apps.control.models import Policy
from apps.fleet.models import Node
from apps.formats.job.spec import JobSpec
from apps.health import brake, flagging, triage
from apps.health.models import Brake
from apps.jobs import services as jobs
from tests.cluster import LiveJob, names


@pytest.fixture
def monitored(api, cluster):
    api.event("c18", xid=13)
    return api


def test_a_job_whose_alert_comes_after_its_crash_resumes_on_a_spare(monitored, cluster):
    job = cluster.submit(8)
    job.exit(1, rank=3)
    assert (job.state, job.on) == ("running", names("a", 1, 8))
    assert job.reason.startswith("rank 3 exited with an error; it waits up to 45 s for a health signal")
    assert monitored.get(f"jobs/{job.id}/failure/").data["failure"]["launch"]["rank"] == 3

    cluster.wait(10)
    monitored.event("a4", xid=79)
    cluster.settle()
    assert (job.state, job.attempt, job.on[3], job.retries_used, job.reason) == ("running", 2, "a9", 0, "")
    (downtime,) = monitored.incidents[0]["downtime"]
    assert (downtime["job"], downtime["outcome"], downtime["down_s"]) == (job.id, "resumed", 10)


def test_an_error_that_nothing_explains_is_the_jobs_own_after_the_wait(monitored, cluster):
    job = cluster.submit(8)
    job.exit(1, rank=3)
    cluster.wait(44)
    assert job.state == "running"
    cluster.wait(1)
    assert (job.state, job.reason) == ("failed", "rank 3 exited with an error")


def test_a_local_console_that_has_never_had_a_signal_does_not_wait(api, cluster):
    cluster.fail("c1")
    job = cluster.submit(8)
    job.exit(1, rank=3)
    assert job.state == "failed"


def test_a_job_that_waits_for_an_alert_can_be_cancelled(monitored, cluster):
    job = cluster.submit(8)
    job.exit(1, rank=3)
    job.cancel()
    assert job.state == "cancelled"


def test_a_signal_that_is_still_being_judged_takes_the_blame(monitored, cluster):
    job = cluster.submit(8)
    job.exit(1, rank=3)
    cluster.report("not_ready", "a6")
    cluster.wait(45)
    assert (job.attempt, job.on[3], job.on[5], job.retries_used) == (2, "a4", "a9", 0)


@pytest.mark.parametrize(("faulty", "attempts"), [("a4", 2), ("a6", 3)])
def test_a_retry_moves_the_rank_at_once_and_a_later_signal_gives_it_back(
    monitored, cluster, faulty, attempts
):
    job = cluster.submit(8, retries=3)
    job.exit(1, rank=3)
    assert (job.attempt, job.on[3], job.retries_used) == (2, "a9", 1)

    cluster.wait(10)
    monitored.event(faulty, xid=79)
    cluster.settle()
    assert (job.state, job.attempt, job.retries_used) == ("running", attempts, 0)
    assert job.attempts.first().cause == "fault"
    assert [(it["job"], it["outcome"]) for it in monitored.incidents[0]["downtime"]] == [(job.id, "resumed")]


@pytest.mark.parametrize(("node", "after_s"), [("a4", 46), ("b1", 10)])
def test_a_late_signal_or_one_for_another_node_gives_nothing_back(monitored, cluster, node, after_s):
    job = cluster.submit(8, retries=3)
    job.exit(1, rank=3)
    cluster.wait(after_s)
    monitored.event(node, xid=79)
    cluster.settle()
    assert (job.retries_used, monitored.incidents[0]["downtime"]) == (1, [])


def test_a_fault_behind_a_listed_exit_code_gives_back_no_earlier_retry(monitored, cluster):
    job = cluster.submit(8, retries=3, recover_on_exit_codes=[33])
    job.exit(1, rank=3)
    cluster.wait(60)
    job.exit(33, rank=5)
    monitored.event("a6", xid=79)
    cluster.settle()
    assert (job.attempt, job.retries_used, job.attempts.get(number=2).cause) == (3, 1, "fault")


def test_with_no_other_node_a_retry_waits_and_is_not_spent_on_the_dead_one(monitored, cluster):
    job = cluster.submit(18, retries=3)
    job.exit(1, rank=0)
    cluster.wait(10)
    assert (job.attempt, job.retries_used) == (1, 0)
    cluster.wait(35)
    assert (job.attempt, job.retries_used, job.on) == (2, 1, names("a", 1, 18))


def run_on_a_bad_a1(cluster, owner, run, succeeds_elsewhere=True):
    user = User.objects.get_or_create(username=owner, role=Role.SUBMITTER)[0]
    job = LiveJob(cluster, jobs.submit(JobSpec(nodes=1, retries=3, run=run), user))
    cluster.settle()
    tried = []
    while not job.finished_at:
        tried += job.on
        job.exit(0 if succeeds_elsewhere and job.on != ["a1"] else 1)
    cluster.wait(1)
    flagging.run(Policy.current().for_health())
    return job, tried


@pytest.fixture
def commands(api, settings):
    settings.LOCAL_COMMANDS = True


def test_a_node_that_fails_different_jobs_is_flagged_and_used_last(api, commands, cluster):
    runs = [run_on_a_bad_a1(cluster, owner, "train") for owner in ("x", "y", "z")]
    assert [(job.state, tried) for job, tried in runs] == [("succeeded", ["a1", "a2"])] * 3
    node = api.get("nodes/a1/").data
    assert (node["flagged"], node["failing_jobs"]) == (True, [job.id for job, _ in runs])

    assert "a1" not in cluster.submit(53, slice_nodes=1).on
    last = cluster.submit(1)
    assert last.on == ["a1"]
    last.exit(0)
    flagging.run(Policy.current().for_health())
    assert not api.get("nodes/a1/").data["flagged"]


@pytest.mark.parametrize(("owners", "succeeds_elsewhere"), [("wxyz", False), ("xxxx", True)])
def test_one_script_blames_no_node(commands, cluster, owners, succeeds_elsewhere):
    for owner in owners:
        assert run_on_a_bad_a1(cluster, owner, "train", succeeds_elsewhere)[1][0] == "a1"
    assert not Node.objects.exclude(failing_jobs=[]).exists()


def test_the_rank_that_really_ended_first_is_the_one_that_moves(monitored, cluster):
    job = cluster.submit(8, retries=1)
    cluster.clock.shift(5)
    for launch in job.launches:
        ended = EndTime(timezone.now().timestamp() - (1 if launch.rank == 5 else 0.5), 0.01)
        cluster.backend.statuses[launch.id] = LaunchStatus(Phase.GONE, 1, ended=ended)
    cluster.settle()
    assert (job.attempts.first().why, job.on[0], job.on[5]) == ("rank 5 exited with an error", "a1", "a9")


def test_a_job_that_its_nodes_will_not_start_says_why_and_takes_another_rack_when_one_is_free(api, cluster):
    blockers = [cluster.submit(18, on=rack) for rack in "AC"]
    job = cluster.submit(16)
    for launch in job.launches:
        cluster.backend.statuses[launch.id] = LaunchStatus(Phase.PENDING, misplaced="Slurm has reserved it")
    cluster.settle()
    assert (
        job.waiting.reason == "it keeps off the idle nodes for 10 minutes more, since Slurm has reserved it"
    )
    blockers[0].exit(0)
    assert (job.state, job.racks) == ("running", "A" * 16)


def test_a_signal_that_was_held_back_for_days_still_gives_the_retry_back(monitored, cluster):
    job = cluster.submit(8, retries=1)
    job.exit(1, rank=3)
    assert (job.on[3], job.retries_used) == ("a9", 1)
    Brake.objects.update(engaged_at=timezone.now())
    monitored.event("a4", xid=79)
    cluster.wait(2 * 86_400)
    brake.reset(User.objects.create(username="chief", role=Role.ADMIN))
    triage.run(Policy.current().for_health())
    assert job.retries_used == 0
    assert [downtime["job"] for downtime in monitored.incidents[0]["downtime"]] == [job.id]
