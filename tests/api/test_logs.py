"""A rank that is replaced has several launches in one attempt, each with a log of its own."""

import pytest

from apps.backends.base import BackendUnavailable
from apps.insight import logs
from rackconsole.client import Client
from tests.console.conftest import Visitor


@pytest.fixture
def job(api, cluster):
    return cluster.submit(2, run="train", recovery="replace")


@pytest.fixture
def output(api, job, monkeypatch):
    client = Client("http://127.0.0.1", "unused")
    monkeypatch.setattr(client, "request", lambda method, path, body: api.get(path).json())
    return (piece["text"].split()[-1] for piece in client.output(job.id, follow=True))


def test_following_misses_no_launch_that_came_and_went_between_two_looks(cluster, job, output):
    assert next(output) == "a1"
    cluster.fail("a1")
    cluster.fail("a3")
    job.exit(0)
    assert (list(output), job.attempt) == (["a3", "a4"], 1)


def test_a_dead_node_s_log_does_not_hold_up_its_replacement_s(cluster, job, output):
    def read(launch, offset, limit, usual=cluster.backend.logs):
        if launch.node == "a1":
            raise BackendUnavailable("no answer")
        return usual(launch, offset, limit)

    job.linger("a1")
    cluster.fail("a1")
    cluster.wait(600)
    cluster.backend.logs = read
    assert next(output) == "a3"
    assert logs.tail(job.row, 0, 1, 100) == ("attempt 1 rank 0 on a3\n", True)


def test_the_job_s_page_keeps_the_replaced_rank_s_last_words(cluster, job):
    cluster.fail("a1")
    assert "rank 0 on a1 attempt 1 rank 0 on a3" in Visitor("operator").read(f"/jobs/{job.id}/")
    assert logs.tail(job.row, 0, 1, 26) == ("a1\nattempt 1 rank 0 on a3\n", True)
