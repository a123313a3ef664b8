import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from apps.formats.errors import FormatError
from apps.formats.fleet.topology import LEAVES_AS_RACKS
from tests.formats.test_fleet import RACKS, racks, seeded

TREE = """\
- topology: network
  cluster_default: true
  tree:
    switches:
      - switch: top
        children: west,east
      - switch: west
        nodes: w[2-3],w1
      - switch: east
        nodes: e[09-10]
"""
BLOCKS = """\
- topology: nvlink
  cluster_default: false
  block:
    block_sizes: [2, 4]
    blocks:
      - block: west
        nodes: w[2-3], w1
      - block: planned
      - block: east
        nodes: e[09-10]
"""
FLAT = "- topology: cpus\n  flat: true\n"


def test_blocks_are_the_racks_whichever_topology_is_the_default():
    assert racks(TREE.replace("west", "leaf") + BLOCKS + FLAT) == RACKS


def test_leaf_switches_are_racks_where_the_file_says_so():
    assert racks(f"{LEAVES_AS_RACKS}\n{TREE}") == RACKS


def test_the_blocks_of_several_partitions_add_up():
    other = BLOCKS.replace("nvlink", "hall2").replace("e[09-10]", "x1")
    assert racks(BLOCKS + other) == [*RACKS, ("hall2.east", ["x1"])]


def as_scontrol_prints(*topologies):
    listed = [
        {"topology": "", "block": {}, "flat": False, "tree": {}} | it
        for it in yaml.safe_load("".join(topologies))
    ]
    return yaml.safe_dump(listed, version=(1, 1), explicit_end=True, sort_keys=False)


@pytest.mark.parametrize("default", ["", "SwitchName=leaf Level=0 LinkSpeed=1 Nodes=w[1-3],e[09-10]\n"])
def test_topoconf_gives_the_blocks_that_the_default_topology_lacks(default):
    assert racks(default + as_scontrol_prints(TREE, FLAT, BLOCKS)) == RACKS


def test_topoconf_adds_nothing_to_a_site_with_one_topology():
    shown = "BlockName=west BlockIndex=0 Nodes=w[2-3],w1\nBlockName=east BlockIndex=1 Nodes=e[09-10]\n"
    assert racks(shown + as_scontrol_prints("- topology: default")) == RACKS


def test_the_default_topology_settles_which_nodes_share_a_rack():
    wide = "- {topology: wide, block: {blocks: [{block: both, nodes: 'w[1-3],e[09-10]'}]}}\n"
    assert racks(wide + BLOCKS.replace("false", "true")) == RACKS
    with pytest.raises(FormatError, match="is in two racks"):
        racks(wide + BLOCKS)


@pytest.mark.parametrize("name", ["unknown", "fabric1.unknown", "UNKNOWN-2", "no-topology", "other"])
def test_a_catch_all_block_is_not_a_rack(name):
    assert racks(f"{BLOCKS}      - {{block: {name}, nodes: 'x[1-9]'}}\n") == RACKS
    assert racks(f"BlockName=brother Nodes=a1\nBlockName={name} Nodes=x[1-9]") == [("brother", ["a1"])]
    with pytest.raises(FormatError, match="all in a catch-all block"):
        racks(f"BlockName={name} Nodes=x[1-9]")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FLAT + TREE, "line 3: a switch tree names no NVLink domains"),
        (FLAT, "no topology has a block with nodes"),
        (BLOCKS.replace("nodes: e", "node: e"), "line 9: 'node' does not belong in a block"),
        (BLOCKS.replace("- block: east", "  block: east"), "line 9: 'block' is given twice"),
        (BLOCKS.replace("e[09-10]", "w1"), "line 9: node 'w1' is in two racks"),
        (BLOCKS.replace("e[09-10]", "e[1-999999999]"), "line 9: .* past 200,000 nodes"),
        (BLOCKS.replace("east", "no"), "line 9: `block` should be text"),
        (BLOCKS.replace("blocks:", "racks:"), "line 1: `block` has no `blocks`"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(text, message):
    with pytest.raises(FormatError, match=message):
        racks(text)


@seeded
@given(st.lists(st.text("an01.o-é", min_size=1, max_size=4), min_size=1, unique=True), st.booleans())
def test_any_fleet_that_is_written_out_is_read_back(names, is_flow):
    blocks = [{"block": name, "nodes": f"{name}_[1-2]"} for name in names]
    text = yaml.safe_dump([{"topology": "t", "block": {"blocks": blocks}}], default_flow_style=is_flow)
    assert racks(text) == [(name, [f"{name}_1", f"{name}_2"]) for name in names]
