from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts.models import Team
from apps.control.services.importing import import_fleet
from apps.control.services.reserving import reserve
from apps.errors import Conflict, Invalid
from apps.fleet.models import Rack
from apps.fleet.selectors import hardware_by_type
from tests.cluster import ACTOR
from tests.formats.test_rack_traits import kubectl, labelled

MIXED = b"rack,node,gpus,gpu_type,spine,alias\nA,a[1-2],4,GB200,s1,one\nB,b[1-2],8,GB300,s2,two\n"
STORED = [("GB200", "s1", "one"), ("GB300", "s2", "two")]


def stored():
    return list(Rack.objects.values_list("gpu_type", "spine", "alias"))


@pytest.fixture(autouse=True)
def mixed(cluster):
    import_fleet(MIXED, ACTOR)


@pytest.mark.parametrize(
    "file", [b"rack,node,gpus\nA,a[1-2],4\nB,b[1-2],8", b"BlockName=A Nodes=a[1-2]\nBlockName=B Nodes=b[1-2]"]
)
def test_what_a_file_does_not_say_stays(file):
    changes = import_fleet(file, ACTOR)
    assert (changes.racks_changed, changes.nodes_changed, stored()) == ([], [], STORED)
    assert {name: it.gpus_per_node for name, it in hardware_by_type().items()} == {"GB200": 4, "GB300": 8}


def test_the_preview_and_the_result_name_each_change():
    file = MIXED.replace(b"GB300,s2,two", b"VR200,,2nd")
    expected = ["B: GPU type GB300 to VR200", "B: spine s2 to (none)", "B: alias two to 2nd"]
    assert (import_fleet(file, ACTOR, dry_run=True).racks_changed, stored()) == (expected, STORED)
    assert (import_fleet(file, ACTOR).racks_changed, stored()[1]) == (expected, ("VR200", "", "2nd"))
    assert "VR200" in hardware_by_type()


def test_a_type_does_not_change_under_a_job(cluster):
    cluster.submit(1, gpu_type="GB300")
    with pytest.raises(Conflict, match="b1"):
        import_fleet(MIXED.replace(b"GB300", b"VR200"), ACTOR)


def test_a_typed_alias_outlasts_labels_and_empty_cells_and_is_not_given_away():
    Rack.objects.filter(name="A").update(alias="mine", alias_is_typed=True)
    with pytest.raises(Invalid, match="line 3: rack A is already called 'mine'"):
        import_fleet(MIXED.replace(b"one", b"").replace(b"two", b"mine"), ACTOR)
    import_fleet(MIXED.replace(b"one", b""), ACTOR)
    import_fleet(kubectl(labelled("a1", labels={"rackconsole/alias": "label"})).encode(), ACTOR)
    assert stored() == [("GB200", "s1", "mine")]


def test_a_reserved_node_does_not_enter_a_rack_that_another_team_has_at_the_same_time(cluster):
    Team.objects.bulk_create(Team(name=name) for name in ("vision", "speech"))
    tomorrow = timezone.now() + timedelta(days=1)
    reserve(Rack.objects.get(name="B"), ACTOR, team="speech", starts_at=tomorrow)
    reserve(cluster.equipment("a1"), ACTOR, team="vision")
    reserve(cluster.equipment("a2"), ACTOR, team="vision", ends_at=tomorrow)
    with pytest.raises(Conflict, match=r"node a1, reserved for team vision .* team speech"):
        import_fleet(b"rack,node\nA,a2\nB,a1\nB,b[1-2]", ACTOR)
    assert import_fleet(b"rack,node\nA,a1\nB,a2\nB,b[1-2]", ACTOR).nodes_changed == ["a2"]
