"""GPU types, spines and aliases, as pages, the API and metrics show them."""

import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from apps.audit.models import Event
from apps.console.rack_map import Tier
from apps.control.models import Plan
from apps.fleet.models import Rack
from apps.fleet.services import note_sizes
from apps.jobs.models import Job
from apps.reports import sampling
from tests.api.conftest import Api
from tests.console.conftest import serious_findings, words


@pytest.fixture
def api(cluster):
    """A and B are GB200, with 18 nodes; C and D are GB300, with 9. A and C are north, and B is south."""
    cluster.racks(18, 18, 9, 9)
    for name, gpu_type, spine in zip(
        "ABCD", ["GB200"] * 2 + ["GB300"] * 2, ["north", "south", "north", ""], strict=True
    ):
        Rack.objects.filter(name=name).update(gpu_type=gpu_type, spine=spine)
    note_sizes()
    return Api("boss", "admin")


@pytest.fixture
def scattered(cluster, api):
    """Every rack runs one movable job of four nodes."""
    return [cluster.submit(4, on=rack, movable=True) for rack in "ABCD"]


def test_one_types_figures_are_at_its_own_slice_size(api, admin, scattered):
    fleet = api.get("fleet/?gpu_type=gb300").data
    assert [fleet[name] for name in ("slice_nodes", "racks", "nodes", "idle_nodes")] == [8, 2, 18, 10]
    assert fleet["usable_ratio"] == 8 / 18
    racks = api.get("racks/?gpu_type=GB300").data["results"]
    assert [(it["name"], it["gpu_type"], it["spine"]) for it in racks] == [
        ("C", "GB300", "north"),
        ("D", "GB300", ""),
    ]
    assert api.get("fleet/potential/?gpu_type=GB300").data == {"slices": 1, "moves": 1}

    page = admin.get("/", {"gpu_type": "GB300"})
    assert "10 GB300 nodes are idle, but no rack has more than 5." in words(page)
    assert "Jobs running 2 0 waiting" in words(page)
    assert page.text.count("tile dimmed") == page.text.count('<tr class="dimmed">') == 2

    metrics = api.get("/metrics").text
    assert 'rackconsole_type_gpus{class="working",gpu_type="GB300"} 32.0' in metrics
    assert 'rackconsole_type_slice_nodes{gpu_type="GB300"} 8.0' in metrics
    assert 'rackconsole_gpus{class="working"} 64.0' in metrics


def test_an_unknown_type_is_refused_with_those_that_exist(api, admin):
    routes = ["fleet/", "racks/", "fleet/potential/", "reports/", "reports/trend/", "reports/tables/racks/"]
    answers = [api.get(f"{route}?gpu_type=H100") for route in routes]
    answers += [api.post("defrag-plans/", {"gpu_type": "H100"})]
    answers += [admin.get(path, {"gpu_type": "H100"}) for path in ("/", "/reports/")]
    assert {(it.status_code, "GB200, GB300" in it.text) for it in answers} == {(400, True)}


def test_a_plan_for_one_type_moves_and_measures_only_that_type(api, admin, scattered):
    plan = api.post("defrag-plans/", {"gpu_type": "GB300"}).data
    assert (plan["gpu_type"], plan["slice_nodes"], plan["gain_slices"]) == ("GB300", 8, 1)
    assert [sorted(move["from_racks"] + move["to_racks"]) for move in plan["moves"]] == [["C", "D"]]
    assert sum(plan["after"]["gpus"].values()) == 72
    assert api.post("defrag-plans/", {"gpu_type": "GB300", "rack": "A"}).status_code == 400

    api.post("racks/C/alias/", {"alias": "Hall 3"})
    page = words(admin.send(reverse("console:plans"), gpu_type="GB300", slice_nodes=8))
    assert "open 1 slice of 8 on GB300" in page
    assert page.count("Hall 3") == 2  # On the map, and among the moves.
    assert Plan.objects.filter(gpu_type="GB300").count() == 2


def test_idle_nodes_of_two_types_do_not_promise_a_slice(cluster, api, admin):
    cluster.submit(32, gpu_type="GB200")
    cluster.submit(4, gpu_type="GB300")
    assert api.get("fleet/").data["idle_nodes"] == 18
    assert "Plan a defragmentation" not in admin.read("/")
    assert api.post("defrag-plans/", {}).data["reason"].startswith("no one GPU type has enough idle nodes")


def test_a_types_report_sums_its_racks_and_leaves_out_what_is_not_kept_by_type(cluster, api, admin):
    cluster.submit(15, gpu_type="GB200")
    cluster.submit(9, gpu_type="GB300")
    for _ in range(2):
        sampling.sample()
        cluster.clock.shift(60)
    report = api.get("reports/?period=day&gpu_type=GB300").data
    assert report["fleet"]["gpu_hours"]["working"] == 0.6
    assert ({it["rack"] for it in report["racks"]}, report["teams"]) == ({"C", "D"}, [])
    assert api.get("reports/trend/?gpu_type=GB300").data["results"][0]["usable_ratio"] == round(17 / 18, 4)
    assert api.get("reports/tables/teams/?gpu_type=GB300").status_code == 400
    page = admin.read("/reports/", gpu_type="GB300")
    assert "GPU-hours on GB300." in page
    assert "By team" not in page


@pytest.mark.parametrize("tier", Tier)
def test_the_map_groups_racks_by_spine(api, admin, monkeypatch, tier):
    monkeypatch.setattr(Tier, "of", lambda racks: tier)
    names = dict(Rack.objects.values_list("id", "name"))
    groups = admin.get("/").text.split('class="spine"')[1:]
    assert [[names[int(it)] for it in re.findall(r'id="tile-(\d+)"', group)] for group in groups] == [
        ["A", "C"],
        ["B"],
        ["D"],
    ]


def test_a_fleet_of_one_type_and_no_spines_says_nothing_of_either(cluster, admin):
    cluster.racks(18, 18)
    Rack.objects.update(gpu_type="GB200")
    note_sizes()
    job, rack = cluster.submit(2), cluster.equipment("A")
    for path in (
        "/",
        reverse("console:submit"),
        reverse("console:plans"),
        f"/racks/{rack.id}/",
        reverse("console:job", args=[job.id]),
    ):
        assert not re.search("GB200|GPU type|[Ss]pine", admin.read(path)), path


def test_the_form_asks_for_a_type_and_a_spine_and_the_job_page_shows_them(api, admin):
    assert "Any one type GB200 GB300" in admin.read(reverse("console:submit"))
    page = words(admin.send(reverse("console:submit"), nodes=2, gpu_type="GB300", same_spine="on"))
    assert "GPU type GB300 Same spine Required" in page
    assert list(Job.objects.values_list("gpu_type", "same_spine")) == [("GB300", True)]


def test_people_see_the_alias_while_records_keep_the_name(cluster, api, admin):
    rack = cluster.equipment("A")
    assert "Rack <b>Hall 1 A · GB200 · spine north" in words(
        admin.send(f"/racks/{rack.id}/alias/", alias=" <b>Hall 1 ")
    )
    job = cluster.submit(2, on="A")
    for path in "/", reverse("console:jobs"), reverse("console:job", args=[job.id]):
        assert "&lt;b&gt;Hall 1" in admin.get(path).text
        assert "<b>Hall" not in admin.get(path).text
    assert Event.objects.filter(kind="job", why__contains="in <b>Hall 1").exists()
    assert api.get(f"jobs/{job.id}/").data["placement"][0]["rack"] == "A"
    assert [it["name"] for it in api.get("racks/?find=hall").data["results"]] == ["A"]
    assert [it["id"] for it in api.get("jobs/?rack=<b>hall 1").data["results"]] == [job.id]
    assert api.post("racks/<b>Hall 1/hold/").data["rack"] == "A"

    cleared = api.post("racks/A/alias/", {"alias": ""}).data
    assert (cleared["alias"], cluster.equipment("A").alias_is_typed) == ("", False)
    history = api.get("racks/A/history/").data["results"]
    assert [(it["subject"], it["action"]) for it in history] == [
        ("A", "alias_cleared"),
        ("A", "held"),
        ("A", "alias_set"),
    ]


def test_an_alias_must_be_readable_and_stand_for_one_rack(api):
    api.post("racks/A/alias/", {"alias": "Hall 1"})
    for alias in "hall 1", "c", "two\nlines", "x" * 201:
        assert api.post("racks/B/alias/", {"alias": alias}).status_code == 400
    assert list(Rack.objects.filter(alias_is_typed=True).values_list("name", "alias")) == [("A", "Hall 1")]

    # Labels may repeat an alias, or another rack's name. Neither may send an action to the wrong rack.
    Rack.objects.filter(name="B").update(alias="Hall 1")
    Rack.objects.filter(name="C").update(alias="D")
    assert api.post("racks/Hall 1/fail/").status_code == 404
    assert api.get("racks/D/").data["name"] == "D"


@pytest.mark.slow
def test_a_browser_switches_type_and_finds_the_mixed_pages_accessible(scattered, page):
    page.goto("/?slice=4")
    page.get_by_role("link", name="GB300", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("10 GB300 nodes are idle, but no rack")
    assert serious_findings(page) == []
    page.get_by_role("link", name="Plan a defragmentation").click()
    page.get_by_role("button", name="Preview a plan").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("open 1 slice of 8 on GB300")
