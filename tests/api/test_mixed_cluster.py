"""What the console makes of a cluster with several GPU types, spines, and servers that are not rack-scale."""

from apps.clusters.view import Condition, NodeView
from apps.fleet.models import Node, Rack
from apps.fleet.selectors import hardware_by_type
from apps.health.models import Incident, Signal
from tests.api.conftest import Api
from tests.api.test_shared_cluster import site as site
from tests.cluster import names
from tests.console.conftest import Visitor

A, B, SERVERS = names("a", 1, 18), names("b", 1, 18), names("h", 1, 9)


def stored():
    return list(Rack.objects.values_list("gpu_type", "spine", "alias"))


def test_a_racks_traits_follow_most_of_its_nodes_and_outlast_lost_labels(site):
    site.change(*A, gpu_type="GB200", spine="s1", alias="one")
    site.change(*B, gpu_type="GB300", spine="s2", alias="two", gpus=8)
    assert {name: it.gpus_per_node for name, it in hardware_by_type().items()} == {"GB200": 4, "GB300": 8}
    assert not Node.objects.exclude(blocked_by="").exists()

    site.change("a1", gpu_type="GB300", spine="s2")
    site.change("a2", gpu_type="", domain=None)
    site.change(*B, gpu_type="", spine="", alias="")
    assert stored() == [("GB200", "s1", "one"), ("GB300", "s2", "two")]
    assert Node.objects.get(name="a1").blocked_by == "its GPUs are GB300, but its rack's are GB200"
    assert Node.objects.values_list("health", "gpu_count").get(name="a2") == ("unknown", 4)


def test_a_label_neither_overwrites_a_typed_alias_nor_repeats_one(site):
    Rack.objects.filter(name="A").update(alias="mine", alias_is_typed=True)
    site.change(*A, alias="label")
    site.change(*B, alias="Mine")
    assert [alias for _, _, alias in stored()] == ["mine", ""]


def test_servers_that_were_taken_for_nodes_leave_the_figures_and_raise_nothing(site, cluster):
    admin = Api("boss", "admin")
    site.nodes |= {name: NodeView(name, None, 4) for name in SERVERS}
    site.change()
    cluster.fail("h1")
    assert (Rack.objects.count(), Incident.objects.filter(ended_at=None).count()) == (3, 1)

    site.change(*SERVERS, gpu_type="H100", condition=Condition.DOWN)
    site.change("h1", gpu_type="")
    for name in SERVERS:
        admin.post("health/events/", {"node": name, "xid": 79})
    cluster.wait(2)

    assert (admin.get("fleet/").json()["nodes"], Rack.objects.count()) == (36, 2)
    assert admin.get("cluster/").json()["servers"][0] == {"name": "h1", "gpu_type": "H100", "gpus": 4}
    titles = [item["title"] for item in admin.get("fleet/attention/").json()["results"]]
    assert titles == ["The scheduler is quiet"]  # The scripted clock runs only the loops that have work.
    assert Signal.objects.filter(outcome="unknown_node").count() == 9
    assert not Incident.objects.filter(ended_at=None).exists()
    assert "9 H100 servers with 36 GPUs" in Visitor("viewer").read("/")


def test_a_type_that_has_formed_racks_is_a_problem_without_its_domains(site):
    site.change(*A, *B, gpu_type="B200")
    site.change(*A, *B, domain=None)
    assert Node.objects.filter(health="unknown").count() == 36


def test_a_server_under_a_job_of_ours_is_set_apart_only_when_the_job_has_gone(site, cluster):
    site.nodes = {"h1": NodeView("h1", "itself", 4)}
    site.change()
    job = cluster.submit(1)
    site.change("h1", gpu_type="H100")
    assert (job.state, Node.objects.get(name="h1").blocked_by) == ("running", "not rack-scale")
    job.cancel()
    cluster.wait(2)
    site.change()
    assert not Node.objects.filter(name="h1").exists()
