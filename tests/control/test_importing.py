import pytest

from apps.control.services.importing import import_fleet
from apps.errors import Conflict, Invalid
from apps.fleet.models import Gpu, Node, Rack
from tests.cluster import ACTOR

TWO_RACKS = b"BlockName=A Nodes=a[1-18]\nBlockName=B Nodes=b[1-18]\n"
ONLY_B = b"BlockName=B Nodes=b[1-18]\n"


def test_an_import_can_be_repeated(cluster):
    first, second = import_fleet(TWO_RACKS, ACTOR), import_fleet(TWO_RACKS, ACTOR)
    assert (first.racks_added, second.racks_added, second.nodes_added) == (["A", "B"], [], [])
    assert (Rack.objects.count(), Node.objects.count(), Gpu.objects.count()) == (2, 36, 144)


def test_a_dry_run_changes_nothing(cluster):
    assert str(import_fleet(TWO_RACKS, ACTOR, dry_run=True)) == "2 racks, 36 nodes and 144 GPUs"
    assert not Rack.objects.exists()


def test_a_node_in_two_racks_refuses_the_whole_file(cluster):
    with pytest.raises(Invalid, match="line 3"):
        import_fleet(TWO_RACKS + b"BlockName=C Nodes=a7\n", ACTOR)
    assert not Rack.objects.exists()


@pytest.mark.parametrize(
    "file",
    [
        ONLY_B,
        b"BlockName=C Nodes=a[1-18]\n" + ONLY_B,
        b"rack,node,gpus\nA,a[1-18],8\nB,b[1-18],8",
        b"rack,node,status\nA,a[1-18],Planned\nB,b[1-18],Active",
        b"- topology: t\n  block:\n    blocks:\n    - block: B\n      nodes: a[1-18],b[1-18]",
    ],
    ids=["drop", "re-rack", "resize by CSV", "drop by status", "re-rack by YAML"],
)
def test_a_node_under_a_job_is_left_alone(cluster, file):
    import_fleet(TWO_RACKS, ACTOR)
    cluster.submit(1, on="A")
    with pytest.raises(Conflict, match="a1"):
        import_fleet(file, ACTOR)
    assert [rack.name for rack in Rack.objects.all()] == ["A", "B"]


def test_a_node_left_out_by_mistake_comes_back_with_its_health_and_holds(cluster):
    import_fleet(TWO_RACKS, ACTOR)
    cluster.fail("a1")
    cluster.hold("a2")
    assert import_fleet(ONLY_B, ACTOR).racks_removed == ["A"]
    assert cluster.submit(32).state == "queued"
    import_fleet(TWO_RACKS, ACTOR)
    assert (cluster.equipment("a1").health, cluster.equipment("a2").holds.count()) == ("failed", 1)


def test_a_table_of_the_same_fleet_changes_nothing_under_a_job(cluster):
    import_fleet(TWO_RACKS, ACTOR)
    cluster.submit(1, on="A")
    changes = import_fleet(b"rack;node;gpus\nB;b[1-18];4\nA;a[1-18];4\nA;switch;0", ACTOR)
    assert (changes.nodes_added, changes.nodes_removed, changes.nodes_changed) == ([], [], [])
    assert changes.notes == ["Left out 1 row with no GPUs."]


def test_a_gpu_column_sizes_the_nodes_within_reason(cluster):
    import_fleet(b"rack,node,gpus\nA,a[1-2],8", ACTOR)
    with pytest.raises(Invalid, match="a1 has 1,000,000 GPUs"):
        import_fleet(b"rack,node,gpus\nA,a[1-2],1000000", ACTOR)
    assert Gpu.objects.count() == 16


def test_nodes_need_not_have_four_gpus(cluster):
    import_fleet(ONLY_B, ACTOR, gpus_per_node=8)
    assert import_fleet(ONLY_B, ACTOR).gpus == 144
    import_fleet(ONLY_B, ACTOR, gpus_per_node=2)
    assert (Gpu.objects.count(), cluster.submit(gpus=4).on) == (36, ["b1", "b2"])


def test_jobs_are_sized_against_the_latest_import(cluster):
    cluster.racks(4, 4)
    assert cluster.submit(8).slice_nodes == 4
    cluster.racks(8, 8)
    assert cluster.submit(8).slice_nodes == 8
