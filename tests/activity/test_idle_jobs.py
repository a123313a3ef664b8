"""From readings to what an operator, a webhook and the planner make of them."""

import time
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts.services import issue_token
from apps.activity import crediting, holders, selectors
from apps.activity.attribution import Reading
from apps.activity.models import JobActivity, Round
from apps.backends.slurm.record import AttemptRecord, Claim, Plan
from apps.clusters.view import ClusterView
from apps.control.decider.loading import load
from apps.control.reconciler.observed_jobs import record
from apps.control.services import plans
from apps.engine.eviction import move_cost_gpu_s, stop_cost_gpu_s
from apps.engine.others import About, OtherJob
from apps.insight.attention import needs_attention
from apps.jobs.models import Job, Launch, LaunchState
from apps.retention.rows import prune_history
from apps.webhooks import outbox
from apps.webhooks.models import Delivery, Webhook
from tests.cluster import ACTOR


def attention():
    return [(it.title, it.cause) for it in needs_attention(load().state, 0) if "idle" in it.title]


def summary(job):
    return selectors.summary(Job.objects.get(id=job.id))


def test_an_idle_job_needs_attention_and_runs_on(cluster, rounds, client):
    job = cluster.submit(2, name="nap")
    rounds(a1=90, a2=90)
    began = timezone.now()
    rounds(2, a1=0, a2=0.5)
    assert attention() == []
    rounds(a1=0, a2=0)
    assert attention() == [
        ("nap is idle", "8 GPUs held by an unknown owner did no work for 6 minutes: 0.8 GPU-hours lost")
    ]
    cluster.settle()
    answer = client.get(
        f"/api/v1/jobs/{job.id}/", headers={"Authorization": f"Bearer {issue_token('v', 'viewer')}"}
    )
    assert answer.json()["state"] == "running"
    assert answer.json()["activity"] == {
        "status": "idle",
        "percent": 0,
        "idle_since": f"{began:%Y-%m-%dT%H:%M:%SZ}",
        "measured_gpu_hours": pytest.approx(8 * 480 / 3600),
        "idle_gpu_hours": pytest.approx(0.8),
    }


def test_an_observed_job_is_credited_and_named_by_its_owner(rounds):
    about = About("u1", "Job", "ml/train", "train", "ml", "ada")
    record(ClusterView((), (OtherJob("ml/train", "ml", 1, 4, None, (("a3", 4),), time.time(), about),)))
    rounds(3, a1=90, a3=0)
    assert attention() == [
        ("train is idle", "4 GPUs held by ada did no work for 6 minutes: 0.4 GPU-hours lost")
    ]


@pytest.mark.parametrize(
    ("percents", "status"),
    [
        ({}, "unknown"),
        ({"a1": 0}, "unknown"),
        ({"a1": 0, "a2": [0, 0, 0]}, "unknown"),
        ({"a1": 0, "a2": [0, 0, 0, 1]}, "active"),
    ],
)
def test_a_job_is_idle_only_if_every_gpu_was_seen_to_be(cluster, rounds, percents, status):
    job = cluster.submit(2)
    rounds(4, **percents)
    assert (summary(job).status, attention()) == (status, [])


def test_a_job_is_not_credited_with_the_time_before_it_started(cluster, rounds):
    cluster.clock.shift(60)
    job = cluster.submit(1)
    cluster.clock.shift(-60)
    rounds(a1=0)
    assert (summary(job).status, summary(job).idle_gpu_hours) == ("unknown", 0)


def test_old_readings_say_nothing_of_now(cluster, rounds):
    job = cluster.submit(1)
    rounds(3, a1=0)
    cluster.clock.shift(301)
    assert (summary(job).status, attention(), selectors.latest_by_node()) == ("unknown", [], {})
    assert load().state.jobs[job.id].idle_since_s is None
    rounds(a1=0)
    assert summary(job).idle_since == timezone.now() - timedelta(seconds=120)


def test_a_spell_raises_one_event_even_across_an_outage(cluster, rounds):
    cluster.submit(1)
    webhook = Webhook.objects.create(name="chat", url="http://127.0.0.1/")
    rounds(5, a1=0)
    rounds(4)
    rounds(4, a1=0)
    assert (outbox.collect(webhook), Delivery.objects.get().body["event"]) == (1, "job.idle")
    rounds(a1=50)
    rounds(3, a1=0)
    assert outbox.collect(webhook) == 1


def test_the_policy_can_turn_it_off(cluster, rounds):
    job = cluster.submit(1)
    rounds(3, a1=0)
    cluster.policy(idle_after_s=0)
    rounds(a1=0)
    assert (attention(), load().state.jobs[job.id].idle_since_s) == ([], None)


@pytest.mark.parametrize(("saves", "unsaved_s"), [(False, 240), (True, 1)])
def test_moving_an_idle_job_costs_only_the_work_that_it_had_not_saved(cluster, rounds, saves, unsaved_s):
    job = cluster.submit(1, movable=True)

    def costs():
        state = load().state
        return [cost(state, state.jobs[job.id]) for cost in (move_cost_gpu_s, stop_cost_gpu_s)]

    rounds(2, a1=90)
    if saves:
        job.saved()
    rounds(3, a1=0)
    assert costs() == [4 * unsaved_s, 4 * (300 + (360 if saves else 600))]
    rounds(a1=90)
    assert costs()[0] == costs()[1]


@pytest.mark.parametrize("idle", ["a1", "b1"])
def test_the_planner_moves_the_idle_job_and_leaves_the_busy_one(cluster, rounds, idle):
    cluster.racks(4, 4)
    jobs = {f"{rack.lower()}1": cluster.submit(1, on=rack, movable=True) for rack in "AB"}
    rounds(3, **dict.fromkeys(jobs, 90) | {idle: 0})
    assert [move.job_id for move in plans.propose(ACTOR, 4).moves.all()] == [jobs[idle].id]


def test_a_repeated_round_counts_once(cluster, rounds):
    job = cluster.submit(1)
    rounds(a1=0)
    assert crediting.credit([], [], int(time.time()) - 120, int(time.time())) is None
    assert [it.jobs for it in selectors.credited_after(0)] == [[(job.id, 480, 480)]]


def test_old_activity_is_pruned(cluster, rounds):
    ended, running = cluster.submit(1), cluster.submit(1)
    rounds(a1=0, a2=0)
    ended.cancel()
    cluster.clock.shift(Round.KEPT_S)
    rounds(a2=0)
    prune_history(timezone.now())
    assert (JobActivity.objects.get().job_id, Round.objects.count()) == (running.id, 1)


def test_a_job_is_not_idle_while_a_rank_waits_to_start(cluster, rounds):
    job = cluster.submit(2)
    Launch.objects.filter(rank=1).update(state=LaunchState.PENDING)
    rounds(4, a1=0, a2=0)
    Launch.objects.update(state=LaunchState.RUNNING)
    rounds(a1=0, a2=0)
    assert attention() == []
    assert summary(job).idle_gpu_hours == pytest.approx((4 * 4 + 8) * 120 / 3600)


def test_jobs_that_we_launch_on_one_slurm_node_are_told_apart(cluster, rounds, settings, tmp_path):
    jobs = {slurm_id: cluster.submit(gpus=2) for slurm_id in (41, 42)}
    [node_id] = set(Launch.objects.values_list("node", flat=True))
    settings.BACKEND, settings.SLURM_DIR = "slurm", tmp_path
    for slurm_id, job in jobs.items():
        attempt = AttemptRecord(tmp_path, job.id, 1)
        attempt.open(Plan("stamp", []))
        attempt.write_claim(Claim(slurm_id))
    gpus = [(70, "42"), (70, "42"), (0, "41"), (0, "41")]
    readings = [Reading(node_id, gpu, percent, frozenset([user])) for gpu, (percent, user) in enumerate(gpus)]
    cluster.clock.shift(121)
    crediting.credit(readings, holders.current(), int(time.time()) - 120, int(time.time()))
    assert [summary(job).status for job in jobs.values()] == ["idle", "active"]


def test_a_task_of_a_slurm_array_is_known_by_its_plain_id(rounds):
    about = About("slurm/main/44/1000", "Slurm", "41_3")
    record(ClusterView((), (OtherJob("41_3", "ml", 1, 2, None, (("a1", 2),), time.time(), about),)))
    [holder] = holders.current()
    assert (holder.may_be("44"), holder.may_be("41")) == (True, False)
