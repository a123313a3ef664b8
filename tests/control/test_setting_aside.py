import pytest
from django.db import OperationalError

from apps.audit.models import Event
from apps.audit.services import history
from apps.backends.base import LaunchStatus, Phase
from apps.control import setting_aside
from apps.control.decider import deciding
from apps.control.decider.loading import load
from apps.fleet.models import Node
from apps.formats.job.spec import JobSpec
from apps.jobs import services as jobs
from apps.jobs.models import Job
from apps.loops.wakeups import LoopName
from tests import invariants
from tests.api.conftest import Api
from tests.cluster import ACTOR, LiveJob
from tests.console.conftest import Visitor, words


def queue(cluster, nodes=1, **corrupt):
    job = jobs.submit(JobSpec(nodes=nodes), ACTOR)
    Job.objects.filter(id=job.id).update(**corrupt)
    return LiveJob(cluster, job)


def set_aside():
    return [int(event.subject) for event in Event.objects.filter(action="set_aside").order_by("id")]


@pytest.mark.parametrize(
    "corrupt",
    [{"recovery": "garbage"}, {"slice_nodes": 0}],
    ids=["loading", "the engine"],
)
def test_a_queued_job_that_makes_the_scheduler_throw_is_set_aside(cluster, corrupt):
    cluster.racks(18)
    before, culprit, after = queue(cluster), queue(cluster, 2, **corrupt), queue(cluster)
    cluster.settle()
    assert (before.state, culprit.state, after.state) == ("running", "failed", "running")
    assert culprit.reason.startswith("set aside, as it made the scheduler fail (")
    assert (set_aside(), history("job", culprit.id).first().why) == ([culprit.id], culprit.reason)
    assert [event.action for event in history("job", before.id)] == ["started", "submitted"]


def test_jobs_whose_starts_the_database_refuses_are_each_set_aside(cluster):
    cluster.racks(18)
    first, innocent, second = queue(cluster), queue(cluster), queue(cluster)
    for job in first, second:
        job.attempts.create(number=1, started_at=job.submitted_at, ended_at=job.submitted_at)
    cluster.settle()
    assert (set_aside(), innocent.state) == ([first.id, second.id], "running")
    assert first.reason.endswith("(IntegrityError)")


@pytest.fixture
def running_culprit(cluster):
    cluster.racks(4)
    culprit, neighbour = cluster.submit(2), cluster.submit(1)
    culprit.attempts.update(cause="garbage")
    cluster.settle()
    assert (set_aside(), neighbour.state, neighbour.attempt) == ([culprit.id], "running", 1)
    return culprit


def test_a_running_culprit_keeps_its_ranks_and_nodes_until_they_end(cluster, running_culprit):
    waiting = cluster.submit(2)
    cluster.wait(3600)
    assert "its ranks were left running" in running_culprit.reason
    assert (cluster.backend.graces, waiting.state) == ({}, "queued")
    invariants.check(load().state)
    running_culprit.exit(0)
    assert waiting.state == "running"


def test_cancelling_stops_the_ranks_that_were_left_running(cluster, running_culprit):
    waiting, api = cluster.submit(2), Api("ada", "operator")
    for _ in range(2):
        assert api.post(f"jobs/{running_culprit.id}/cancel/").data["state"] == "failed"
        cluster.settle()
    assert (cluster.backend.graces, waiting.state) == ({running_culprit.id: 120}, "running")


def test_the_console_offers_to_cancel_while_ranks_are_left_running(cluster, running_culprit):
    operator, page = Visitor("operator"), f"/jobs/{running_culprit.id}/"
    assert "Stop its ranks" in operator.read(page)
    assert "Stop its ranks" not in words(operator.send(f"{page}cancel/"))
    cluster.settle()
    assert not running_culprit.launches.filter(gone_at=None)


def test_a_finished_job_that_kept_its_claims_keeps_its_outcome(cluster):
    cluster.racks(4)
    culprit = cluster.submit(1)
    Job.objects.update(state="succeeded", finished_at=culprit.submitted_at)
    assert (cluster.submit(1).state, culprit.state, set_aside()) == ("running", "succeeded", [culprit.id])


def test_a_job_that_cannot_be_launched_is_set_aside_and_frees_its_nodes(cluster):
    cluster.racks(2)
    culprit, other, waiting = queue(cluster, secrets=7), queue(cluster), queue(cluster)
    cluster.settle()
    assert culprit.reason == "set aside, as it made the sync loop fail (TypeError)"
    cluster.settle()  # Its launch is stopped in the next pass.
    assert (other.state, waiting.state) == ("running", "running")


def test_news_that_cannot_be_recorded_holds_up_no_other_news(cluster):
    cluster.racks(4)
    culprit, other = cluster.submit(1), cluster.submit(1)
    cluster.backend.statuses[culprit.launches.get().id] = LaunchStatus(Phase.GONE, exit_code="garbage")
    other.exit(0)
    assert (other.state, set_aside()) == ("succeeded", [culprit.id])


def test_no_job_is_blamed_for_a_launch_that_threw_once(cluster):
    def launch(attempt, launches):
        del cluster.backend.launch
        raise RuntimeError

    cluster.racks(4)
    cluster.backend.launch = launch
    assert cluster.submit(1).state == "running"


def test_no_job_is_blamed_for_a_corrupt_node(cluster):
    cluster.racks(4)
    queue(cluster)
    Node.objects.update(health="garbage")
    with pytest.raises(KeyError):
        deciding.run(LoopName.SCHEDULE)
    assert Job.objects.get().state == "queued"


def test_no_job_is_blamed_for_the_database_going_away(cluster, monkeypatch):
    def schedule(state):
        if state.jobs:
            raise OperationalError("the connection is lost")

    cluster.racks(4)
    queue(cluster)
    monkeypatch.setitem(deciding.STEPS, LoopName.SCHEDULE, schedule)
    with pytest.raises(OperationalError):
        deciding.run(LoopName.SCHEDULE)
    assert Job.objects.get().state == "queued"


def test_a_fault_that_every_job_meets_does_not_empty_the_queue(cluster, monkeypatch):
    monkeypatch.setattr(setting_aside, "MOST_IN_AN_HOUR", 2)
    cluster.racks(4)
    for _ in range(3):
        queue(cluster, recovery="garbage")
    with pytest.raises(KeyError):
        cluster.settle()
    assert sorted(Job.objects.values_list("state", flat=True)) == ["failed", "failed", "queued"]
