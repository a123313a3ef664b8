"""What a replay finds in the record that the real loops keep."""

import time

import pytest

from apps.clusters.view import ClusterView, Ending
from apps.control.reconciler.observed_jobs import record
from apps.control.services.importing import import_fleet
from apps.engine.model import Outcome
from apps.engine.others import About, OtherJob
from apps.replays.services import replay_now
from apps.replays.verdict import Period, judge
from tests.cluster import ACTOR

HOUR_S, DAY_S = 3600, 86_400
COLUMNS = ("real", "block", "rackconsole")


def found(figure, **options):
    findings = replay_now(ACTOR, **options).findings
    return [findings[column][figure] for column in COLUMNS]


def seen(uid, *nodes, waited_s=0, restarts=0):
    about = About(uid, submitted_s=time.time() - waited_s, restarts=restarts)
    return OtherJob(
        uid, "ml", len(nodes), 4 * len(nodes), None, tuple((n, 4) for n in nodes), time.time(), about
    )


def survey(*jobs, ended=()):
    record(ClusterView((), jobs, endings=dict.fromkeys(ended, Ending(Outcome.SUCCEEDED, time.time()))))


def test_a_record_that_the_model_can_follow_has_the_same_waits_in_every_column(cluster):
    cluster.racks(2)
    first, second = cluster.submit(2, run="x"), cluster.submit(2, run="x")
    for job in first, second:
        cluster.wait(HOUR_S)
        job.exit(0)
    assert found("waited_gpu_hours") == [8, 8, 8]
    assert found("waits")[0] == [{"size": "2 to 7 nodes", "jobs": 2, "mean_s": 1800, "p95_s": 3600}]


def test_an_observed_job_that_waited_and_ran_split_does_neither_in_the_replay(cluster):
    cluster.racks(2, 2)
    cluster.clock.shift(HOUR_S)
    survey(seen("split", "a1", "b1", waited_s=HOUR_S))
    cluster.clock.shift(2 * HOUR_S)
    survey(ended=["split"])
    assert (found("split_gpu_hours"), found("waited_gpu_hours")) == ([16, 0, 0], [8, 0, 0])


def test_a_job_waits_for_its_own_gpu_type_though_another_is_idle(cluster):
    import_fleet(b"rack,node,gpu_type\nA,a1,GB200\nB,b1,GB300\nB,b2,GB300", ACTOR)
    first, second = (cluster.submit(1, gpu_type="GB200", run="x") for _ in range(2))
    cluster.submit(1, gpu_type="GB300")
    for job in first, second:
        cluster.wait(HOUR_S)
        job.exit(0)
    assert found("waited_gpu_hours") == [4, 4, 4]


def test_a_job_from_before_the_period_keeps_its_nodes_and_only_the_period_counts(cluster):
    cluster.racks(2)
    first, _ = cluster.submit(2, run="x"), cluster.submit(2, run="x")
    cluster.wait(3 * DAY_S)
    first.exit(0)
    cluster.wait(DAY_S - HOUR_S)
    assert found("waited_gpu_hours", days=1) == [8, 8, 8]


@pytest.mark.parametrize("target", ["a1", "A"])
def test_a_fault_of_a_node_or_a_rack_is_replayed_for_as_long_as_it_lasted(cluster, target):
    cluster.racks(2)
    cluster.submit(2, run="x")
    cluster.wait(HOUR_S)
    cluster.fail(target)
    cluster.wait(600)
    cluster.repair(target)
    cluster.wait(HOUR_S)
    assert (found("recoveries"), found("recovery_s")) == ([1, 1, 1], [600, 600, 600])


def test_an_observed_job_is_down_from_the_fault_until_its_cluster_restarts_it(cluster, monkeypatch):
    monkeypatch.setattr("apps.health.observed_hits.is_cluster", lambda: True)
    cluster.racks(2)
    survey(seen("hit", "a1"))
    cluster.clock.shift(HOUR_S)
    cluster.fail("a1")
    cluster.clock.shift(900)
    survey(seen("hit", "a2", waited_s=HOUR_S + 900, restarts=1))
    cluster.clock.shift(HOUR_S)
    assert found("recovery_s") == [900, 0, 0]


def test_jobs_that_cannot_be_replayed_are_counted_in_the_notes(cluster):
    cluster.racks(1)
    cluster.submit(1), cluster.submit(1), cluster.submit(1).cancel()
    survey(seen("far", "unknown"))
    cluster.clock.shift(HOUR_S)
    findings = replay_now(ACTOR).findings
    assert (findings["jobs"], findings["verdict"]) == (1, "too_short")
    assert [note[:23] for note in findings["notes"][:2]] == [
        "Left out 1 job that ran",
        "Left out 2 jobs that wa",
    ]


def test_a_fleet_with_no_history_at_all_is_too_short(cluster):
    cluster.racks(1)
    assert replay_now(ACTOR).findings["verdict"] == "too_short"
    cluster.submit(1)
    cluster.clock.shift(0.5)
    assert replay_now(ACTOR).findings["verdict"] == "too_short"


def test_the_history_begins_with_its_first_job_however_old_the_fleet_is(cluster, monkeypatch):
    monkeypatch.setattr("apps.replays.verdict.LEAST_JOBS", 1)
    cluster.racks(1)
    cluster.clock.shift(20 * DAY_S)
    cluster.submit(1)
    cluster.clock.shift(HOUR_S)
    assert replay_now(ACTOR).findings["verdict"] == "too_short"


def judged(real, block, ours, *, was_steered=False, days=7, jobs=500, split=0):
    columns = [{"waited_gpu_hours": it, "split_gpu_hours": 0, "moves": 9} for it in (real, block, ours)]
    columns[0]["split_gpu_hours"] = split
    return judge(Period(days * DAY_S, jobs, 10_000, was_steered), *columns)


@pytest.mark.parametrize(
    ("real", "block", "ours", "was_steered", "gain", "is_rough"),
    [
        pytest.param(1000, 1100, 600, False, 400, False, id="no more than really was lost"),
        pytest.param(9000, 1000, 600, False, 400, True, id="the model's error is not our gain"),
        pytest.param(9000, 600, 600, False, 0, True, id="only the model's error"),
        pytest.param(500, 1000, 600, False, 0, True, id="the cluster did better than we would"),
        pytest.param(1000, 1000, 970, False, 0, False, id="may be chance"),
        pytest.param(4, 8, 1, False, 0, False, id="hardly anybody waited"),
        pytest.param(700, 1000, 600, True, 300, False, id="steered already"),
    ],
)
def test_a_gain_is_what_both_the_control_and_the_record_bear_out(
    real, block, ours, was_steered, gain, is_rough
):
    judgement = judged(real, block, ours, was_steered=was_steered)
    assert (judgement.gained_gpu_hours, judgement.is_rough) == (gain, is_rough)
    assert ("could not be checked" in judgement.control) == was_steered
    assert judgement.verdict == ("gained" if gain else "nothing")
    assert ("saved no waiting" in judgement.sentence, "far from" in judgement.sentence) == (
        not gain,
        is_rough,
    )


@pytest.mark.parametrize("short", [{"days": 2}, {"jobs": 49}])
def test_a_short_history_claims_nothing(short):
    assert judged(1000, 1000, 100, **short)[::2][:2] == ("too_short", 0)


def test_the_sentence_owns_up_to_a_loss_and_shares_the_credit_for_split_jobs():
    sentence = judged(1000, 1000, 1500, split=2345).sentence
    assert "may have added up to 500 GPU-hours" in sentence
    assert "2,300 GPU-hours ran split across racks, which steering or Slurm's block rule" in sentence
