import pytest
from django.utils.html import escape

from apps.accounts.models import Team
from apps.control.services import plans
from apps.fleet import holds
from apps.fleet import services as fleet
from apps.fleet.models import Node, Rack
from tests.cluster import ACTOR
from tests.console.conftest import import_racks

ODD = '../"><u>odd</u>'


def rename_with_markup():
    for part in [*Rack.objects.all(), *Node.objects.all()[:18]]:
        part.name = f"{part.id}{ODD}"
        part.save()


def test_names_and_reasons_are_text_on_every_page(admin, cluster):
    cluster.racks(18, 18)
    Team.objects.create(name=ODD)
    job, _ = (cluster.submit(8, on=rack, movable=True, name=ODD, team=ODD, run=ODD) for rack in "AB")
    rack, node, last = (cluster.equipment(name) for name in ["A", "a1", "a18"])
    rename_with_markup()
    fleet.fail(last, ODD, ODD)
    holds.hold(last, ODD, ODD)
    paths = ["/", f"/racks/{rack.id}/", f"/nodes/{node.id}/fail/", "/jobs/", "/jobs/new/", f"/jobs/{job.id}/"]
    responses = [admin.get(path) for path in [*paths, f"/plans/{plans.propose(ACTOR).id}/"]]
    for response in responses:
        assert "<u>" not in response.text
        assert escape(ODD) in response.text


@pytest.mark.parametrize("racks", [1, 13, 61])
def test_names_are_text_in_every_tier_of_the_map_and_in_the_chart(admin, racks):
    import_racks(racks)
    rename_with_markup()
    response = admin.get("/")
    assert "<u>" not in response.text
    assert "<u" not in str(response.context["chart"])
    assert "&lt;u&gt;odd" in response.context["chart"]["data"][0]["hovertext"][0]
