"""Holds, windows and reservations on the fleet page, the rack page and the calendar."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts.models import Team
from apps.control.services import draining
from apps.fleet import holds
from tests.cluster import ACTOR
from tests.console.conftest import import_racks, words


def hours(number):
    return timezone.now() + timedelta(hours=number)


def bars(admin, **query):
    racks = admin.get("/calendar/", query).context["calendar"].racks
    return [(str(rack), bar.booking.purpose, bar.left, bar.right) for rack, its in racks for bar in its]


def test_a_window_is_shown_ahead_of_time_and_as_a_hold_once_it_begins(admin, cluster):
    cluster.racks(4, 4)
    rack = cluster.equipment("B")
    draining.drain(rack, ACTOR, "firmware", starts_at=hours(3), ends_at=hours(5))
    page = admin.read("/")
    assert "Maintenance on rack B begins 2030-01-01 03:00 UTC." in page
    assert "Maintenance is scheduled on rack B It begins in 3 hours." in page
    assert "B Maintenance to come 100.0%" in page
    page = admin.read(f"/racks/{rack.id}/")
    assert page.count("maintenance due") == 4
    assert "B maintenance scheduled from 2030-01-01 03:00 UTC until 2030-01-01 05:00 UTC: firmware" in page
    assert "drained" not in page
    node, elsewhere = (f"/nodes/{cluster.equipment(name).id}/" for name in ("b1", "a1"))
    assert "Its maintenance begins 2030-01-01 03:00 UTC." in admin.read(node)
    assert "Its maintenance" not in admin.read(elsewhere)

    cluster.wait(3 * 3600)
    assert "It is on hold" in admin.read(node)
    page = admin.read("/")
    assert "Rack B is closed for maintenance" in page
    assert "to come" not in page
    cluster.wait(2 * 3600)
    assert "on hold" not in admin.read("/").lower()


def test_a_reservation_that_is_still_to_come_says_so(admin, cluster):
    cluster.racks(4)
    Team.objects.create(name="vision")
    path = f"/racks/{cluster.equipment('A').id}/reserve/"
    page = words(admin.send(path, team="vision", starts_at="2030-01-02T09:00", reason="launch"))
    assert "Rack A will be reserved for vision." in page
    assert "A reserved for team vision from 2030-01-02 09:00 UTC: launch" in page


def test_a_held_or_reserved_rack_that_is_full_of_jobs_is_marked_and_picked(admin, cluster):
    cluster.racks(4, 4, 4)
    vision = Team.objects.create(name="vision")
    for rack in "ABC":
        cluster.submit(4, on=rack, team="vision")
    cluster.hold("B")
    cluster.hold("C", team=vision)
    response = admin.get("/", {"only": "held"})
    assert [tile.is_dimmed for tile in response.context["tiles"]] == [True, False, False]
    for told in "4 nodes are on hold", "Rack B is on hold", "B On hold 100.0%", "C Reserved for vision":
        assert told in words(response)
    assert "4 nodes are on hold" in admin.read(f"/racks/{cluster.equipment('B').id}/")


@pytest.mark.parametrize("racks", [2, 13, 61])
def test_every_size_of_map_marks_holds_and_windows(admin, cluster, racks):
    import_racks(racks)
    cluster.hold("r0-n1")
    cluster.hold("r1", starts_at=hours(1))
    drawn = admin.get("/").text.partition('class="map ')[2].partition('class="legend"')[0]
    assert '1 node on hold"' in drawn
    assert drawn.count('class="mark window"') == 1


def test_the_calendar_draws_what_was_and_will_be_in_force_in_the_viewers_days(admin, cluster):
    cluster.racks(4, 4, 4)
    assert "Nothing is booked" in admin.read("/calendar/")
    window = {"starts_at": hours(42), "ends_at": hours(84)}
    for node in "b1", "b2":
        cluster.hold(node, **window)
    cluster.hold("A", team=Team.objects.create(name="vision"), starts_at=hours(126))
    cluster.hold("C", starts_at=hours(24 * 40))
    for hold in cluster.hold("c1", starts_at=hours(30)), cluster.hold("c2"):
        cluster.wait(10.5 * 3600 if hold.drains else 21 * 3600)
        holds.release(hold.node, ACTOR, hold_id=hold.id)

    week = {"from": "2030-01-01", "days": 7}
    assert bars(admin, **week) == [
        ("A", "reservation", 75, 100),
        ("B", "maintenance", 25, 50),
        ("C", "hold", 0, 18.75),
    ]
    assert bars(admin, **week, zone="Asia/Tokyo")[1] == ("B", "maintenance", 30.357, 55.357)
    page = admin.read("/calendar/", **week)
    assert "Maintenance · nodes b1 and b2 2030-01-02 18:00 UTC to 2030-01-04 12:00 UTC" in page
    assert "begins on Feb 10, 2030" in page


@pytest.mark.parametrize("query", ["from=soon", "from=9999-12-31", "days=3"])
def test_the_calendar_refuses_a_bad_period_by_name(admin, query):
    assert f"{query.partition('=')[0].capitalize()}: must be" in words(admin.get(f"/calendar/?{query}"))
