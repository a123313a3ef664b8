import csv
import io
import re
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from apps.accounts.models import Team
from apps.fleet.models import Rack
from apps.health.models import Incident
from apps.reports import export, sampling
from apps.reports.periods import PERIODS
from apps.reports.usage import Usage
from tests.console.conftest import Visitor, import_racks, serious_findings, words


def sample(cluster, minutes):
    sampling.sample()
    for _ in range(minutes // 3):
        cluster.clock.shift(180)
        sampling.sample()


def table(visitor, name, **query):
    return list(csv.DictReader(io.StringIO(visitor.get(f"/reports/{name}.csv", query).text)))


@pytest.fixture
def half_hour(cluster):
    """One rack runs a 16 for half an hour. Another 16 waits for the first half of that."""
    cluster.racks(18)
    Team.objects.bulk_create([Team(name="vision"), Team(name="speech")])
    sampling.sample()
    first = cluster.submit(16, team="vision")
    cluster.submit(16, team="speech")
    sample(cluster, 15)
    first.cancel()
    sample(cluster, 15)


def test_every_period_gives_the_same_figures_for_a_short_history(half_hour):
    viewer = Visitor("viewer")
    for period in PERIODS:
        page = viewer.read("/reports/", period=period.name)
        assert "Jobs had 32 of 36 GPU-hours" in page
        assert "at a slice of 16 nodes" in page
        assert "vision 16 0 0 0 50.0%" in page
        assert "16 to 31 nodes 2 0 s 14 min 14 min" in page  # To within 5% of 15 minutes.
        for name in ("fleet", "racks", "racks-over-time"):
            [row] = table(viewer, name, period=period.name)
            assert [float(row[f"{it}_gpu_hours"]) for it in ("installed", "working", "spare")] == [36, 32, 4]


def test_the_classes_on_the_page_add_up_to_what_is_installed(half_hour, admin):
    page = admin.read("/reports/")
    assert "Working 32 88.9%" in page
    assert "Spare 4 11.1%" in page
    assert "Installed 36 100%" in page


@pytest.mark.parametrize("each_s", [1, 1440, 1800, 2160, 5400])
def test_rounded_classes_still_add_up(each_s):
    usage = Usage([each_s] * 7 + [0] * 6)
    assert sum(usage.whole_hours.values()) == int(7 * each_s / 3600 + 0.5)
    assert all(abs(usage.whole_hours[name] - hours) < 1 for name, hours in usage.hours.items())


def test_a_download_has_the_figures_of_the_page_however_late_it_comes(cluster, half_hour, admin):
    then = {admin.get(f"/reports/{name}.csv").text for name in export.TABLES if name != "idle-jobs"}
    links = re.findall(r'href="(data:text/csv[^"]*)"', admin.get("/reports/").text)
    sample(cluster, 6)
    assert {urlopen(link).read().decode() for link in links} == then
    assert admin.get("/reports/totals.csv").text not in then


def test_any_range_of_dates_counts_its_days_and_no_others(cluster):
    cluster.racks(18)
    sampling.sample()  # On Tuesday, 1 January 2030.
    cluster.clock.shift(44 * 86400 + 3600)
    sampling.sample()
    admin = Visitor("admin")

    def days(**query):
        [row] = table(admin, "totals", **query)
        assert float(row["installed_gpu_hours"]) == sum(
            float(step["installed_gpu_hours"]) for step in table(admin, "fleet", **query)
        )
        return row["since"][5:10], float(row["installed_gpu_hours"]) / 72 / 24

    assert days(period="last-month") == ("01-01", 31)
    assert days(period="last-week") == ("02-04", 7)
    assert days(first_day="2030-01-10", last_day="2030-01-12") == ("01-10", 3)
    assert days(first_day="2030-02-12", last_day="2030-02-12") == ("02-12", 1)
    assert days(first_day="2030-02-14") == ("02-14", 1 / 24)
    assert days(first_day="0001-01-01", last_day="2030-01-02") == ("01-01", 2)
    assert days(first_day="2029-06-01", last_day="9999-12-31") == ("01-01", 44 + 1 / 24)


@pytest.mark.parametrize(
    ("first", "last", "said"),
    [
        ("2029-12-01", "2029-12-31", "it runs from 2030-01-01 to 2030-01-01"),
        ("2020-01-01", "2020-01-02", "no history for those days"),
        ("2030-01-02", "", "no history for those days"),
        ("2030-01-02", "2030-01-01", "The last day is before the first day."),
        ("yesterday", "", "must be a date"),
    ],
)
def test_dates_that_cannot_be_shown_get_a_reason_and_stay_in_the_form(cluster, admin, first, last, said):
    cluster.racks(1)
    sample(cluster, 3)
    response = admin.get("/reports/", {"first_day": first, "last_day": last})
    assert said in words(response)
    assert f'name="first_day" value="{first}"' in response.text


def test_a_step_that_is_partly_over_stands_as_tall_as_a_whole_one(cluster, admin):
    cluster.racks(18)
    cluster.clock.shift(27 * 60)
    sample(cluster, 36)
    bars = admin.get("/reports/", {"period": "day"}).context["classes_chart"]["data"]
    assert {bar["name"]: list(bar["y"]) for bar in bars} == {"Placeable": [64] * 3, "Spare": [8] * 3}


def test_a_screen_reader_is_told_the_unit_that_the_chart_of_classes_has(half_hour, admin):
    assert 'aria-label="Average GPUs over time' in admin.get("/reports/").text


def test_a_silent_sampler_is_announced_and_its_time_is_never_shown_as_healthy(cluster, half_hour, admin):
    cluster.clock.shift(7200)
    assert "Nothing has been sampled for 2 h" in admin.read("/reports/")

    sampling.sample()
    response = admin.get("/reports/", {"period": "day"})
    assert "Fragmentation Unknown" in words(response)
    assert "144 GPU-hours unknown" in words(response)
    cells = {trace["name"]: len(trace["x"]) for trace in response.context["heat_map"]["data"]}
    assert cells == {"Under 5%": 1, "Unknown": 4}


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1"])
def test_a_name_that_a_spreadsheet_would_run_stays_text(name):
    assert export.as_csv(iter([[name, "a;=1", -1.5]])) == f'"\'{name}","a;=1",-1.5\r\n'


def test_names_stay_text_in_the_page_its_charts_and_its_files(cluster, admin):
    cluster.racks(1)
    Rack.objects.update(name="=<i>")
    Team.objects.create(name="=<i>")
    cluster.submit(1, team="=<i>")
    sample(cluster, 3)

    response = admin.get("/reports/")
    assert "=<i>" not in response.text + str(response.context["heat_map"])
    assert table(admin, "racks")[0]["rack"] == table(admin, "teams")[0]["team"] == "'=<i>"


def test_each_empty_state_and_bad_address_has_its_own_words(cluster, admin):
    assert "once there are racks" in admin.read("/reports/")
    cluster.racks(18)
    assert "sampled once a minute" in admin.read("/reports/")
    assert admin.get("/reports/fleet.csv").status_code == 409
    sample(cluster, 3)
    assert "No job ran in this period" in admin.read("/reports/")
    assert "must be one of day, week" in words(admin.get("/reports/", {"period": "aeon"}))
    assert admin.get("/reports/nothing.csv").status_code == 404


@pytest.mark.parametrize("racks", [1, 30])
def test_the_page_takes_a_fixed_number_of_queries(cluster, admin, racks, django_assert_max_num_queries):
    import_racks(racks)
    sample(cluster, 3)
    with django_assert_max_num_queries(13):
        admin.get("/reports/")


def test_only_a_demos_operators_can_break_a_node_and_it_opens_a_real_incident(cluster, admin, settings):
    cluster.racks(18)
    assert admin.post("/demo/break-node/").status_code == 404
    settings.DEMO = True
    assert "No job is running" in words(admin.send("/demo/break-node/"))
    job = cluster.submit(16, name="pretrain")
    assert Visitor("submitter").post("/demo/break-node/").status_code == 403
    assert admin.get("/demo/break-node/").status_code == 405

    page = words(admin.send("/demo/break-node/"))

    incident = Incident.objects.get()
    assert f"Node {incident.node} reported {incident.evidence.get()} while running pretrain" in page
    assert incident.jobs == [job.id]


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_someone_switches_the_period_and_downloads_a_table(half_hour, page):
    page.goto("/reports/")
    page.get_by_role("link", name="24 hours").click()
    expect(page.locator("#period-day")).to_have_attribute("aria-current", "true")
    expect(page.locator("#heat .point")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV of teams").click()

    assert download.value.suggested_filename == "rackconsole-teams-day-2030-01-01.csv"
    assert '"vision",16.0' in download.value.path().read_text()
    assert serious_findings(page) == []
