"""`inspect` on what Slurm sites really print: two racks of four nodes, and so slices of four."""

import json

import pytest
from click.testing import CliRunner

from rackconsole.cli.inspect import inspect

BLOCKS = "BlockName=A Nodes=a[1-4]\nBlockName=B Nodes=b[1-4]\n"


def report(states=(), jobs=(), blocks=BLOCKS):
    names = [f"{rack}{number}" for rack in "ab" for number in range(1, 5)]
    nodes = [{"name": it, "gres": "gpu:4", "state": dict(states).get(it, "IDLE").split("+")} for it in names]
    return inspected(blocks, json.dumps({"nodes": nodes}), json.dumps({"jobs": list(jobs)}))


def inspected(*parts):
    return json.loads(CliRunner().invoke(inspect, ["-", "--json"], input="\n".join(parts)).stdout)


def running(number, node):
    return {"job_id": number, "job_state": ["RUNNING"], "nodes": node, "gres_detail": ["gpu:4(IDX:0-3)"]}


def pending(number, reason):
    asks = {"node_count": 4, "tres_per_node": "gres/gpu:4"}
    return {"job_id": number, "job_state": ["PENDING"], "state_reason": reason} | asks


def test_blocked_nodes_and_those_of_hidden_jobs_complete_no_slice():
    assert report()["slices"] == 2
    assert report({"a4": "IDLE+BLOCKED"})["slices"] == 1
    hidden = report({"a1": "ALLOCATED", "b1": "MIXED"})
    assert (hidden["slices"], hidden["gpus"]["held"]) == (0, 8)
    assert any("PrivateData" in note for note in hidden["notes"])


@pytest.mark.parametrize("between", ["\n   ", " "])
def test_nodes_may_be_given_as_text(between):
    states = {"a1": "IDLE+BLOCKED", "a2": "IDLE+DRAIN Reason=fan State=IDLE [root@2026-01-01]", "a3": "DOWN*"}
    nodes = [
        between.join(
            [f"NodeName={it} Arch=aarch64", "CPUAlloc=0", "Gres=gpu:4(S:0-1)", "OS=Linux 6.8 #1 SMP"]
        )
        + f"{between}State={states.get(it, 'IDLE')}\n"
        for it in (f"{rack}{number}" for rack in "ab" for number in range(1, 5))
    ]
    found = inspected(BLOCKS, *nodes, '{"jobs": []}')
    assert (found["slices"], found["gpus"]["held"], found["gpus"]["failed"]) == (1, 8, 4)
    assert "4 GPUs held, on a2: drained in Slurm: fan State=IDLE." in found["notes"]


def test_a_block_of_any_name_that_outgrows_the_nvl72_beside_it_is_no_rack():
    found = inspected("BlockName=A Nodes=a[1-18]", "BlockName=default Nodes=x[1-20]")
    assert (found["racks"], found["slices"], found["gpus"]["unknown"]) == (1, 1, 80)


@pytest.mark.parametrize("name", ["unknown", "unmapped", "no-nvlink", "gb200_orphans", "none"])
def test_the_nodes_of_a_catch_all_block_are_unknown(name):
    found = report(blocks=BLOCKS.replace("=B", f"={name}"))
    assert (found["racks"], found["slices"], found["gpus"]["unknown"]) == (1, 1, 16)
    assert any("catch-all" in note for note in found["notes"])


def test_a_job_at_a_limit_is_pending_but_not_blocked_by_racks():
    jobs = [running(1, "a1"), running(2, "b1"), pending(3, "QOSMaxGRESPerUser"), pending(4, "Resources")]
    found = {job["name"]: job for job in report(jobs=jobs)["pending"]}
    assert {name: job["is_blocked_by_racks"] for name, job in found.items()} == {"3": False, "4": True}
    assert "QOSMaxGRESPerUser" in found["3"]["reason"]
