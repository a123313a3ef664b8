"""GPU types, spines and aliases from each source, and which nodes are servers that are not rack-scale."""

import pytest

from apps.clusters.fleet_file import read_fleet
from apps.clusters.slurm import view as slurm
from apps.formats.errors import FormatError
from apps.formats.fleet.gpu_types import gpu_type_named
from apps.formats.fleet.topology import LEAVES_AS_RACKS, read_topology
from tests.wiring.test_inspect import gang, kubectl, node, report, run

CLIQUE, PRODUCT = "nvidia.com/gpu.clique", "nvidia.com/gpu.product"
HEADER = "rack,node,gpus,gpu_type,spine,alias\n"
BLOCKS = "BlockName=A Nodes=a1\nBlockName=B Nodes=b1\nBlockName=gap\nBlockName=C Nodes=c1\n"


def labelled(name, product="NVIDIA-GB200", gpus=4, labels=None, *, racked=True):
    made = node(name, CLIQUE if racked else "other", gpus)
    made["metadata"]["labels"] |= {PRODUCT: product, **(labels or {})}
    return made


def h100(name, labels=None):
    return labelled(name, "NVIDIA-H100-80GB-HBM3", 8, labels, racked=False)


def traits(text):
    return [(rack.gpu_type, rack.spine, rack.alias) for rack in read_fleet(text.encode()).racks]


RACK = [labelled("a1"), labelled("a2")]


@pytest.mark.parametrize("product", ["NVIDIA-GB200", "nvidia_gb200", "NVIDIA GB200", "NVIDIA-GB200-SHARED"])
def test_a_type_has_one_spelling(product):
    assert gpu_type_named(product) == "GB200"


@pytest.mark.parametrize(
    ("gres", "expected"),
    [("gpu:gb300:4(S:0-1),nic:cx:4", "GB300"), ("gpu:4", ""), ("gpu:1g.5gb:7,gpu:a100:3", "A100")],
)
def test_slurms_type_is_its_gres_type(gres, expected):
    view = slurm.view_of(read_topology(BLOCKS), {"nodes": [{"name": "a1", "gres": gres}]}, None)
    assert view.nodes[0].gpu_type == expected


def test_a_table_need_give_each_value_only_once_for_a_rack():
    rows = "A,a1,4,,,\nA,a2,4,gb200,s1,Row\xa01\nB,b1,8,NVIDIA-GB300,n/a,\n"
    assert traits(HEADER + rows) == [("GB200", "s1", "Row 1"), ("GB300", "", "")]
    assert traits("rack,node\nA,a1") == [(None, None, None)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("A,a2,4,GB300,s1,one", "has the GPU type 'GB300' here, but 'GB200' on line 2"),
        ("A,a2,4,GB200,s2,one", "has the spine 's2' here"),
        ("A,a2,4,GB200,s1,two", "has the alias 'two' here"),
        ("A,a2,8,,,", "same number of GPUs"),
        ("B,b1,8,GB200,s1,", "same number of GPUs"),
        ("B,b1,4,GB200,s1,ONE", "racks 'A' and 'B' are both called"),
        ("B,b1,4,GB200,s1,A", "racks 'A' and 'B' are both called"),
        ("B,b1,4,GB200,S1,", "spell a spine one way"),
        (f"B,b1,4,{'G' * 101},s1,", "longer than 100"),
        ("B,b1,4,GB200,s\x1b1,", "control"),
        ("B,b1,4,GB200,s1,#REF!", "spreadsheet's error"),
    ],
)
def test_a_bad_value_names_its_line(row, cause):
    with pytest.raises(FormatError, match=f"line 3.*{cause}"):
        traits(f"{HEADER}A,a1,4,GB200,s1,one\n{row}")


@pytest.mark.parametrize(
    ("text", "spines"),
    [
        (BLOCKS + "BlockSizes=18", [None] * 3),
        (BLOCKS + "BlockSizes=18,36,72", ["A..B", "A..B", "C"]),
        (BLOCKS + "BlockSizes=18,72", ["A..C"] * 3),
        (
            BLOCKS + "AggregatedBlock=A,B,gap,C BlockSize=72\nAggregatedBlock=A,B BlockSize=36",
            ["A..B", "A..B", "C"],
        ),
        (
            f"{LEAVES_AS_RACKS}\nSwitchName=core Switches=s[1-2]\nSwitchName=s1 Switches=l[1-2]\n"
            "SwitchName=s2 Switches=l3\n" + "".join(f"SwitchName=l{n} Nodes=n{n}\n" for n in (1, 2, 3)),
            ["s1", "s1", "s2"],
        ),
        (
            "- topology: t\n  block:\n    block_sizes: [18, 36]\n    blocks:\n"
            + "".join(f"    - {{block: {name}, nodes: {name}1}}\n" for name in "ABC"),
            ["A..B", "A..B", "C"],
        ),
        (
            f"{LEAVES_AS_RACKS}\n- topology: t\n  tree:\n    switches:\n"
            "    - {switch: s, children: l1}\n    - {switch: l1, nodes: n1}\n",
            ["s"],
        ),
    ],
    ids=["one size", "pairs", "fours", "scontrol", "tree", "blocks in YAML", "tree in YAML"],
)
def test_slurms_spine_is_the_next_level_up(text, spines):
    assert [spine for _, spine, _ in traits(text)] == spines


@pytest.mark.parametrize("sizes", ["18,x", "0,18", "18,20"])
def test_bad_block_sizes_name_their_line(sizes):
    with pytest.raises(FormatError, match="line 5: the block size"):
        traits(f"{BLOCKS}BlockSizes={sizes}")


def test_inspect_gives_each_racks_traits_and_the_figures_of_each_type():
    labels = {"fabric.topograph.run/tier-1": "s1", "mine": "s2", "node.coreweave.cloud/rack": "dh1-07"}
    text = kubectl(*RACK, *(labelled(f"b{n}", "NVIDIA-GB300", 8, labels) for n in range(4)))
    found = report(text)
    assert [(it["gpu_type"], it["spine"], it["alias"]) for it in found["by_rack"]] == [
        ("GB200", "", ""),
        ("GB300", "s1", "dh1-07"),
    ]
    assert [(it["gpu_type"], sum(it["gpus"].values()), it["usable_ratio"]) for it in found["by_type"]] == [
        ("GB300", 32, 1),
        ("GB200", 8, 1),
    ]
    assert report(text, "--spine-label", "mine")["by_rack"][1]["spine"] == "s2"
    assert "B      GB300     s1     dh1-07" in run(text).stdout
    assert "GB200: 1 rack, 2 nodes, 100.0% usable" in run(text).stdout


def test_servers_and_their_jobs_are_in_no_figure():
    alone = [h100("h1"), h100("h2", {CLIQUE: "itself.0"}), labelled("h3", "", 8, racked=False)]
    pending = gang("for-them", "", "")
    pending[0]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] = 8
    text = kubectl(*RACK, *alone, *gang("wide", "h1", "h2"), *pending, *gang("ours", "a1"))
    found = report(text)
    assert [(it["name"], it["gpus"]) for it in found["servers"]] == [("h1", 8), ("h2", 8), ("h3", 8)]
    assert found | {"servers": []} == report(kubectl(*RACK, *gang("ours", "a1")))
    assert "2 H100-80GB-HBM3 servers with 16 GPUs: h1 and h2" in run(text).stdout


@pytest.mark.parametrize("product", ["NVIDIA-GB200", "NVIDIA-GB300", ""])
def test_a_rack_scale_node_without_its_domain_is_still_unknown(product):
    found = report(kubectl(*RACK, labelled("a3", product, racked=False)))
    assert (found["gpus"]["unknown"], found["servers"]) == (4, [])


def test_many_servers_do_not_choose_the_rack_label():
    servers = [h100(f"h{n}", {"cloud.google.com/gce-topology-subblock": "x"}) for n in range(9)]
    assert list(report(kubectl(*RACK, *servers))["nodes_by_rack"]) == ["A"]


def test_a_fleet_file_leaves_servers_out_with_a_note():
    fleet = read_fleet(kubectl(*RACK, h100("h1")).encode())
    assert (fleet.node_count, fleet.racks[0].gpu_type) == (2, "GB200")
    assert fleet.notes == ("Left out, as not rack-scale, 1 H100-80GB-HBM3 server with 8 GPUs: h1.",)
