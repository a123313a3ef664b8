import pytest

from apps.clusters.slurm import view_of
from apps.clusters.view import Condition, NodeView
from apps.engine.others import OtherJob
from apps.formats.errors import FormatError
from apps.formats.fleet.topology import read_topology

TOPOLOGY = read_topology("BlockName=A Nodes=a[1-2]\nBlockName=B Nodes=b1")


def node(name="a1", **fields):
    return {"name": name, "state": ["IDLE"], "gres": "gpu:gb200:4(S:0-1)", "partitions": ["gpu"]} | fields


def job(**fields):
    return {"job_id": 7, "name": "train", "user_name": "ada", "job_state": ["RUNNING"]} | fields


def figure(value):
    return {"set": True, "infinite": False, "number": value}


def seen_node(record, jobs=(), **options):
    return view_of(TOPOLOGY, {"nodes": [record]}, {"jobs": list(jobs)}, **options).nodes[0]


def seen_jobs(*jobs):
    return view_of(TOPOLOGY, None, {"jobs": list(jobs)}).jobs


def test_a_topology_alone_is_ready_with_four_gpus_a_node():
    nodes = view_of(TOPOLOGY, None, None, pool="gpu").nodes
    assert nodes == (NodeView("a1", "A", 4), NodeView("a2", "A", 4), NodeView("b1", "B", 4))


def test_a_node_in_no_block_is_listed_only_if_it_has_gpus():
    nodes = {"nodes": [node("login", gres=""), node("loose")]}
    assert view_of(TOPOLOGY, nodes, None).nodes == (NodeView("loose", None, 4, gpu_type="GB200"),)


@pytest.mark.parametrize(
    ("gres", "gpus"),
    [
        ("gpu:4", 4),
        ("gpu:4(S:0,1),nic:8", 4),
        ("shard:9,gpu:a:1(S:0),gpu:1g.5gb:2", 3),
        ("gpu:200:4", 4),
        ("", 0),
    ],
)
def test_gpus_are_counted_from_gres(gres, gpus):
    assert seen_node(node(gres=gres)).gpus == gpus


@pytest.mark.parametrize(
    ("state", "condition"),
    [
        (["DOWN", "NOT_RESPONDING"], Condition.DOWN),
        (["ALLOCATED", "FAIL"], Condition.DOWN),
        ("down", Condition.DOWN),
        (["ALLOCATED", "NOT_RESPONDING"], Condition.NOT_READY),
        (["IDLE", "CLOUD", "POWERED_DOWN"], Condition.READY),
        (["ALLOCATED", "CLOUD", "NOT_RESPONDING", "POWERING_UP"], Condition.READY),
        (["IDLE", "DRAIN"], Condition.READY),
    ],
)
def test_states_become_conditions(state, condition):
    assert seen_node(node(state=state)).condition is condition


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"state": ["IDLE", "DRAIN"], "reason": "bad fan"}, "drained in Slurm: bad fan"),
        ({"state": ["IDLE", "DRAIN"], "reason": "ours: bad fan"}, ""),
        ({"state": ["IDLE", "RESERVED"], "reservation": "demo"}, "in Slurm reservation demo"),
        ({"state": ["IDLE", "MAINTENANCE", "RESERVED"]}, "under maintenance in Slurm"),
        ({"partitions": ["gpu-debug"]}, "not in partition gpu"),
    ],
)
def test_what_keeps_our_work_off_a_node_is_said_in_words(fields, words):
    assert seen_node(node(**fields), pool="gpu", own_drains="ours: ").blocked_by == words


def test_a_job_without_gpus_blocks_its_node_and_is_not_listed():
    assert seen_node(node(), [job(nodes="a1")]).blocked_by == "in use without GPUs by Slurm job 7 train"
    assert seen_jobs(job(nodes="a1")) == ()


def test_a_running_job_has_its_gpus_on_each_node():
    details = ["gpu:gb200:4(IDX:0-3)", "gpu:gb200:2(IDX:0,2)"]
    running = job(nodes="a2,b1", gres_detail=details, segment_size=1, start_time=figure(50))
    assert seen_jobs(running) == (OtherJob("7 train", "ada", 2, 6, 1, (("a2", 4), ("b1", 2)), 50),)


@pytest.mark.parametrize(
    "wish",
    [
        {"tres_req_str": "cpu=2,node=2,gres/gpu=8,gres/gpu:gb200=8"},
        {"tres_per_node": "gres/gpu:gb200:4"},
        {"tres_per_job": "gres/gpu=8"},
        {"tres_per_task": "cpu=4,gres/gpu=1", "tasks": figure(8)},
    ],
)
def test_a_pending_job_has_the_gpus_that_it_asks_for(wish):
    pending = job(job_state=["PENDING"], node_count=figure(2), submit_time=figure(9), **wish)
    assert seen_jobs(pending) == (OtherJob("7 train", "ada", 2, 8, since_s=9),)


def test_a_request_with_no_count_is_for_one_gpu():
    assert seen_jobs(job(job_state=["PENDING"], tres_per_node="gres/gpu"))[0].gpus == 1


def test_jobs_that_neither_hold_nodes_nor_wait_for_them_are_left_out():
    ended = job(job_state=["COMPLETED"], nodes="a1", tres_per_node="gres/gpu:4")
    held = job(job_state=["PENDING"], state_reason="JobHeldUser", tres_per_node="gres/gpu:4")
    assert seen_jobs(ended, held) == ()


@pytest.mark.parametrize(
    ("nodes", "jobs", "words"),
    [
        ({"jobs": []}, None, 'no "nodes" list'),
        ([], None, 'no "nodes" list'),
        ({"nodes": [], "errors": [{"error": "no\ncontroller"}]}, None, "reported an error"),
        ({"nodes": ["a1"]}, None, 'has no "name"'),
        ({"nodes": [node(state=[1])]}, None, "list of words"),
        ({"nodes": [node(gres=4)]}, None, "should be text"),
        (None, {"jobs": [job(nodes="a[1-")]}, "job 7: "),
        (None, {"jobs": [job(job_id="seven", nodes="a1")]}, "whole number"),
    ],
)
def test_the_wrong_shape_is_refused_in_one_line(nodes, jobs, words):
    with pytest.raises(FormatError, match=words) as refusal:
        view_of(TOPOLOGY, nodes, jobs)
    assert "\n" not in str(refusal.value)
