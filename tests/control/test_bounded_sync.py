"""A pass of the sync loop launches only so much, and reads only what may have changed."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.control.decider import deciding
from apps.control.reconciler import launching, sync
from apps.control.reconciler.live import LiveLaunches
from apps.fleet import services as fleet
from apps.formats.job.spec import JobSpec
from apps.jobs import services as jobs
from apps.jobs.models import Job, JobState, Launch, LaunchState
from apps.loops import turns
from apps.loops.wakeups import LoopName
from tests.cluster import ACTOR


@pytest.fixture
def crowd(cluster, monkeypatch):
    """Start five jobs, and return a function that runs one pass with time for one launch."""

    def one_pass():
        with monkeypatch.context() as patch:
            patch.setattr(turns, "TURN_S", 0)
            patch.setattr(launching, "LAUNCHING_S", 0)
            sync._launcher.rest_of_pass_s = 0
            sync.run()

    def start():
        for _ in range(5):
            jobs.submit(JobSpec(nodes=1), ACTOR)
        deciding.run(LoopName.SCHEDULE)
        return one_pass

    cluster.racks(18)
    return start


def test_what_a_pass_leaves_is_launched_by_the_next(cluster, crowd, sent_tasks):
    one_pass = crowd()
    for passes in range(1, 6):
        one_pass()
        assert Job.objects.filter(state=JobState.RUNNING).count() == passes
    assert sent_tasks == ["sync"] * 4


def test_a_stop_and_a_spare_do_not_wait_for_a_crowd_of_new_jobs(cluster, crowd):
    hit, cancelled = cluster.submit(4), cluster.submit(1)
    one_pass = crowd()
    jobs.cancel(cancelled.row, ACTOR)
    fleet.fail(cluster.equipment(hit.on[0]), ACTOR)
    for _ in range(3):  # The old rank is stopped, and then the spare starts.
        deciding.run(LoopName.RECOVER)
        one_pass()
    assert not cancelled.launches.filter(gone_at=None).exists()
    assert hit.launches.filter(state=LaunchState.RUNNING).count() == 4
    assert Launch.objects.filter(state=LaunchState.PENDING).exists()


def test_launches_that_stay_pending_each_get_their_turn(cluster, crowd):
    asked = []
    cluster.backend.launch = lambda attempt, launches: asked.append(attempt.job_id)
    one_pass = crowd()
    for _ in range(10):
        one_pass()
    assert asked == 2 * sorted(Job.objects.values_list("id", flat=True))


def test_a_reader_follows_what_other_workers_did_and_reads_no_running_launch_twice(cluster):
    cluster.racks(18)
    reader, first = LiveLaunches(), cluster.submit(2)
    reader.read()
    first.exit(0)
    second = cluster.submit(2)  # As many as before.
    assert [launch.ref.job_id for launch in reader.read()] == [second.id] * 2
    with CaptureQueriesContext(connection) as queries:
        assert len(reader.read()) == 2
    assert len(queries) == 2
