"""GPU activity on the job page, the map and the reports."""

import pytest
from django.utils import timezone

from apps.accounts.models import Team
from apps.activity import holders
from apps.activity.attribution import Reading
from apps.activity.crediting import credit
from apps.jobs.models import Job
from apps.reports import sampling
from tests.console.test_reports import table

ROUND_S = 120


def measure(cluster, percent_of, rounds=1):
    """Let rounds pass in which `percent_of(holder)` is the activity of each rank's GPUs, or None if unread."""
    for _ in range(rounds):
        cluster.clock.shift(ROUND_S)
        now_s, held = int(timezone.now().timestamp()), holders.current()
        known = [it for it in held if percent_of(it) is not None]
        readings = [Reading(it.node_id, gpu, percent_of(it)) for it in known for gpu in range(4)]
        assert credit(readings, held, now_s - ROUND_S, now_s)
        sampling.sample()


@pytest.fixture
def three_jobs(cluster):
    """For half an hour, 16 GPUs work, 32 sleep and 16 have no reading."""
    cluster.racks(18)
    Team.objects.bulk_create(Team(name=name) for name in ("busy", "asleep", "unread"))
    busy, asleep = cluster.submit(4, team="busy"), cluster.submit(8, team="asleep", name="=nap")
    unread = cluster.submit(4, team="unread")
    cluster.clock.shift(1)
    sampling.sample()
    measure(cluster, lambda it: {busy.id: 90, asleep.id: 0}.get(it.job_id), rounds=15)
    return busy, asleep, unread


def test_reports_give_idle_time_and_how_much_was_measured(three_jobs, admin):
    page = admin.read("/reports/")
    assert "Allocated but idle 66.7% 16 GPU-hours, with 75% of jobs’ time measured" in page
    for row in ("asleep 16 16 100% 0", "busy 8 0 100% 0", "unread 8 – 0% 0"):
        assert row in page
    teams = {it["team"]: (it["measured_gpu_hours"], it["idle_gpu_hours"]) for it in table(admin, "teams")}
    assert teams == {"asleep": ("16.0", "16.0"), "busy": ("8.0", "0.0"), "unread": ("0.0", "")}
    [job] = table(admin, "idle-jobs")
    assert (job["name"], job["team"], job["idle_gpu_hours"]) == ("'=nap", "asleep", "16.0")
    [totals] = table(admin, "totals")
    assert list(totals)[-4:] == ["usable_ratio", "fragmentation", "measured_gpu_hours", "idle_gpu_hours"]

    report = admin.get("/api/v1/reports/").json()
    assert report["fleet"]["gpu_hours"]["working"] == 32
    assert (report["fleet"]["measured_gpu_hours"], report["fleet"]["idle_gpu_hours"]) == (24, 16)
    assert [it["usage"]["idle_gpu_hours"] for it in report["teams"]] == [16, 0, None]
    assert sum(it["usage"]["idle_gpu_hours"] for it in report["users"]) == 16
    assert [(it["job"], it["share"]) for it in report["idle_jobs"]] == [(three_jobs[1].id, 1)]


def test_a_round_is_counted_once_and_outlives_its_job(cluster, three_jobs, admin):
    cluster.clock.shift(60)
    sampling.sample()
    three_jobs[1].cancel()
    Job.objects.filter(id=three_jobs[1].id).delete()
    assert table(admin, "totals")[0]["idle_gpu_hours"] == "16.0"
    assert "have since been pruned" in admin.read("/reports/")
