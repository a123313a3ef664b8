import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.console.rack_map import short_names
from apps.control.decider import changes, deciding
from apps.control.services import plans
from apps.formats.job.spec import JobSpec
from apps.jobs import services as jobs
from apps.jobs.models import Job
from apps.loops.wakeups import LoopName
from tests.cluster import ACTOR
from tests.console.conftest import Visitor, import_racks, words


def test_an_empty_fleet_leads_to_the_import(admin):
    assert "Import a fleet" in admin.read("/")
    assert "Ask an admin" in Visitor("viewer").read("/")


def test_the_headline_follows_the_slice_size(admin, eights):
    page = admin.read("/")
    assert "20 nodes are idle, but no rack has more than 10." in page
    assert "Usable GPUs 44.4% 64 of 144 GPUs" in page
    assert "Fragmentation 44.4% 64 GPUs stranded" in page
    assert "20 nodes are idle, with room for 2 slices of 8." in admin.read("/", slice=8)


@pytest.mark.parametrize("query", ["slice=0", "slice=-1", "slice=big", "sort=colour", "only=x", "find=%00"])
def test_a_bad_query_is_refused_by_name(admin, eights, query):
    response = admin.get(f"/?{query}")
    assert response.status_code == 400
    assert f"{query.partition('=')[0].capitalize()}: must be" in words(response)


@pytest.mark.parametrize(
    ("racks", "tier", "nodes_drawn"),
    [(12, "trays", 12 * 18), (13, "bars", 13 * 18), (60, "bars", 60 * 18), (61, "blocks", 0)],
)
def test_the_map_draws_less_of_each_rack_as_there_are_more(admin, racks, tier, nodes_drawn):
    import_racks(racks)
    html = admin.get("/").text
    assert f'class="map {tier}"' in html
    assert (html.count('id="tile-'), html.count(' title="r') - racks) == (racks, nodes_drawn)


def test_sorting_reorders_the_table_and_never_the_map(admin, cluster):
    cluster.racks(18, 18, 18)
    cluster.submit(4, on="B")
    cluster.submit(8, on="C")
    context = admin.get("/?sort=-fragmentation").context
    assert [tile.name for tile in context["table"].rows] == ["B", "C", "A"]
    assert [tile.name for tile in context["tiles"]] == ["A", "B", "C"]


def test_the_chart_has_usable_gpus_above_its_axis_and_fragmentation_below(admin, cluster):
    cluster.racks(18, 18)
    cluster.submit(4, on="B")
    bars = {bar["name"]: bar["y"] for bar in admin.get("/").context["chart"]["data"]}
    assert bars == {"Working": [None, 0.2222], "Placeable": [0.8889, None], "Stranded": [None, -0.7778]}


def test_the_number_of_queries_does_not_grow_with_the_fleet(admin, cluster):
    def queries(racks):
        import_racks(racks)
        for n in range(racks):
            cluster.submit(10)
            cluster.fail(f"r{n}-n18")
        cluster.submit(16)
        admin.get("/")
        changes.prune()  # So that both pages pay for a full load.
        with CaptureQueriesContext(connection) as captured:
            admin.get("/")
        return len(captured)

    assert queries(1) == queries(6)


def test_attention_names_failures_waits_and_a_pause(admin, cluster):
    cluster.racks(18)
    cluster.submit(8)
    cluster.fail("a18")
    cluster.submit(16, name="big")
    cluster.wait(120)
    page = admin.read("/")
    assert "Node a18 has failed 2 min" in page
    assert "big is waiting 2 min It needs 16 nodes, and 9 nodes are idle." in page
    cluster.policy(paused=True)
    assert "Scheduling is paused" in admin.read("/")


def test_attention_follows_a_plan_and_the_node_that_it_leaves_stuck(admin, cluster, eights):
    for job in eights:
        job.linger("a1", "b1")
    plan = plans.propose(ACTOR)
    plans.apply(plan, ACTOR)
    cluster.settle()
    assert f"Plan {plan.id} is running" in admin.read("/")
    cluster.wait(600)
    assert "1 is stuck" in admin.read("/")


def test_loops_that_go_quiet_are_never_shown_as_well(admin, cluster, eights):
    for loop in LoopName.RECOVER, LoopName.DEFRAG:
        deciding.run(loop)
    assert "All is well" in admin.read("/")
    cluster.clock.shift(300)
    assert "The scheduler is quiet 5 min" in admin.read("/")


def test_simulated_data_carries_a_label(admin, settings):
    assert "Simulated data" not in admin.read("/")
    settings.DEMO = True
    assert "Simulated data" in admin.read("/")


def test_long_names_keep_the_end_that_tells_them_apart():
    assert short_names(["hall-1-r10", "hall-1-r11", "r12"], 4) == ["…r10", "…r11", "r12"]
    assert short_names(["r10.hall-1", "r11.hall-1"], 4) == ["r10…", "r11…"]


@pytest.mark.parametrize(
    ("query", "picked"),
    [
        ({}, "ABC"),
        ({"only": "fragmented"}, "B"),
        ({"only": "failed"}, "C"),
        ({"only": "open"}, "AC"),
        ({"find": "LLAMA"}, "B"),
        ({"find": "c17"}, "C"),
        ({"find": "llama", "only": "open"}, ""),
    ],
)
def test_a_filter_dims_the_other_racks_in_map_and_table_alike(admin, cluster, query, picked):
    cluster.racks(18, 18, 18)
    cluster.submit(4, on="B", name="llama")
    cluster.fail("c1")
    response = admin.get("/", query)
    assert "".join(tile.name for tile in response.context["tiles"] if not tile.is_dimmed) == picked
    assert response.text.count('dimmed"') == 2 * (3 - len(picked))


def test_it_says_how_many_slices_defragmentation_would_open(admin, cluster, eights):
    assert admin.read("/potential/") == "1 by moving 1 job"
    Job.objects.update(movable=False)
    assert admin.read("/potential/") == "0 no move opens another"


def test_a_long_queue_is_counted_whole_and_explained_from_its_front(admin, cluster):
    cluster.racks(2)
    cluster.submit(2)
    for priority in range(7):
        jobs.submit(JobSpec(nodes=1, name=f"p{priority}", priority=priority), ACTOR)
    page = admin.read("/")
    assert re.findall(r"(p\d) is waiting", page) == ["p6", "p5", "p4", "p3"]
    assert "7 waiting" in page
    assert "3 more waiting" in page


@pytest.mark.parametrize("spare_nodes", [2, 0])
def test_an_idle_fleet_is_offered_no_defragmentation(admin, cluster, spare_nodes):
    import_racks(8)
    cluster.policy(spare_nodes=spare_nodes)
    page = admin.read("/")
    assert "Plan a defragmentation" not in page
    assert "After defragmentation 8 no job to move" in page


def test_pages_link_to_the_api_reference(admin):
    assert '<a href="/api/v1/docs/">API reference</a>' in admin.get("/").text
