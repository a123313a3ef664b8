from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.health.models import Incident
from apps.health.selectors import incidents_at
from tests.console.conftest import Visitor


def test_the_list_is_filtered_by_state_rack_and_node(admin, cluster):
    cluster.racks(18, 18)
    for name in ("a1", "a2", "B"):
        cluster.fail(name)
    cluster.repair("a1")

    def listed(**query):
        return [str(incident.target) for incident, _ in admin.get("/incidents/", query).context["rows"]]

    assert listed() == ["B", "a2", "a1"]
    assert (listed(state="open"), listed(state="closed")) == (["B", "a2"], ["a1"])
    assert listed(rack=cluster.equipment("A").id) == ["a2", "a1"]
    assert listed(node=cluster.equipment("a1").id) == ["a1"]
    assert [str(each.target) for each in incidents_at(cluster.equipment("B"))] == ["B"]
    bad = [{"state": "odd"}, {"rack": "x"}, {"node": 10**30}]
    assert [admin.get("/incidents/", query).status_code for query in bad] == [400, 400, 404]


def test_only_operators_are_offered_a_repair_and_only_while_it_is_open(admin, cluster):
    cluster.racks(18)
    cluster.fail("a1")
    repair = f"/nodes/{cluster.equipment('a1').id}/repair/"
    paths = ["/incidents/", f"/incidents/{Incident.objects.get().id}/"]
    viewer = Visitor("viewer")
    assert all(repair in admin.get(path).text and repair not in viewer.get(path).text for path in paths)
    admin.send(repair)
    assert not any(repair in admin.get(path).text for path in paths)
    cluster.fail("a1")
    assert "Other incidents here" in viewer.read(paths[1])


def test_an_incident_shows_its_evidence_the_recovery_and_the_downtime_as_text(admin, cluster):
    cluster.racks(18)
    job = cluster.submit(16, name="<i>big</i>")
    job.linger()
    admin.send(f"/nodes/{cluster.equipment('a1').id}/fail/", reason="<u>smoke</u>", shown=job.id)
    cluster.settle()
    cluster.wait(25)
    path = f"/incidents/{Incident.objects.get().id}/"
    assert "<i>big</i> 64 GPUs still down Rank 0 takes spare a17. 25 s" in admin.read(path)
    job.exit(143)
    cluster.wait(600)
    page = admin.read(path)
    assert "resumed Rank 0 takes spare a17. 25 s" in page
    assert "Marked failed on a1 <u>smoke</u>" in page
    assert "<i>big</i> started again" in page
    assert "1 resumed 25 s 10 min" in admin.read("/incidents/")


def test_the_list_takes_no_more_queries_for_more_incidents(admin, cluster, django_assert_num_queries):
    cluster.racks(18)
    jobs = [cluster.submit(1) for _ in range(3)]
    cluster.fail(jobs[0].on[0])
    with CaptureQueriesContext(connection) as few:
        admin.get("/incidents/")
    queries = len(few)
    cluster.fail(jobs[1].on[0], jobs[2].on[0])
    with django_assert_num_queries(queries):
        admin.get("/incidents/")
