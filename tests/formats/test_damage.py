"""Whatever happens to a file, each reader answers with a result or a one-line refusal."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.clusters.fleet_file import read_fleet
from apps.clusters.snapshot import Snapshot
from apps.formats.errors import FormatError
from tests.formats.test_fleet import seeded
from tests.formats.test_fleet_table import NETBOX
from tests.formats.test_topology_yaml import BLOCKS, TREE
from tests.wiring.test_inspect import TOPOLOGY, gang, kubectl, node, slurm_json

OBJECTS = [node("a1"), node("b1"), *gang("job", "a1")]
JUNK = ["", "\n", "-", ":", ",", '"', "[", "{}", "[]", "null", "1e999", "\x1b", "\t", "*a", "é"]


def read_snapshot(data):
    snapshot = Snapshot()
    snapshot.add(data)
    return snapshot.view()


def is_answered(read, text):
    try:
        return bool(read(text.encode()))
    except FormatError as error:
        return str(error).isprintable()


def paths(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from ((key, *rest) for rest in [(), *paths(value[key])])


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_fleet, NETBOX),
        (read_fleet, TREE + BLOCKS),
        (read_fleet, yaml.safe_dump_all(OBJECTS)),
        (read_snapshot, kubectl(*OBJECTS)),
        (read_snapshot, TOPOLOGY + "".join(slurm_json())),
    ],
    ids=["table", "topology.yaml", "Kubernetes YAML", "Kubernetes JSON", "Slurm"],
)
@settings(seeded, max_examples=60)
@given(st.integers(0, 2_000), st.integers(0, 12), st.sampled_from(JUNK))
def test_damaged_text(read, text, at, lost, junk):
    at %= len(text)
    assert is_answered(read, text[:at] + junk + text[at + lost :])


@pytest.mark.parametrize(
    ("before", "text"),
    [
        ("", kubectl(*OBJECTS)),
        ("", json.dumps(yaml.safe_load(BLOCKS))),
        *((TOPOLOGY, text) for text in slurm_json()),
    ],
    ids=["Kubernetes", "topology.yaml", "Slurm's nodes", "Slurm's jobs"],
)
def test_a_value_of_the_wrong_type_in_any_place(before, text):
    for *parents, key in paths(json.loads(text)):
        for wrong in None, True, -1, "x", ["x"], {"x": 1}:
            holder = document = json.loads(text)
            for parent in parents:
                holder = holder[parent]
            holder[key] = wrong
            assert is_answered(read_snapshot, before + json.dumps(document))


@pytest.mark.parametrize(
    ("hostlist", "jobs", "message"),
    [("n" * 2_000 + "[1-9]", 1, "longer than 1,000 characters"), ("n[1-9]", 12, "add up to more than 100")],
    ids=["long names", "many lists"],
)
def test_node_lists_of_jobs_are_bounded(monkeypatch, hostlist, jobs, message):
    monkeypatch.setattr("apps.clusters.slurm.view.MAX_SEATS", 100)
    running = [{"job_id": 1, "job_state": "RUNNING", "nodes": hostlist}] * jobs
    with pytest.raises(FormatError, match=message):
        read_snapshot((TOPOLOGY + json.dumps({"jobs": running})).encode())
