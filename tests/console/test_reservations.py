import pytest
from playwright.sync_api import expect

from apps.accounts.models import Team
from apps.fleet.models import Hold
from tests.console.conftest import Visitor, import_racks, serious_findings, words


def test_an_operator_reserves_a_rack_and_is_told_who_stays(cluster, admin):
    cluster.racks(4, 4)
    Team.objects.bulk_create(Team(name=name) for name in ("vision", "speech"))
    job = cluster.submit(1, on="A", name="fixed")
    rack, node = (f"/{it.kind}s/{it.id}/" for it in map(cluster.equipment, ["A", "a4"]))
    assert Visitor("submitter").send(f"{rack}reserve/", team="vision").status_code == 403

    page = words(admin.send(f"{rack}reserve/", team="vision", ends_at="2030-01-02T09:00", zone="Asia/Tokyo"))
    assert f"will stay until they end: fixed (job {job.id})" in page
    assert "The whole rack · reserved for vision" in page
    refusal = words(admin.send(f"{node}reserve/", team="speech"))
    assert "reserved for team vision from 2030-01-01 00:00 UTC until 2030-01-02 00:00 UTC" in refusal
    assert "It is reserved for vision" in admin.read(node)

    admin.send(f"{node}reserve/", team="speech", starts_at="2030-01-02T00:00")
    assert "For vision Later for speech" in admin.read("/")
    for query in {"find": "speech"}, {"only": "held"}:
        assert [tile.is_dimmed for tile in admin.get("/", query).context["tiles"]] == [False, True]
    cluster.wait(86400)
    assert "For speech" in admin.read("/")


@pytest.mark.parametrize("racks", [1, 13, 61])
def test_every_size_of_map_names_the_team_as_text(cluster, admin, racks):
    import_racks(racks)
    cluster.hold("r0", team=Team.objects.create(name='<i>"'))
    page = admin.get("/").text
    assert "eserved for &lt;i&gt;&quot;" in page
    assert '<i>"' not in page


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_a_rack_is_reserved_in_the_viewers_time_zone_on_pages_that_axe_passes(eights, page, cluster):
    Team.objects.create(name="vision")
    page.goto(f"/racks/{cluster.equipment('A').id}/")
    page.get_by_role("link", name="Reserve rack").click()
    page.get_by_label("Team").select_option("vision")
    page.get_by_label("From").fill("2030-01-08T09:00")
    assert serious_findings(page) == []
    page.get_by_role("button", name="Reserve").click()

    expect(page.get_by_role("alert").get_by_text("will be reserved for vision")).to_be_visible()
    expect(page.get_by_role("table").get_by_text("will be reserved for vision")).to_have_count(18)
    assert Hold.objects.get(team__name="vision").starts_at.isoformat() == "2030-01-08T00:00:00+00:00"
    page.goto("/")
    expect(page.get_by_text("Later for vision")).to_be_visible()
    assert serious_findings(page) == []
