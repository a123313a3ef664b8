import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.clusters.fleet_file import MAX_FILE_BYTES, read_fleet
from apps.formats.errors import FormatError
from apps.formats.fleet.topology import LEAVES_AS_RACKS

seeded = settings(derandomize=True, deadline=None, database=None)

TOPOLOGY = "# Hall é\nBlockName=west Nodes=w[2-3],w1\nBlockName=east Nodes=e[09-10]\nBlockSizes=2,4\n"
RACKS = [("west", ["w2", "w3", "w1"]), ("east", ["e09", "e10"])]


def racks(data):
    inventory = read_fleet(data if isinstance(data, bytes) else data.encode())
    return [(rack.name, [node.name for node in rack.nodes]) for rack in inventory.racks]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings_and_line_ends_do_not_matter(encoding, newline):
    assert racks(TOPOLOGY.replace("\n", newline).encode(encoding)) == RACKS


@pytest.mark.parametrize(
    "west",
    [
        "blockname=west NODES=w[2-3],w1",
        "\n\t BlockName = west\tNodes = w[2 , 3], w1  # by the door\n \n",
        "BlockName=west \\\n  Nodes=w[2-3],\\ # and one more\n  w1",
        'BlockName="west" Nodes="w[2-3],w1"',
        "Nodes=w[2-3],w1 BlockName=west",
        "BlockName=planned\nBlockName=west Nodes=w[2-3],w1",
    ],
)
def test_a_block_may_be_typed_in_many_ways(west):
    assert racks(f"{west}\nBlockName=east Nodes=e[09-10]\\") == RACKS


def test_scontrol_aggregated_and_empty_blocks_are_not_racks():
    output = (
        "BlockName=west BlockIndex=0 Nodes=w[2-3],w1 BlockSize=2\n"
        "BlockName=east BlockIndex=1 Nodes=e[09-10] BlockSize=2\n"
        "BlockName=north BlockIndex=2 Nodes= BlockSize=2\n"
        "AggregatedBlock=west,east BlockIndex=3 Nodes=e[09-10],w[1-3] BlockSize=4\n"
    )
    assert racks(output) == RACKS
    assert read_fleet(output.encode()).notes == ("Left out north, with no nodes.",)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "the file is empty"),
        (b"\xef\xbb\xbf \r\n", "the file is empty"),
        (b"#BlockName=a Nodes=n1\nBlockName=b", "line 2: block 'b' has no Nodes="),
        (b"# notes\nhello", "line 2: expected BlockName=.* rack,node, but found 'hello'"),
        (b"BlockName=a Nodes=n1\nSwitchName=s Nodes=n2", "line 2: a topology has blocks or switches"),
        (b"BlockName=a Nodes=n1,\\\n\nn2", "line 3: expected"),
        (b"BlockSizes=18", "names no racks"),
        (b"# old\n#BlockName=a Nodes=n1\nBlockSizes=1", "line 2: every block is commented out"),
        (b"\nSwitchName=leaf Nodes=n[1-4]", "line 2: a switch tree names no NVLink domains"),
        (b"BlockName=a Nodes=n1\nBlockName=b Nodes=n1", r"line 2: node 'n1' is in two racks, 'a' \(line 1\)"),
        (b"BlockName=a Nodes=n[1-3],n2", "line 1: node 'n2' is listed twice"),
        (b"BlockName=a Nodes=n1\nBlockName=a Nodes=n2", "line 2: rack 'a' is already named on line 1"),
        (b"BlockName=a \\\n Nodes=n1\nInclude more.conf", "line 3: expected .* 'Include more.conf'"),
        (b"BlockName=a\nNodes=n1", "line 2: expected"),
        (b"BlockName=a Nodes=n1 n2", "line 1: expected .* 'n2'"),
        (b"BlockName=a Node=n1", "line 1: 'Node' does not belong on a BlockName line"),
        (b"BlockName=a Nodes=n1 nodes=n2", "line 1: 'nodes' is given twice"),
        (b"BlockName= Nodes=n1", "line 1: the rack has no name"),
        (b"BlockName=a Nodes=n[1-", "line 1: .* is not a host list"),
        (b"BlockName=a Nodes=" + b"n" * 201, "line 1: the node name .* longer than 200"),
        (b"BlockName=a\x1b[2J Nodes=n1", "line 1: the rack name .* control"),
        (b"BlockName=a Nodes=n\xe9", "line 1: the node name .* not UTF-8"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "line 3: this is binary data"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(data, message):
    with pytest.raises(FormatError, match=message):
        read_fleet(data)


def test_an_oversized_file_is_refused():
    with pytest.raises(FormatError, match="larger than 128 MiB"):
        read_fleet(bytes(MAX_FILE_BYTES + 1))


def test_the_node_limit_covers_the_whole_file():
    with pytest.raises(FormatError, match="line 2: the file has more than 200,000 nodes"):
        racks("BlockName=a Nodes=a[1-100000]\nBlockName=b Nodes=b[0-100000]")


def test_a_vast_range_is_refused_without_being_expanded():
    tracemalloc.start()
    try:
        with pytest.raises(FormatError, match=r"line 1: .* past 200,000 nodes"):
            racks("BlockName=a Nodes=n[1-999999999]")
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


names = st.text("abzAZ09-_./<é", min_size=1, max_size=6)


@seeded
@given(st.dictionaries(names, names, min_size=1, max_size=12), st.sampled_from(["", " ", "\t", " \\\n"]))
def test_any_fleet_that_is_written_out_is_read_back(rack_of_node, gap):
    fleet = {}
    for node, rack in rack_of_node.items():
        fleet.setdefault(rack, []).append(node)
    lines = [f"BlockName{gap}={gap}{rack} Nodes={f',{gap}'.join(nodes)}" for rack, nodes in fleet.items()]
    assert racks("\n".join(lines)) == list(fleet.items())


@seeded
@given(st.integers(0, len(TOPOLOGY)), st.integers(0, 8), st.binary(max_size=8))
def test_a_damaged_file_gives_a_sound_fleet_or_a_one_line_error(at, lost, junk):
    data = TOPOLOGY.encode()
    try:
        nodes = [node for _, nodes in racks(data[:at] + junk + data[at + lost :]) for node in nodes]
    except FormatError as error:
        assert str(error).isprintable()  # noqa: PT017
    else:
        assert len(set(nodes)) == len(nodes) > 0


@pytest.mark.parametrize(
    "tree",
    [
        "SwitchName=top Switches=west,east\nSwitchName=west Nodes=w[2-3],w1\nSwitchName=east Nodes=e[09-10]",
        "SwitchName=west Level=0 LinkSpeed=1 Nodes=w[2-3],w1\n"
        "SwitchName=east Level=0 LinkSpeed=1 Nodes=e[09-10]\n"
        "SwitchName=top Level=1 LinkSpeed=1 Nodes=e[09-10],w[1-3] Switches=west,east\n"
        "SwitchName=core Level=2 LinkSpeed=1 Nodes=e[09-10],w[1-3]\n",
    ],
    ids=["topology.conf", "scontrol"],
)
def test_leaf_switches_are_racks_where_the_file_says_so(tree):
    assert racks(f"{tree}\n{LEAVES_AS_RACKS}") == RACKS


def test_a_generated_file_keeps_its_commented_blocks_out():
    text = (
        "####\n# Generated: do not edit\n####\n\n"
        "# Three nodes\nBlockName=west Nodes=w2,w3,w1\n"
        "# Too few nodes\n#BlockName=north Nodes=n1\n"
        "BlockName=east Nodes=e09,e10\nBlockSizes=2\n"
    )
    assert racks(text) == RACKS


def test_the_examples_describe_the_same_racks():
    examples = Path(__file__).parents[2] / "examples"
    assert (
        racks((examples / "fleet.csv").read_bytes()) == racks((examples / "topology.conf").read_bytes())[:2]
    )
