from urllib.parse import quote

import pytest

from apps.fleet.models import Node
from tests.api.conftest import Api


def test_the_fleet_s_figures_are_the_sums_of_its_racks(api, cluster):
    cluster.submit(4)
    fleet, racks = api.get("fleet/?slice=16").data, api.get("racks/?slice=16").data["results"]
    assert [(rack["name"], rack["gpus"]["stranded"]) for rack in racks] == [("A", 56), ("B", 0), ("C", 0)]
    assert fleet["gpus"] == {name: sum(rack["gpus"][name] for rack in racks) for name in fleet["gpus"]}
    assert (fleet["usable_ratio"], fleet["fragmentation"]) == (144 / 216, 56 / 216)
    assert api.get("fleet/?slice=2").data["fragmentation"] == 0


@pytest.mark.parametrize("size", ["0", "-1", "big"])
def test_a_bad_slice_size_is_named(api, size):
    assert list(api.get(f"racks/?slice={size}").data["errors"]) == ["slice"]


@pytest.mark.parametrize(
    "content_type", ["text/plain", "application/x-www-form-urlencoded", "application/json"]
)
def test_an_import_takes_the_body_whatever_its_content_type(api, content_type):
    answer = api.post("fleet/import/", "BlockName=r Nodes=n[1-9]", content_type=content_type).data
    assert (answer["racks"], answer["nodes"], answer["gpus"]) == (1, 9, 36)


@pytest.mark.parametrize(
    ("query", "body", "code"), [("?dry_run=1", "BlockName=r Nodes=n1", 200), ("", "", 400)]
)
def test_a_preview_or_a_broken_file_changes_nothing(api, query, body, code):
    assert api.post(f"fleet/import/{query}", body, content_type="text/plain").status_code == code
    assert Node.objects.count() == 54


@pytest.mark.parametrize("name", ["gpu-1.example.com", "row/1", "50%?", "ü<b>"])
def test_nodes_go_by_name_whatever_its_characters(api, name):
    Node.objects.filter(name="a1").update(name=name)
    answer = api.post(f"nodes/{quote(name, safe='')}/fail/", {"reason": "smoke"}).data
    assert (answer["name"], answer["health"], answer["health_reason"]) == (name, "failed", "smoke")


def test_repairing_a_rack_leaves_its_failed_node_and_its_holds(api):
    for route in ("nodes/a1/fail/", "nodes/a2/hold/", "racks/A/fail/"):
        api.post(route)
    assert api.get("fleet/").data["gpus"]["failed"] == 72
    gpus = api.post("racks/A/repair/").data["gpus"]
    assert (gpus["failed"], gpus["held"]) == (4, 4)


def test_a_release_lifts_the_caller_s_own_hold_or_the_one_named(api):
    theirs = Api("other", "operator").post("nodes/a1/hold/", {"reason": "firmware"}).data
    del theirs["warnings"]
    api.post("nodes/a1/hold/")
    assert api.post("nodes/a1/release/").data["holds"] == [theirs]
    assert api.post("nodes/a1/release/").status_code == 409
    assert api.post("nodes/a1/release/", {"id": theirs["id"]}).data["holds"] == []


def test_a_plan_is_previewed_applied_and_then_refused(api, cluster):
    for rack in "ABC":
        cluster.submit(4, on=rack, movable=True)
    plan = api.post("defrag-plans/", {"slice_nodes": 16}).data
    assert (plan["state"], len(plan["moves"]), plan["gain_slices"]) == ("proposed", 2, 2)
    assert api.post(f"defrag-plans/{plan['id']}/apply/").data["state"] == "running"
    cluster.settle()
    assert api.get("fleet/").data["gpus"] == plan["after"]["gpus"]
    assert api.post(f"defrag-plans/{plan['id']}/apply/").status_code == 409
    assert api.post("defrag-plans/", {"slice_nodes": 19}).status_code == 400


def test_advice_rests_on_the_unavailability_measured_here(api, cluster):
    cluster.fail("a1", "a2", "a3")
    cluster.wait(9 * 3600)
    cluster.repair("a1")
    cluster.wait(15 * 3600)
    early = api.get("fleet/advice/?racks=100").data
    assert (early["basis"], early["measured_days"], early["racks"]) == ("assumed", None, 100)
    cluster.wait(48 * 3600)
    advice = api.get("fleet/advice/").data
    assert (advice["unavailability"], advice["measured_days"]) == (pytest.approx((9 + 72 + 72) / 72 / 54), 3)
    assert "slices of 16 win" in advice["verdict"]
    assert "whole racks win" in api.get("fleet/advice/?unavailability=0.003").data["verdict"]
