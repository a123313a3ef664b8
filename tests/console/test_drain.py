from datetime import timedelta

import pytest
from django.utils import timezone

from apps.fleet.models import Hold
from tests.console.conftest import Visitor, words


@pytest.fixture
def jobs(cluster):
    cluster.racks(18, 18)
    return (
        cluster.submit(2, on="A", movable=True, name="nimble"),
        cluster.submit(2, on="A", name="rooted", time_limit_s=600),
    )


@pytest.fixture
def path(cluster, jobs):
    return f"/racks/{cluster.equipment('A').id}/drain/"


def test_a_drain_shows_whom_it_affects_and_moves_only_movable_jobs(admin, cluster, jobs, path):
    page = admin.read(path)
    assert "1 job will be moved nimble" in page
    assert "1 job will stay rooted" in page
    assert "If you stop the 1 unmovable job too 1 job will be moved rooted" in page

    assert "Rack A is draining" in words(admin.send(path, shown=jobs[1].id))
    cluster.settle()
    assert [job.attempt for job in jobs] == [2, 1]


def test_a_confirmation_covers_only_the_jobs_that_were_shown(admin, cluster, jobs, path):
    newcomer = cluster.submit(2, on="A", name="newcomer")
    assert "that you did not confirm" in words(admin.send(path, evict="on", shown=jobs[1].id))
    assert not Hold.objects.standing().exists()

    admin.send(path, evict="on", shown=f"{jobs[1].id} {newcomer.id}")
    cluster.settle()
    assert (jobs[1].attempt, newcomer.attempt) == (2, 2)


def test_a_later_window_spares_the_jobs_that_end_before_it(admin, path):
    later = f"{timezone.now() + timedelta(hours=1):%Y-%m-%dT%H:%M}"
    assert "rooted" not in words(admin.send(path, starts_at=later, preview=""))
    assert not Hold.objects.standing().exists()
    assert "after the start" in words(admin.send(path, starts_at=later, ends_at=later))
    assert "Rack A will be drained" in words(admin.send(path, starts_at=later))


def test_only_operators_drain(path):
    visitor = Visitor("submitter")
    assert (visitor.get(path).status_code, visitor.post(path).status_code) == (403, 403)


def test_a_window_is_typed_in_the_viewers_zone(admin, cluster, eights):
    node = cluster.equipment("a18")
    path, window = f"/nodes/{node.id}/drain/", {"starts_at": "2030-01-02T09:00"}
    assert "does not know your browser's time zone" in words(admin.send(path, zone="../Mars", **window))
    admin.send(path, zone="Asia/Tokyo", **window)
    assert node.holds.get().starts_at.isoformat() == "2030-01-02T00:00:00+00:00"
