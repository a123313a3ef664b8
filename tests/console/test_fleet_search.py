import pytest
from playwright.sync_api import expect

from apps.accounts.models import Team
from apps.fleet.models import Rack
from tests.console.conftest import serious_findings


def test_a_whole_name_matches_only_itself_and_a_part_matches_in_any_case(admin, cluster):
    cluster.racks(4, 4, 4)
    Team.objects.bulk_create(Team(name=name) for name in ("vision", "vision-infra", "speech", "speech-lab"))
    unnamed = cluster.submit(1, on="A", team="vision")
    cluster.submit(1, on="B", team="vision-infra", name=f"job {unnamed.id}0")
    cluster.submit(1, on="C", team="speech-lab", name="Übung-1")
    for find, racks in {
        f"Job {unnamed.id}": "A",
        "Vision": "A",
        "visio": "AB",
        "speech": "",
        "übung": "C",
        "u\u0308bung": "C",
    }.items():
        tiles = admin.get("/", {"find": find}).context["tiles"]
        assert "".join(tile.name for tile in tiles if not tile.is_dimmed) == racks, find
    assert "1 rack matches “vision” exactly." in admin.read("/", find="vision")
    assert "No failed rack matches “vision”." in admin.read("/", find="vision", only="failed")
    assert "No rack is held." in admin.read("/", only="held")


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_search_keeps_focus_scroll_and_sort_and_a_phone_cuts_nothing_off(eights, page, cluster):
    Rack.objects.filter(name="A").update(alias="Hall 2, row 14, cold aisle")
    cluster.hold("B")
    page.goto("/?sort=-idle")
    search = page.get_by_role("searchbox")
    search.focus()
    page.evaluate("scrollTo(0, 150)")
    page.keyboard.type("eight-b")
    expect(page.locator("#found")).to_have_text("1 rack matches “eight-b” exactly.")
    page.keyboard.type("z\n")
    expect(page.locator("#found")).to_contain_text("No rack matches “eight-bz”.")
    expect(search).to_be_focused()
    expect(page.locator("[aria-sort=descending]")).to_have_text("Idle nodes")
    assert (page.evaluate("scrollY"), page.url.partition("?")[2]) == (150, "sort=-idle&find=eight-bz")

    page.set_viewport_size({"width": 390, "height": 800})
    cut_off = "parts => parts.filter(part => part.scrollWidth > part.clientWidth).length"
    for path in "/", "/manage/", "/calendar/":
        page.goto(path)
        assert page.locator("html, .top nav, .switch div, .tile .name").evaluate_all(cut_off) == 0, path
    expect(page.get_by_text("Days begin at midnight in Asia/Tokyo")).to_be_visible()
    assert serious_findings(page) == []
