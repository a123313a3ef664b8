"""GPU activity on the job page, the map and the reports."""

import json
import re
from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.accounts.models import Team
from apps.activity import holders
from apps.activity.attribution import Reading
from apps.activity.chart import Point
from apps.activity.crediting import credit
from apps.console.lagging import lag
from apps.jobs.models import Job
from apps.reports import sampling
from tests.console.conftest import import_racks
from tests.console.test_reports import table

ROUND_S = 120


@pytest.fixture(autouse=True)
def reads_activity(settings):
    settings.PROMETHEUS_URL = "http://prometheus.invalid"  # Never asked: the tests credit their own rounds.


def measure(cluster, percent_of, rounds=1):
    """Let rounds pass in which `percent_of(holder)` is each rank's activity, or None if it is unread."""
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


def test_reports_give_idle_time_and_how_much_was_measured(cluster, three_jobs, admin):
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

    # A round is counted once, and its totals outlive the job.
    cluster.clock.shift(60)
    sampling.sample()
    three_jobs[1].cancel()
    Job.objects.filter(id=three_jobs[1].id).delete()
    assert table(admin, "totals")[0]["idle_gpu_hours"] == "16.0"
    assert "have since been pruned" in admin.read("/reports/")


def lines(visitor, job):
    chart = re.search(
        r'id="activity-chart".*?<script[^>]*>(.*?)</script>', visitor.get(f"/jobs/{job.id}/").text, re.S
    )
    return {line["name"]: line["y"] for line in json.loads(chart[1])["data"]}


def test_a_job_s_chart_has_gaps_and_names_the_rank_that_lags(cluster, admin):
    cluster.racks(18)
    job = cluster.submit(4)
    assert "GPU activity" not in admin.read(f"/jobs/{job.id}/")
    cluster.clock.shift(1)
    measure(cluster, lambda it: 90)
    measure(cluster, lambda it: None)
    assert "no recent reading" in admin.read(f"/jobs/{job.id}/")
    measure(cluster, lambda it: 10 if it.rank == 2 else 90, rounds=3)

    assert "Rank 2 lags the others: 10% active in the last 6 min" in admin.read(f"/jobs/{job.id}/")
    assert lines(admin, job) == {
        "Mean of its ranks": [90, None, 70, 70, 70],
        "Rank 2": [90, None, 10, 10, 10],
    }


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        pytest.param([[90, 20]] * 3, [1], id="one of two"),
        pytest.param([[40, 90, 90, 0, 90]] * 3, [3, 0], id="the least active comes first"),
        pytest.param([[90, 20], [90, 90], [90, 20]], None, id="a dip is not a lag"),
        pytest.param([[90, 20]] * 2, None, id="too early to say"),
        pytest.param([[90, None]] * 3, None, id="no reading is not a lag"),
        pytest.param([[15, 2]] * 3, None, id="all do little"),
        pytest.param([[100, 75]] * 3, None, id="a little behind"),
    ],
)
def test_which_ranks_lag(points, expected):
    found = lag([Point(120 * n, 120 * (n + 1), ranks) for n, ranks in enumerate(points)])
    assert (found and found.ranks) == expected


def test_jobs_that_cannot_be_told_apart_say_so(cluster, admin):
    cluster.racks(1)
    job, _ = cluster.submit(gpus=2), cluster.submit(gpus=2)
    cluster.clock.shift(ROUND_S + 1)
    now_s, on_a_cluster = int(timezone.now().timestamp()), [it._replace(mask=0) for it in holders.current()]
    readings = [Reading(on_a_cluster[0].node_id, gpu, percent) for gpu, percent in enumerate([0, 0, 90, 90])]
    credit(readings, on_a_cluster, now_s - ROUND_S, now_s)

    page = admin.read(f"/jobs/{job.id}/")
    assert "do not say whose GPU is whose" in page
    assert "Idle for" not in page


def drawn(visitor):
    """Count what the map draws at each level: marks, or in blocks the GPUs of the bars."""
    html = visitor.get("/", {"colour": "activity"}).text
    html = html[html.index('class="map ') : html.index('id="activity-legend"')]
    found = Counter()
    for level, gpus in re.findall(r'<i class="(?:mark )?(\w+)"(?: style="flex:(\d+)")?', html):
        found[level] += int(gpus or 1)
    return found


@pytest.mark.parametrize(("racks", "per_node"), [(1, 4), (13, 1), (61, 4)])
def test_every_tier_of_the_map_is_coloured_by_activity(cluster, admin, racks, per_node):
    import_racks(racks)
    percents = {cluster.submit(nodes).id: percent for nodes, percent in [(1, 90), (2, 10), (3, 0), (4, None)]}
    cluster.clock.shift(1)
    measure(cluster, lambda it: percents[it.job_id])

    nodes = {"busy": 1, "light": 2, "idle": 3, "unknown": 4, "free": 18 * racks - 10}
    assert drawn(admin) == {level: number * per_node for level, number in nodes.items()}


def test_the_map_never_draws_as_idle_what_it_does_not_know(cluster, admin):
    cluster.racks(2)
    first, _ = cluster.submit(1), cluster.submit(gpus=1)
    cluster.clock.shift(ROUND_S + 1)
    now_s, held = int(timezone.now().timestamp()), holders.current()
    whole, part = (it.node_id for it in sorted(held, key=lambda it: -it.gpus))
    readings = [Reading(whole, gpu, 0) for gpu in range(4)] + [Reading(part, 0, 0), Reading(part, 3, 80)]
    credit(readings, held, now_s - ROUND_S, now_s)
    assert drawn(admin) == {"idle": 4, "busy": 1, "free": 3}

    first.cancel()
    cluster.submit(1)
    assert drawn(admin) == {"unknown": 4, "busy": 1, "free": 3}
    cluster.clock.shift(301)
    assert drawn(admin) == {"unknown": 5, "free": 3}
    assert "There is no recent reading" in admin.read("/", colour="activity")


def test_the_map_offers_activity_only_while_there_is_some(cluster, admin, settings):
    cluster.racks(2)
    cluster.submit(1)
    assert "colour=activity" not in admin.get("/").text
    measure(cluster, lambda it: 50)
    assert "colour=activity" in admin.get("/").text
    cluster.clock.shift(301)
    assert "colour=activity" not in admin.get("/").text

    settings.PROMETHEUS_URL = ""
    with CaptureQueriesContext(connection) as queries:
        admin.get("/")
    assert not [it for it in queries if "activity_meter" in it["sql"]]
