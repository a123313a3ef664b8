import pytest

from apps.accounts.models import Team
from apps.console.charts.trend import trend_chart
from apps.insight.timeline import timeline
from apps.reports import sampling
from apps.reports.models import CLASSES, COLUMNS, FleetSample, RackSample, TeamSample, WaitSample
from apps.reports.tiers import DAY_S, FINE, HOURLY, TIERS, TOTAL


def gpu_minutes(model, tier=TOTAL, **which):
    rows = model.objects.filter(length_s=tier.length_s, **which)
    sums = {column: sum(getattr(row, column) for row in rows) / 60 for column in COLUMNS}
    return {column: amount for column, amount in sums.items() if amount}


def test_every_tier_adds_up_to_the_installed_gpus(cluster, watch):
    Team.objects.create(name="vision")
    cluster.submit(8, on="A", team="vision")
    cluster.submit(gpus=1, on="A")
    cluster.fail("b18")
    watch(11)

    each_minute = {"working": 33, "spare": 12, "stranded": 31, "placeable": 64, "failed": 4}
    assert sum(each_minute.values()) == 144
    for tier in TIERS:
        expected = {name: 11 * gpus for name, gpus in each_minute.items()}
        assert gpu_minutes(FleetSample, tier, slice_nodes=16) == gpu_minutes(RackSample, tier) == expected
        assert gpu_minutes(TeamSample, tier, team="vision") == {"working": 11 * 32}
        assert gpu_minutes(TeamSample, tier, team="") == {"working": 11}


def test_time_that_nobody_sampled_is_unknown_and_a_gap_in_the_trend(cluster, watch):
    assert trend_chart() is None
    watch(10)
    cluster.clock.shift(1200)
    sampling.sample()
    watch(1)

    assert gpu_minutes(FleetSample)["unknown"] == 20 * 144
    for rack_id in (None, cluster.equipment("A").id):
        usable, fragmentation = trend_chart(rack_id)["data"]
        assert usable["y"] == [0.8889, None, None, 0.8889]
        assert fragmentation["y"] == [0, None, None, 0]


def test_a_repeat_a_rival_and_a_clock_set_back_add_nothing(cluster, watch, monkeypatch):
    watch(1)
    sampling.sample()
    cluster.clock.shift(-30)
    sampling.sample()
    cluster.clock.shift(90)
    load = sampling.load

    def load_while_a_rival_samples():
        monkeypatch.setattr(sampling, "load", load)
        sampling.sample()
        return load()

    monkeypatch.setattr(sampling, "load", load_while_a_rival_samples)
    sampling.sample()

    assert sum(gpu_minutes(FleetSample).values()) == 2 * 144


def test_lost_work_and_the_restart_are_counted_once_at_the_times_they_were_spent(cluster, watch):
    job = cluster.submit(16, on="A")
    watch(7)
    job.saved()
    watch(5)
    cluster.fail(job.on[0])
    watch(7)

    for model in (FleetSample, RackSample, TeamSample):
        totals = gpu_minutes(model)
        assert (totals["working"], totals["lost"], totals["restart"]) == (19 * 64, 5 * 64, 5 * 64)
    assert [row.lost / 60 / 64 for row in FleetSample.objects.filter(length_s=600).order_by("start_s")] == [
        3,
        2,
    ]
    assert sum(row.jobs for row in WaitSample.objects.filter(length_s=TOTAL.length_s)) == 1


@pytest.mark.parametrize(("saves", "restart_minutes"), [(False, 0), (True, 2)])
def test_a_short_success_is_counted_as_its_timeline_shows_it(cluster, watch, saves, restart_minutes):
    job = cluster.submit(16, on="A", run="train")
    cluster.fail(job.on[0])
    watch(2)
    if saves:
        job.saved()
    watch(2)
    job.exit(0)
    watch(3)

    assert gpu_minutes(FleetSample).get("restart", 0) == restart_minutes * 64
    assert timeline(job.row).totals_s.get("restarting", 0) == restart_minutes * 60


@pytest.mark.parametrize("days", [8, 400])
def test_old_history_is_thinned_and_totals_are_kept(cluster, watch, days):
    cluster.submit(4)
    watch(2)
    cluster.clock.shift(days * DAY_S)
    sampling.sample()

    for tier in TIERS[:-1]:
        assert FleetSample.objects.filter(length_s=tier.length_s).count() <= tier.kept_s / tier.length_s + 1
    assert gpu_minutes(TeamSample, FINE) == gpu_minutes(TeamSample, HOURLY) == {}
    assert gpu_minutes(TeamSample) == {"working": 2 * 16}
    assert WaitSample.objects.get(length_s=TOTAL.length_s).jobs == 1
    assert sum(gpu_minutes(FleetSample).get(name, 0) for name in CLASSES) == (days * 1440 + 2) * 144


def test_the_trend_takes_one_query(watch, django_assert_num_queries):
    watch(1)
    with django_assert_num_queries(1):
        trend_chart()
