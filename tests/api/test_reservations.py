"""A hold with a team, through the real loops and database."""

import csv
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts.models import Team
from apps.reports import sampling
from tests.api.conftest import Api
from tests.console.conftest import Visitor, words

HOUR = 3600


def hours(number):
    return timezone.now() + timedelta(hours=number)


@pytest.fixture
def api(cluster):
    cluster.racks(4, 4)
    Team.objects.bulk_create(Team(name=name) for name in ("vision", "speech"))
    return Api("boss", "admin")


def test_a_movable_job_leaves_ahead_of_it_and_the_answer_names_who_stays(api, cluster):
    movable = cluster.submit(1, on="A", team="speech", movable=True, grace_s=300)
    fixed, own = cluster.submit(1, on="A"), cluster.submit(1, on="A", team="vision", movable=True)
    borrower = cluster.submit(1, on="A", preemptible=True)
    made = api.post("racks/A/hold/", {"team": "vision", "starts_at": hours(1), "reason": "big run"}).data
    assert (made["team"], made["drains"]) == ("vision", False)
    assert (made["movable"], made["unmovable"]) == ([movable.id], [fixed.id])
    event = api.get("racks/A/history/").data["results"][0]
    assert (event["action"], event["why"]) == (
        "reserved",
        "for team vision from 2030-01-01 01:00 UTC: big run",
    )

    cluster.wait(HOUR - 400)
    assert movable.racks == "A"
    cluster.wait(60)
    assert (movable.racks, cluster.backend.graces[movable.id]) == ("B", 300)
    cluster.wait(HOUR)
    assert [(job.racks, job.attempt) for job in (fixed, own, borrower)] == [("A", 1)] * 3


def test_only_a_preemptible_job_borrows_it_and_only_until_the_team_comes(api, cluster):
    cluster.submit(4, on="B")
    api.post("racks/A/hold/", {"team": "vision", "ends_at": hours(1)})
    outsider = cluster.submit(4, team="speech")
    assert "reserved for team vision" in outsider.waiting.reason
    borrower = cluster.submit(4, team="speech", preemptible=True)
    assert borrower.racks == "AAAA"

    Team.objects.filter(name="vision").update(name="sight")
    own = cluster.submit(4, team="sight")
    assert (own.racks, borrower.state, outsider.state) == ("AAAA", "queued", "queued")
    own.exit(0)
    cluster.wait(HOUR)
    assert outsider.racks == "AAAA"


def test_a_bad_or_overlapping_reservation_is_refused_and_changes_nothing(api):
    first = api.post("nodes/a1/hold/", {"team": "vision", "starts_at": hours(1), "ends_at": hours(2)}).data
    for route, body, status, said in [
        ("racks/B/hold/", {"team": "nobody"}, 400, "no team 'nobody'"),
        ("racks/B/hold/", {"team": ""}, 400, "blank"),
        ("racks/B/drain/", {"team": "vision"}, 400, "clears it for everyone"),
        ("racks/A/hold/", {"team": "speech"}, 409, "a1 is reserved for team vision"),
        ("nodes/a1/hold/", {"team": "speech", "starts_at": hours(1.5)}, 409, f"(hold {first['id']})"),
    ]:
        answer = api.post(route, body)
        assert (answer.status_code, said in answer.text) == (status, True), answer.text
    assert [hold["id"] for hold in api.get("holds/").data["results"]] == [first["id"]]

    for window in {"ends_at": hours(1)}, {"starts_at": hours(2)}:
        assert api.post("racks/A/hold/", {"team": "speech", **window}).status_code == 201
    assert api.post("nodes/a2/hold/", {"team": "vision"}).status_code == 409
    assert api.post("nodes/a2/hold/", {"team": "speech", "ends_at": hours(9)}).status_code == 201
    assert [hold["node"] for hold in api.get("holds/?team=vision").data["results"]] == ["a1"]


def test_releasing_a_hold_or_deleting_the_team_does_not_lose_a_reservation(api):
    api.post("nodes/a1/hold/", {"team": "vision", "starts_at": hours(100)})
    api.post("nodes/a1/hold/")
    team = Team.objects.get(name="vision")
    assert "Cannot delete team" in words(
        Visitor("admin").send(f"/admin/accounts/team/{team.id}/delete/", post="yes")
    )
    assert [hold["team"] for hold in api.post("nodes/a1/release/").data["holds"]] == ["vision"]
    assert api.post("nodes/a1/release/").data["holds"] == []


def test_idle_hours_count_against_the_team_and_change_no_other_figure(api, cluster):
    api.post("racks/A/hold/", {"team": "vision"})
    api.post("nodes/b4/hold/", {"team": "speech"})
    api.post("nodes/b3/hold/", {"team": "speech", "starts_at": hours(5)})
    cluster.submit(1, on="A", team="vision")
    cluster.submit(gpus=1, on="A", preemptible=True)
    cluster.hold("a4")
    sampling.sample()
    for _ in range(5):
        cluster.clock.shift(180)
        sampling.sample()

    def gpus(gpu_hours):
        return round(float(gpu_hours) * 4, 2)

    report = api.get("reports/?period=day").data
    idle = {"vision": 7, "": 0, "speech": 4}
    assert {it["team"]: gpus(it["reserved_idle_gpu_hours"]) for it in report["teams"]} == idle
    assert [it["share"] for it in report["teams"]] == pytest.approx([0.8, 0.2, 0])
    assert [it["usage"]["usable_ratio"] for it in report["teams"]] == [1, 1, 0]
    fleet = report["fleet"]["gpu_hours"]
    assert (gpus(fleet["held"]), gpus(sum(fleet.values()))) == (15, 32)
    viewer = Visitor("viewer")
    assert "vision 1 0 0 0 2 80.0%" in viewer.read("/reports/", period="day")
    rows = csv.DictReader(viewer.get("/reports/teams.csv?period=day").text.splitlines())
    assert {row["team"]: gpus(row["reserved_idle_gpu_hours"]) for row in rows} == idle
