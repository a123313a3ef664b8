from datetime import timedelta
from random import Random

import pytest
from django.db.models import F
from django.utils import timezone

from apps.activity import selectors as activity
from apps.activity.models import JobActivity
from apps.console.lagging import lag
from apps.control.models import Plan
from apps.control.services import plans
from apps.demo import faults, live, workload
from apps.demo.opening import prepare
from apps.fleet.models import Rack
from apps.fleet.selectors import hardware_by_type, unavailability
from apps.health.models import Downtime, ObservedHit
from apps.insight.cluster import other_jobs
from apps.jobs.models import Attempt, Job
from apps.replays.models import Replay
from apps.reports.periods import period_named
from apps.reports.selectors import report
from tests.cluster import ACTOR


def gpu_hours(attempts):
    spans = (each.job.gpus * ((each.ended_at or timezone.now()) - each.started_at) for each in attempts)
    return sum(spans, timedelta()) / timedelta(hours=1)


def check_the_waste_that_it_shows():
    rows = {row.job_id: row for row in JobActivity.objects.select_related("job")}
    [hung] = [row.job for row in rows.values() if activity.summary(row.job).status == "idle"]
    assert activity.summary(hung).idle_since < timezone.now() - timedelta(hours=1)
    assert [found.ranks for job_id in rows if (found := lag(activity.history(job_id)))] == [[2]]
    assert report(period_named("all")).fleet.idle == pytest.approx(
        sum(row.idle_gpu_s for row in rows.values()) / 3600
    )
    replay = Replay.objects.get(state="done")
    assert replay.length_s == pytest.approx(7 * 24 * 3600, abs=60)
    return hung


@pytest.mark.parametrize(("racks", "jobs_come"), [(2, False), pytest.param(12, True, marks=pytest.mark.slow)])
def test_the_demos_week_agrees_with_itself_and_ends_with_a_plan_worth_applying(cluster, racks, jobs_come):
    prepare(racks)

    week, attempts = report(period_named("all")), Attempt.objects.select_related("job")
    assert Rack.objects.values("spine").distinct().order_by().count() == 2
    assert list(hardware_by_type()) == (["GB200", "GB300"] if racks > 2 else ["GB200"])
    assert week.fleet.installed == racks * 72 * 7 * 24
    assert week.fleet.in_use == pytest.approx(gpu_hours(attempts), rel=0.02)
    assert week.fleet.failed_share == pytest.approx(unavailability().share, rel=0.05)
    assert week.waits[-1].jobs == attempts.filter(number=1).count()
    assert {job.owner_name for job in Job.objects.all()} == set(workload.USERS)
    assert any(each.down_s for each in Downtime.objects.all())
    assert Plan.objects.filter(state="done", real_slices__gt=0).exists()

    check_the_waste_that_it_shows()

    plan, waiting = Plan.objects.get(state="proposed"), Job.objects.get(state="queued")
    random, jobs_at_first = Random(1), Job.objects.count()
    for _ in range(3 * racks):
        cluster.wait(10)
        live.tick(random)
    cluster.settle()
    # New jobs keep out of the plan's racks, and a fleet of two has no others.
    assert (Job.objects.count() > jobs_at_first) == jobs_come
    plans.suggest()
    plans.apply(plan, ACTOR)
    cluster.settle()
    waiting.refresh_from_db()
    assert waiting.state == "running"

    broken = faults.break_a_node(ACTOR).node
    cluster.wait(200)
    live.tick(random)
    assert broken.incidents.latest("id").ended_by == "demo"


@pytest.mark.slow
def test_the_waiting_job_needs_the_plan_however_many_small_jobs_end(cluster, monkeypatch):
    prepare(12)
    waiting, random = Job.objects.get(state="queued"), Random(1)
    monkeypatch.setattr(live, "ENDINGS_PER_TICK", 1)
    for _ in range(150):
        live.tick(random)
        cluster.wait(6)

    assert Job.objects.filter(ends_because__endswith="its results are in").count() > 10
    waiting.refresh_from_db()
    assert waiting.state == "queued"


@pytest.fixture
def observing(cluster, settings, monkeypatch):
    settings.BACKEND, settings.MANAGES = "kubernetes", False
    monkeypatch.setattr("apps.jobs.backend.stand_in", None)  # So that it is put back.
    return cluster


@pytest.mark.slow
def test_the_observed_week_agrees_with_itself_and_goes_on(observing):
    prepare(12)

    week, attempts = report(period_named("all")), Attempt.objects.select_related("job")
    assert week.fleet.installed == 12 * 72 * 7 * 24
    assert week.fleet.in_use == pytest.approx(gpu_hours(attempts), rel=0.02)
    assert week.fleet.failed_share == pytest.approx(unavailability().share, rel=0.05)
    assert week.waits[-1].jobs == attempts.filter(number=1).count()
    assert set(Job.objects.values_list("origin", flat=True)) == {"observed"}
    assert {job.owner_name for job in Job.objects.all()} == set(workload.USERS)
    assert not Job.objects.filter(state="ended").exists()
    assert ObservedHit.objects.filter(attempt__ended_at=F("incident__opened_at")).exists()
    assert any(job.is_split for job in other_jobs())
    assert any(job.is_blocked_by_racks for job in other_jobs())
    assert Plan.objects.get().is_advice

    hung = check_the_waste_that_it_shows()
    idle_gpu_s = hung.activity.idle_gpu_s
    observing.wait(60)
    live.tick(Random(1))
    assert JobActivity.objects.get(job=hung).idle_gpu_s >= idle_gpu_s + 60 * hung.gpus

    hit, jobs_at_first = faults.break_a_node(ACTOR), Job.objects.count()
    observing.wait(30)
    assert hit.job.attempts.get(number=hit.job.attempt).ended_at
    assert Job.objects.count() > jobs_at_first
    observing.wait(200)
    faults.repair_what_is_due()
    hit.node.refresh_from_db()
    assert (hit.node.health, hit.node.blocked_by) == ("healthy", "")
