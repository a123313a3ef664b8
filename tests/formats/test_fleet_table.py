import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.clusters.fleet_file import read_fleet
from apps.formats.errors import FormatError
from tests.formats.test_fleet import RACKS, racks, seeded

NETBOX = """\
Name,Status,Tenant,Site,Location,Rack,Role,Manufacturer,Type,IP Address,Comments
w2,Active,,Oslo,Hall 1,west,Compute Tray,NVIDIA,GB200,10.0.0.2/24,"New fans,
twice"
e09,Active,,Oslo,Hall 2,east,Compute Tray,NVIDIA,GB200,,
w3,Offline,,Oslo,Hall 1,west,Compute Tray,NVIDIA,GB200,,
nvsw1,Active,,Oslo,Hall 1,west,NVSwitch Tray,NVIDIA,GB200,,
,Active,,Oslo,Hall 1,west,Power Shelf,Acme,PS33,,
edge,Active,,Oslo,,,Router,Acme,R1,,
w1,Active,,Oslo,Hall 1,west,Compute Tray,NVIDIA,GB200,,
e10,Active,,Oslo,Hall 2,east,Compute Tray,NVIDIA,GB200,,
e11,Planned,,Oslo,Hall 2,east,Compute Tray,NVIDIA,GB200,,
"""


def test_netbox_export_gives_its_compute_trays_and_says_what_it_left_out():
    assert racks(NETBOX) == RACKS
    assert read_fleet(NETBOX.encode()).notes == (
        "Left out 3 rows for switches, power and other equipment.",
        "Left out 1 row with the status planned.",
        "A status does not take a node out of service, so hold w3.",
    )


def test_a_gpu_column_tells_nodes_from_other_servers():
    text = "name,rack,role,cf_gpu_count\nn1,a,GPU server,8\nlogin,a,Head node,\nn2,a,Spare,8\n"
    nodes = read_fleet(text.encode()).racks[0].nodes
    assert [(node.name, node.gpus) for node in nodes] == [("n1", 8), ("n2", 8)]


@pytest.mark.parametrize(
    "text",
    [
        'rack,nodes\nwest,"w[2-3], w1"\neast,e[09-10]',
        "Our racks\n\n HOST NAME ; Rack_Name\nw[2-3];west\n;\n# by the door\nw1 ; west\ne09,e10;east",
        "| Rack | Node |\n|---|---|\n| west | w[2-3,1] |\n| east | e[09-10] |",
    ],
)
def test_a_table_may_be_typed_in_many_ways(text):
    assert racks(text) == RACKS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rack,node\n", "no nodes under the header on line 1"),
        ("cabinet,node\na,n1", "line 1: the header has no column for rack"),
        ("rack,node\na,n1\n,n2", "line 3, column 'rack': the cell is empty"),
        ("rack,node\na,n1\n#N/A,n2", "line 3, column 'rack': '#N/A' is a spreadsheet's error"),
        ("rack,node\na,n1\nTotal,1", "line 3, column 'rack': 'Total' is not a name"),
        ("rack,node\na,n1\nA,n2", "line 3, column 'rack': 'A' differs from 'a' on line 2"),
        ("rack,node\na,n1\na,n2\nb,n2", r"line 4: node 'n2' is in two racks, 'a' \(line 3\)"),
        ("rack,nodes\na,18", "line 2, column 'nodes': '18' is a number"),
        ("rack,nodes\na,n1 n2", "line 2, column 'nodes': .* is not a host list"),
        ("rack,nodes\na,n1,n2", "line 2: the row has 3 cells"),
        ("rack,node\na,n[1-999999999]", "line 2, .* past 200,000 nodes"),
        ("rack,node,gpus\na,n1,4\na,n2,8", "line 3, column 'gpus': '8' differs from '4' on line 2"),
        ("rack,node,gpus\na,n1,4\na,n2,", "line 3, column 'gpus': the cell is empty"),
        ("rack,node,gpus\na,n1,four", "line 2, column 'gpus': 'four' is not a number"),
        ("rack,name,role\na,n1,GPU\na,n2,Storage", "line 3, column 'role': .* keep only the GPU nodes"),
        ("rack,name,site\na,n1,Oslo\na,n2,Bergen", "line 3, column 'site': .* two racks 'a'"),
        ("rack,node" + ",x" * 999, "line 1: the header has more than 1,000 columns"),
    ],
    ids=lambda value: value[:30],
)
def test_a_doubtful_table_is_refused_with_its_line_and_cause(text, message):
    with pytest.raises(FormatError, match=message):
        racks(text)


def test_a_rack_is_one_however_its_accent_was_typed():
    assert racks("rack,node\n\xe9,n1\ne\u0301,n2") == [("\xe9", ["n1", "n2"])]


names = st.text('ab09-_./ "é', max_size=5).map("n{}x".format)


@seeded
@given(
    st.dictionaries(names, names, min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]),
)
def test_any_fleet_that_a_spreadsheet_saves_is_read_back(rack_of_node, delimiter, quoting, encoding):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(
        [("Node", "Rack"), *rack_of_node.items()]
    )
    found = racks(file.getvalue().encode(encoding))
    assert {node: rack for rack, nodes in found for node in nodes} == rack_of_node
