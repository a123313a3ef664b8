"""A job's GPU type, through the real services."""

import pytest

from apps.accounts.models import Team
from apps.fleet.models import Node, Rack
from apps.fleet.services import note_sizes
from tests.api.conftest import Api


@pytest.fixture
def api(cluster):
    """A and B are GB200, and C is GB300. D's nodes have 8 GPUs."""
    cluster.racks(4, 4, 2, 2)
    for name, gpu_type in zip("ABCD", ["GB200", "GB200", "GB300", "B200"], strict=True):
        Rack.objects.filter(name=name).update(gpu_type=gpu_type)
    for node in Node.objects.filter(rack__name="D"):
        for index in range(4, 8):
            node.gpus.create(index=index)
    Node.objects.filter(rack__name="D").update(gpu_count=8)
    note_sizes()
    return Api("boss", "admin")


def test_the_fleet_lists_its_types_and_refuses_another(api):
    assert api.get("fleet/").data["gpu_types"] == [
        {"name": "GB200", "gpus_per_node": 4, "racks": 2},
        {"name": "B200", "gpus_per_node": 8, "racks": 1},
        {"name": "GB300", "gpus_per_node": 4, "racks": 1},
    ]
    refusal = api.post("jobs/", {"nodes": 1, "gpu_type": "A100"})
    assert (refusal.status_code, api.get("jobs/").data["results"]) == (400, [])
    assert "the fleet has B200, GB200, GB300" in refusal.text


@pytest.mark.parametrize("asked", ["gb300", ""])
def test_a_job_waits_for_its_own_type_after_a_fault(api, cluster, asked):
    job = cluster.submit(2, on="C", gpu_type=asked)
    cluster.fail("c1")
    assert (job.state, api.get(f"jobs/{job.id}/").data["gpu_type"]) == ("queued", "GB300")
    cluster.repair("c1")
    assert job.racks == "CC"


@pytest.mark.parametrize(
    ("asked", "size"),
    [
        ({"nodes": 2, "gpu_type": "B200"}, (2, 16)),
        ({"gpus": 16, "gpu_type": "B200"}, (2, 16)),
        ({"gpus": 4, "gpu_type": "B200"}, (1, 4)),
        ({"nodes": 2}, (2, 16)),
        ({"gpus": 6}, (1, 6)),
    ],
)
def test_a_job_on_larger_nodes_is_stored_with_the_gpus_that_it_has(api, cluster, asked, size):
    job = cluster.submit(on="D", **asked)
    assert (job.state, (job.nodes, job.gpus), job.claims.count()) == ("running", size, size[1])


def test_a_copy_of_a_job_sized_in_gpus_does_not_grow_on_larger_nodes(api, cluster):
    job = cluster.submit(gpus=8, on="C")
    for rack in "AB":
        cluster.hold(rack)
    copy = api.post(f"jobs/{job.id}/resubmit/").data["id"]
    cluster.settle()
    assert api.get(f"jobs/{copy}/").data["gpus"] == 8


def test_a_copy_under_a_quota_never_has_another_number_of_nodes_unasked(api):
    Team.objects.create(name="vision", quota_gpus=64)
    route = f"jobs/{api.post('jobs/', {'nodes': 2, 'team': 'vision'}).data['id']}/resubmit/"
    copy = api.post(route).data
    assert (copy["nodes"], copy["gpus"]) == (2, 8)
    assert "give one size only" in api.post(route, {"gpu_type": "B200"}).text
    assert api.post(route, {"gpu_type": "B200", "nodes": 2}).data["gpus"] == 16
