"""Checkpoints and heartbeats, sent as a rank sends them: with what it finds in its environment."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from apps.accounts.models import User
from apps.backends.environment import rank_environment
from apps.control.decider import deciding
from apps.control.decider.commit import commit
from apps.control.decider.loading import load
from apps.control.reconciler import sync
from apps.engine import cycle
from apps.fleet.models import Node
from apps.jobs.models import Job
from apps.loops.models import OUTAGE
from apps.loops.wakeups import LoopName
from tests.api.conftest import Api


@pytest.fixture
def job(api, cluster):
    return cluster.submit(2, run="train")


def spec_of(job):
    return [spec for spec in job.cluster.backend.attempts if spec.job_id == job.id][-1]


def environment(job):
    return rank_environment(spec_of(job), 0, ["127.0.0.1"] * job.nodes, 29500)


def token_of(job):
    return environment(job)["RACKCONSOLE_JOB_TOKEN"]


def call(route, token, method="POST"):
    headers = {"Authorization": f"Bearer {token}"}
    return Client(enforce_csrf_checks=True).generic(method, f"/api/v1/{route}", headers=headers).status_code


def report(job, what):
    assert call(f"jobs/{job.id}/{what}/", token_of(job)) == 204


def stay_up(cluster, minutes):
    """Time passes with the console running. One long jump of the clock would be an outage."""
    step_s = 20
    assert step_s < OUTAGE.total_seconds()
    for _ in range(minutes * 60 // step_s):
        cluster.clock.shift(step_s)
        sync.run()


def live(cluster, minutes):
    stay_up(cluster, minutes)
    cluster.settle()


def test_reports_show_in_the_api_and_on_the_page_but_the_token_does_not(api, cluster, job, client, settings):
    client.force_login(User.objects.get(username="boss"))
    assert "last heartbeat" not in client.get(f"/jobs/{job.id}/").text
    report(job, "checkpoint")
    cluster.wait(60)
    report(job, "heartbeat")

    answer, page = api.get(f"jobs/{job.id}/"), client.get(f"/jobs/{job.id}/").text
    (attempt,) = answer.data["attempts"]
    assert attempt["checkpoint_at"] == "2030-01-01T00:00:00Z"
    assert attempt["heartbeat_at"] == "2030-01-01T00:01:00Z"
    assert "last checkpoint <time" in page
    assert "last heartbeat <time" in page
    assert environment(job)["RACKCONSOLE_URL"] == settings.CONSOLE_URL
    assert token_of(job) not in answer.text + page + repr(spec_of(job))


def test_a_job_s_token_opens_no_other_job_or_route(cluster, job):
    other, token = cluster.submit(2), token_of(job)
    assert {call(f"jobs/{other.id}/{what}/", token) for what in ("checkpoint", "heartbeat")} == {403}
    assert {call(route, token) for route in ("jobs/", f"jobs/{job.id}/cancel/", "nodes/a1/fail/")} == {401}
    assert {call(route, token, "GET") for route in ("fleet/", f"jobs/{job.id}/logs/")} == {401}
    assert list(other.attempts.values_list("checkpoint_at", "heartbeat_at")) == [(None, None)]


def test_nothing_but_the_job_s_token_reports_for_it(cluster, job, client):
    route = f"jobs/{job.id}/heartbeat/"
    assert {call(route, wrong) for wrong in ("", "ü:ü", token_of(job)[:-1], f"x{token_of(job)}")} == {401}
    assert Api("root", "admin").post(route).status_code == 401
    client.force_login(User.objects.get(username="root"))
    assert client.post(f"/api/v1/{route}").status_code == 401


def test_a_token_lasts_through_the_grace_and_ends_with_its_attempt(cluster, job):
    first = token_of(job)
    job.linger()
    cluster.fail(job.on[0])
    assert job.state == "stopping"
    report(job, "checkpoint")

    job.exit(0)
    assert (job.attempt, call(f"jobs/{job.id}/heartbeat/", first)) == (2, 401)
    report(job, "heartbeat")


def test_a_token_is_no_good_for_a_later_job_with_the_same_id(job):
    Job.objects.update(submitted_at=timezone.now() + timedelta(days=1))
    assert call(f"jobs/{job.id}/heartbeat/", token_of(job)) == 401


@pytest.mark.parametrize("fresh_rack", "AB")
@pytest.mark.parametrize("other_reports", [True, False], ids=["55 minutes ago", "never"])
def test_the_job_that_saved_2_minutes_ago_is_the_one_that_moves(cluster, fresh_rack, other_reports):
    cluster.racks(18, 18)
    jobs = {rack: cluster.submit(8, on=rack, movable=True, run="train") for rack in "AB"}
    fresh = jobs.pop(fresh_rack)
    (other,) = jobs.values()
    if other_reports:
        report(other, "checkpoint")
    cluster.wait(53 * 60)
    report(fresh, "checkpoint")
    cluster.wait(2 * 60)

    assert cluster.submit(16).state == "running"
    assert (fresh.attempt, other.attempt) == (2, 1)


def test_a_silent_job_is_restarted_in_place_twice_and_then_fails(api, cluster):
    job = cluster.submit(2, run="train", retries=1)
    nodes = job.on
    for attempt in (1, 2, 3):
        assert (job.state, job.attempt, job.on) == ("running", attempt, nodes)
        report(job, "heartbeat")
        live(cluster, 14)
        assert (job.state, job.attempt) == ("running", attempt)
        live(cluster, 1)

    shown = api.get(f"jobs/{job.id}/").data
    assert (shown["state"], shown["reason"]) == ("failed", "it stalled: no heartbeat for 15 minutes")
    assert [attempt["cause"] for attempt in shown["attempts"]] == ["stall"] * 3
    assert shown["retries_used"] == 0
    assert set(Node.objects.values_list("health", flat=True)) == {"healthy"}


def test_a_checkpoint_is_progress_but_does_not_ask_to_be_watched(cluster, job):
    unwatched = cluster.submit(2, run="train")
    report(unwatched, "checkpoint")
    report(job, "heartbeat")
    live(cluster, 10)
    report(job, "checkpoint")
    live(cluster, 10)
    assert (job.attempt, unwatched.attempt) == (1, 1)
    live(cluster, 5)
    assert (job.attempt, unwatched.attempt) == (2, 1)


@pytest.mark.parametrize(
    "first_back", [sync.run, lambda: deciding.run(LoopName.RECOVER)], ids=["sync", "recover"]
)
def test_after_an_outage_silence_counts_from_the_console_s_return(cluster, job, first_back):
    report(job, "heartbeat")
    cluster.clock.shift(3600)
    first_back()
    cluster.settle()
    live(cluster, 14)
    assert (job.state, job.attempt) == ("running", 1)
    live(cluster, 1)
    assert job.attempt == 2


def test_a_heartbeat_that_lands_while_a_stall_is_being_decided_saves_the_job(cluster, job, monkeypatch):
    report(job, "heartbeat")
    stay_up(cluster, 15)

    def decide_then_hear(state):
        cycle.recover(state)
        if state.actions:
            report(job, "heartbeat")

    monkeypatch.setitem(deciding.STEPS, LoopName.RECOVER, decide_then_hear)
    cluster.settle()
    assert (job.state, job.attempt, job.stalls) == ("running", 1, 0)


def test_a_heartbeat_just_after_a_stall_leaves_one_clean_restart(api, cluster, job):
    report(job, "heartbeat")
    job.linger()
    live(cluster, 15)
    report(job, "heartbeat")
    cluster.settle()
    shown = api.get(f"jobs/{job.id}/").data
    assert (shown["state"], shown["reason"]) == ("stopping", "it stalled: no heartbeat for 15 minutes")

    job.exit(143)
    assert (job.state, job.attempt, job.stalls) == ("running", 2, 1)


def test_punctual_reports_do_not_outdate_a_decision_about_the_job(api, cluster, job):
    report(job, "heartbeat")
    api.post(f"nodes/{job.on[0]}/fail/")
    with deciding.as_decider() as holder:
        snapshot = load()
        cycle.recover(snapshot.state)
        report(job, "heartbeat")
        commit(snapshot, holder, "test")
    assert job.state == "stopping"
