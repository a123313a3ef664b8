"""Journeys in real Chromium. Any error in its console fails the test."""

import pytest
from playwright.sync_api import expect

from apps.fleet.models import Rack
from tests.console.conftest import serious_findings

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]


def test_a_fragmented_fleet_is_previewed_and_defragmented_and_a_rack_opens(eights, page, cluster):
    expect(page.locator("h1")).to_have_text("20 nodes are idle, but no rack has more than 10.")
    expect(page.locator("#chart .legendtext")).to_have_count(2)
    page.get_by_text("eight-A").hover()
    expect(page.locator(".outlined .gpus")).to_have_count(8)

    page.get_by_role("link", name="Plan a defragmentation").click()
    page.get_by_role("button", name="Preview a plan").click()
    expect(page.locator("time")).to_have_text("Jan 1, 9:00:00 AM GMT+9")
    page.get_by_role("button", name="Apply and move 1 job").click()
    expect(page.get_by_text("0 of 1 done")).to_be_visible()
    cluster.settle()
    page.get_by_role("link", name="See the fleet").click()

    expect(page.locator("h1")).to_have_text("20 nodes are idle, with room for 1 slice of 16.")
    expect(page.locator(".run.is-placeable .gpus")).to_have_count(16)


def test_the_fleet_page_refreshes_in_place_and_says_when_the_server_is_quiet(eights, page, cluster, errors):
    page.locator("#sort-usable").focus()
    scrolled = page.evaluate("scrollY")
    Rack.objects.filter(name="A").update(name="<b>&/..")
    expect(page.locator("#chart .xtick").first).to_have_text("<b>&/..")
    expect(page.locator("#sort-usable")).to_be_focused()
    assert page.evaluate("scrollY") == scrolled > 0
    assert errors == []

    page.context.set_offline(True)
    expect(page.get_by_text("No news from the server since")).to_be_in_viewport()
    page.context.set_offline(False)
    expect(page.get_by_text("No news from the server since")).to_be_hidden()
    errors[:] = [error for error in errors if "htmx:" not in error and "DISCONNECTED" not in error]


def test_a_node_is_failed_by_keyboard_on_pages_that_axe_passes_and_a_phone_fits(eights, page, cluster):
    page.set_viewport_size({"width": 390, "height": 800})
    node = cluster.equipment("a1")
    for path in "/?find=eight-A", f"/racks/{node.rack_id}/", f"/nodes/{node.id}/":
        page.goto(path)
        assert serious_findings(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.get_by_role("link", name="Fail").press("Enter")
    expect(page.get_by_text("This stops 1 job")).to_be_visible()
    page.get_by_label("Reason").press("Enter")
    expect(page.get_by_text("Node a1 is marked failed.")).to_be_visible()


def test_a_chosen_theme_reaches_the_charts_and_is_remembered(eights, page):
    expect(page.locator("#potential")).to_have_text("1 by moving 1 job")
    working = page.locator("#chart .point path").first
    expect(working).to_have_css("fill", "rgb(107, 147, 196)")
    page.get_by_role("button", name="Switch between light and dark").click()
    expect(working).to_have_css("fill", "rgb(63, 110, 166)")
    page.reload()
    expect(working).to_have_css("fill", "rgb(63, 110, 166)")


def test_a_phone_shows_every_section_and_wraps_long_names(page, cluster, eights):
    rack, node = cluster.equipment("A"), cluster.equipment("a1")
    rack.name = "W" * 100
    rack.save()
    page.set_viewport_size({"width": 390, "height": 800})
    for path in [f"/nodes/{node.id}/", "/jobs/"]:
        page.goto(path)
        too_wide = "parts => parts.filter(part => part.scrollWidth > part.clientWidth).length"
        assert page.locator("html, .top nav, .scroll").evaluate_all(too_wide) == 0, path
