"""Asking for a replay through the page and the API, and what becomes of it when its process dies."""

import subprocess
import sys
from datetime import timedelta

import pytest

from apps.loops import lease
from apps.replays import running, services
from apps.replays.models import Replay
from apps.replays.playing import play
from tests.api.conftest import Api
from tests.cluster import ACTOR
from tests.console.conftest import Visitor, words


@pytest.fixture(autouse=True)
def an_hour(cluster):
    cluster.racks(2)
    cluster.submit(2)
    cluster.wait(3600)


def test_the_page_shows_progress_and_then_the_verdict_and_a_report():
    operator = Visitor("operator")
    assert "Waiting for a worker" in words(operator.send("/planning/replays/", days=7, movable_percent=50))
    assert "nother replay is running" in words(operator.send("/planning/replays/", days=7, movable_percent=0))
    replay = Replay.objects.get()
    report = f"/planning/replays/{replay.id}/report/"
    assert (replay.movable_share, replay.length_s, operator.get(report).status_code) == (0.5, 3600, 409)
    services.finish(replay, play(replay))
    for path in "/planning/", "/planning/replays/", f"/planning/replays/{replay.id}/", report:
        assert "The history is too short to tell: it has 1 job in 60 min" in Visitor("viewer").read(path)


@pytest.mark.parametrize("body", [{"days": 0}, {"days": 91}, {"movable_share": 80}, {"movable_share": "nan"}])
def test_the_api_refuses_what_is_out_of_range(body):
    assert Api("boss", "operator").post("replays/", body).status_code == 400
    assert not Replay.objects.exists()


def test_the_period_begins_no_earlier_than_the_jobs_that_are_kept(cluster, settings):
    settings.KEEP_JOBS = timedelta(days=2)
    cluster.clock.shift(timedelta(days=9))
    assert services.ask(ACTOR, days=7).length_s == 2 * 86_400


def test_only_the_newest_are_kept(monkeypatch):
    monkeypatch.setattr(services, "KEPT", 2)
    made = [services.replay_now(ACTOR), services.replay_now(ACTOR), services.ask(ACTOR)]
    assert list(Replay.objects.all()) == made[:0:-1]


def test_a_second_worker_leaves_a_running_replay_alone():
    services.ask(ACTOR)
    with lease.holding("replay"):
        running.run()
    assert Replay.objects.get().tries == 0


def test_a_replay_whose_process_keeps_dying_fails_and_makes_way(monkeypatch):
    dies = [sys.executable, "-Sc", "print('{\"progress\": 0.25}'); print('{\"find', end=''); exit(1)"]
    monkeypatch.setattr(
        running, "_child", lambda _: subprocess.Popen(dies, stdout=subprocess.PIPE, text=True)
    )
    services.ask(ACTOR)
    for _ in range(running.MOST_TRIES):
        running.run()
        assert Replay.objects.values_list("state", "progress").get() == ("running", 0.25)
    running.run()
    assert Replay.objects.get().state == "failed"
    assert services.ask(ACTOR).state == "running"
