import json

import pytest
import yaml
from click.testing import CliRunner

from apps.clusters.fleet_file import read_fleet
from apps.formats.errors import FormatError
from rackconsole.cli.inspect import inspect
from tests.harness import assert_one_line_error

TOPOLOGY = "BlockName=A Nodes=a[1-4]\nBlockName=B Nodes=b[1-4]\n"
NAMES = [f"{rack}{number}" for rack in "ab" for number in range(1, 5)]


def node(name, label="nvidia.com/gpu.clique", gpus=4):
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": {label: name[0].upper()}},
        "status": {"capacity": {"nvidia.com/gpu": gpus}, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def gang(name, *nodes):
    metadata = {"namespace": "ml", "ownerReferences": [{"kind": "Job", "name": name}]}
    containers = [{"resources": {"limits": {"nvidia.com/gpu": 4}}}]
    return [
        {
            "kind": "Pod",
            "metadata": metadata | {"name": f"{name}-{rank}"},
            "spec": {"nodeName": on, "containers": containers},
        }
        for rank, on in enumerate(nodes)
    ]


def kubectl(*items):
    return json.dumps({"kind": "List", "items": items}, indent=2)


def slurm_json(name="wide"):
    nodes = [{"name": name, "gres": "gpu:4", "state": ["DOWN" if name == "b4" else "IDLE"]} for name in NAMES]
    asks = {"user_name": "ann", "tres_per_node": "gres/gpu:4"}
    jobs = [
        asks | {"job_id": 1, "name": name, "job_state": ["RUNNING"], "node_count": 2, "nodes": "a1,b1"},
        asks | {"job_id": 2, "name": "big", "job_state": ["PENDING"], "node_count": 4},
    ]
    return json.dumps({"nodes": nodes}, indent=2) + "\n", json.dumps({"jobs": jobs}) + "\n"


def run(text, *options):
    return CliRunner().invoke(inspect, ["-", *options], input=text)


def report(text, *options):
    return json.loads(run(text, "--json", *options).stdout)


@pytest.fixture(autouse=True)
def topology(console):
    (console.folder / "one.conf").write_text(TOPOLOGY)


def test_kubectl_output_gives_the_table_with_split_and_blocked_jobs():
    pods = gang("wide", "a1", "b1") + gang("big", *[""] * 4) + gang("small", "") + gang("huge", *[""] * 8)
    assert run(kubectl(*map(node, NAMES), *pods)).stdout.splitlines() == [
        "                                           GPUs",
        "RACK   NODES  IDLE  USABLE  FRAGMENTATION  SPLIT  STRANDED",
        "A          4     3    0.0%         100.0%      4        12",
        "B          4     3    0.0%         100.0%      4        12",
        "TOTAL      8     6    0.0%         100.0%      8        24",
        "",
        "2 racks, 8 nodes. 0 slices of 4 could start now.",
        "",
        "Running, but split across racks:",
        "  ml/wide (ml, 2 nodes): in A and B",
        "",
        "Pending, blocked by rack boundaries:",
        "  ml/big (ml, 4 nodes): 6 nodes are idle, but no rack has more than 3",
        "",
        "Pending, for other reasons:",
        "  ml/small (ml, 1 node): there is room for it",
        "  ml/huge (ml, 8 nodes): it needs 8 idle nodes, and the cluster has 6",
        "",
        "Notes:",
        "  What ml/wide and ml/big must keep in one rack is a guess, as the cluster does not say.",
    ]


def test_slurm_output_reads_alike_from_files_and_from_one_pipe_in_any_order(console):
    nodes, jobs = slurm_json()
    (console.folder / "nodes.json").write_text(nodes)
    found = json.loads(console.run("inspect", "-", "nodes.json", "one.conf", "--json", stdin=jobs).stdout)

    assert found == report(TOPOLOGY + nodes + jobs) == report(jobs.strip() + nodes + TOPOLOGY)
    assert (found["racks"], found["nodes"], found["gpus"]["failed"], found["notes"]) == (2, 8, 4, [])
    assert [job["name"] for job in found["split"]] == ["1 wide"]
    assert [job["is_blocked_by_racks"] for job in found["pending"]] == [True]


def test_a_topology_alone_says_what_it_assumes_and_takes_a_slice_size():
    found = report(TOPOLOGY, "--slice", "3")
    assert (found["slices"], found["usable_ratio"]) == (2, 0.75)
    assert "Without `squeue --json`, no GPU counts as busy." in found["notes"]


def test_a_table_gives_its_gpu_counts_and_says_what_it_left_out():
    found = report("rack,node,gpus\nA,a[1-4],8\nA,switch,0\n")
    assert (found["nodes"], sum(found["gpus"].values())) == (4, 32)
    assert found["notes"] == [
        "Left out 1 row with no GPUs.",
        "A table gives no state, so every node counts as healthy, and no GPU counts as busy.",
    ]


def test_a_topology_in_yaml_goes_with_slurms_json():
    blocks = [{"block": "A", "nodes": "a[1-4]"}, {"block": "B", "nodes": "b[1-4]"}]
    topology, state = [{"topology": "t", "block": {"blocks": blocks}}], "".join(slurm_json())
    assert report(yaml.safe_dump(topology) + state) == report(TOPOLOGY + state)
    assert report(json.dumps(topology, indent=2)) == report(TOPOLOGY)


def test_nodes_are_in_no_rack_until_their_label_is_named():
    text = kubectl(*(node(name, "example.com/rack") for name in NAMES))
    assert (report(text)["racks"], report(text)["gpus"]["unknown"]) == (0, 32)
    assert "(in no rack)" in run(text).stdout
    assert report(text, "--rack-label", "example.com/rack")["racks"] == 2


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_control_characters_never_reach_the_terminal(options):
    output = run(TOPOLOGY + "".join(slurm_json("x\x1b]0;\x07\x9b\u202e\ny")), *options).stdout
    assert "1 x\\" in output
    assert output.replace("\n", "").isprintable()


def test_files_and_standard_input_add_up_to_one_fleet(console):
    result = console.run("inspect", "one.conf", "-", "--json", stdin="BlockName=B Nodes=b[4-5]\n")

    fleet = json.loads(result.stdout)
    assert (fleet["racks"], fleet["nodes"], fleet["nodes_by_rack"]["B"][-2:]) == (2, 9, ["b4", "b5"])


def test_a_missing_file_gets_one_line(console):
    assert_one_line_error(console.run("inspect", "one.conf", "missing.conf"), "missing.conf: No such file")


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ('{\n"jobs": []}\nBlockName=D Nodes=d[1-\n', "line 3"),
        (TOPOLOGY + '{"nodes": [', "line 3: this is not valid JSON"),
        (TOPOLOGY + '{"jobs": []}\n{"jobs": []}', "given twice"),
        ('{"nodes": []}', "add the output of `scontrol show topology`"),
        ('{"racks": []}', "neither from kubectl nor"),
        (kubectl(*gang("alone", "a1")), "no node with GPUs"),
        ("rack,node,gpus\nA,a1,99999999999\n", "the most is 32"),
        (kubectl(node("a1", gpus=999), node("a2")), "a1 has 999 GPUs"),
        (
            TOPOLOGY + '{"nodes": [{"name": "a1", "gres": "gpu:99999999999", "state": ["IDLE"]}]}',
            "the most is 32",
        ),
    ],
    ids=[
        "topology",
        "cut short",
        "twice",
        "no topology",
        "other JSON",
        "only pods",
        "GPUs in a table",
        "GPUs on Kubernetes",
        "GPUs on Slurm",
    ],
)
def test_bad_input_names_its_cause(text, mention):
    result = run(text)
    assert (result.exit_code, result.stdout) == (1, "")
    assert mention in result.stderr


def test_a_node_cannot_be_in_two_racks(console):
    result = console.run("inspect", "one.conf", "-", stdin="BlockName=C Nodes=a3\n")
    assert_one_line_error(result, "a3 is in both A and C")


def test_it_loads_neither_django_nor_celery_and_makes_no_data_folder(console):
    imports = console.run("inspect", "one.conf", PYTHONPROFILEIMPORTTIME="1").stderr.split()

    assert "apps.clusters.fleet_file" in imports
    assert not {"django", "celery"} & set(imports)
    assert not console.data_dir.exists()


@pytest.mark.parametrize("dump", [lambda nodes: kubectl(*nodes), yaml.safe_dump_all], ids=["json", "yaml"])
def test_kubernetes_nodes_are_a_fleet_file(dump):
    fleet = read_fleet(dump([node(name, gpus=8) for name in NAMES]).encode())
    assert [(rack.name, len(rack.nodes), rack.nodes[0].gpus) for rack in fleet.racks] == [
        ("A", 4, 8),
        ("B", 4, 8),
    ]


@pytest.mark.parametrize(
    ("odd", "mention"),
    [
        (node("a2", gpus=8), "'a1' has 4 GPUs and 'a2' has 8 GPUs"),
        (node("a2", label="other"), "'a2' has no rack label"),
        (node("a\x1b"), "is not a name"),
        (node("a2") | {"kind": "node"}, "'node' is not a kind"),
    ],
)
def test_a_fleet_file_with_an_odd_node_is_refused(odd, mention):
    with pytest.raises(FormatError, match=mention):
        read_fleet(kubectl(node("a1"), odd).encode())
