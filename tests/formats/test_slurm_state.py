import pytest

from apps.clusters.slurm.view import view_of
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
        ({"state": ["IDLE", "BLOCKED"]}, "kept idle for a Slurm job that has its block to itself"),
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


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        *((it, "") for it in ("Resources", "Priority", "None", "ReqNodeNotAvail")),
        *((it, "it is at a limit") for it in ("QOSMaxGRESPerUser", "AssocGrpGRES", "JobArrayTaskLimit")),
        ("JobHeldUser", "it is held"),
        ("DependencyNeverSatisfied", "it depends on another job"),
        ("BeginTime", "its start time has not come"),
        ("Licenses", "it does not wait for nodes"),
    ],
)
def test_a_pending_job_says_what_it_waits_on_other_than_nodes(reason, cause):
    [pending] = seen_jobs(job(job_state=["PENDING"], state_reason=reason, tres_per_node="gres/gpu:4"))
    assert pending.about.waits_on == (cause and f"{cause} (Slurm says {reason})")


@pytest.mark.parametrize(("asked", "gpu_type"), [("gres/gpu:nvidia_gb300:4", "GB300"), ("gres/gpu:4", "")])
def test_a_job_asks_for_the_gpu_type_that_its_gres_names(asked, gpu_type):
    [pending] = seen_jobs(job(job_state=["PENDING"], tres_per_node=asked))
    assert pending.about.gpu_type == gpu_type


def about(**fields):
    return seen_jobs(job(nodes="a[1-2]", tres_per_node="gres/gpu:4", node_count=2, **fields))[0].about


@pytest.mark.parametrize(
    ("fields", "typed"),
    [
        ({"array_job_id": figure(0), "het_job_id": figure(0)}, "7"),
        ({"array_job_id": figure(5), "array_task_id": figure(0)}, "5_0"),
        ({"array_job_id": figure(7), "array_task_string": "2-9999%4"}, "7_[2-9999]"),
        ({"array_job_id": figure(7), "array_task_string": "1,4,9,16..."}, "7"),
        ({"het_job_id": figure(6), "het_job_offset": figure(1)}, "6+1"),
    ],
)
def test_a_job_has_the_id_that_people_type(fields, typed):
    assert about(**fields).external_name == typed


def test_a_job_says_whose_it_is_and_whether_it_can_be_requeued():
    assert (about().team, about(account="vision").team, about(account="vision").user) == (
        "ada",
        "vision",
        "ada",
    )
    flags = [
        {"requeue": True, "batch_flag": True},
        {"requeue": False},
        {"requeue": True, "batch_flag": False},
    ]
    assert [about(**it).can_requeue for it in flags] == [True, False, False]
    assert about().uid == about(name="renamed", submit_time=9, restart_cnt=1).uid != about(user_id=5).uid


def test_locality_is_guessed_only_where_slurm_hides_the_segment():
    assert (about().locality_is_guessed, about(segment_size=0).locality_is_guessed) == (True, False)


@pytest.mark.parametrize(
    ("fields", "outcome", "why"),
    [
        ({"job_state": ["COMPLETED"]}, "succeeded", ""),
        ({"job_state": "FAILED", "exit_code": {"return_code": figure(3)}}, "failed", "it exited with code 3"),
        ({"job_state": ["NODE_FAIL"], "failed_node": "a1"}, "failed", "it lost node a1"),
        ({"job_state": ["TIMEOUT", "COMPLETING"]}, "failed", "it reached its time limit"),
        ({"job_state": ["CANCELLED"]}, "cancelled", "it was cancelled in Slurm"),
    ],
)
def test_an_ended_job_is_an_ending(fields, outcome, why):
    ended = job(nodes="a1", tres_per_node="gres/gpu:4", end_time=figure(60), **fields)
    view = view_of(TOPOLOGY, None, {"jobs": [ended]})
    [ending] = view.endings.values()
    assert (view.jobs, ending.outcome, ending.at_s, ending.why) == ((), outcome, 60, why)
    assert bool(view.nodes[0].blocked_by) == ("COMPLETING" in fields["job_state"])


def test_a_requeued_job_waits_while_its_nodes_are_cleared():
    requeued = job(job_state=["PENDING", "COMPLETING"], nodes="a1", tres_per_node="gres/gpu:4")
    view = view_of(TOPOLOGY, None, {"jobs": [requeued]})
    assert (view.jobs[0].seats, view.endings) == ((), {})
    assert view.nodes[0].blocked_by == "still in use by Slurm job 7 train, which is ending"


@pytest.mark.parametrize(
    ("fields", "gpus_seen", "is_hidden"),
    [
        ({"state": ["ALLOCATED"]}, 0, True),
        ({"state": ["MIXED"], "gres_used": "gpu:gb200:0(IDX:N/A)"}, 0, True),
        ({"state": ["IDLE", "COMPLETING"]}, 0, True),
        ({"state": ["MIXED"], "gres_used": "gpu:(null):3(IDX:0-2)"}, 1, True),
        ({"state": ["MIXED"], "gres_used": "gpu:gb200:3(IDX:0-2)"}, 3, False),
        ({"state": ["IDLE", "PLANNED"], "gres_used": "gpu:gb200:0(IDX:N/A)"}, 0, False),
    ],
)
def test_use_that_no_listed_job_explains_is_never_free(fields, gpus_seen, is_hidden):
    jobs = [job(nodes="a1", gres_detail=[f"gpu:{gpus_seen}"])] if gpus_seen else []
    view = view_of(TOPOLOGY, {"nodes": [node(**fields)]}, {"jobs": jobs})
    assert view.nodes[0].blocked_by == "allocated to a Slurm job that we cannot see" * is_hidden
    assert ["PrivateData" in warning for warning in view.warnings] == [True] * is_hidden


def test_our_own_job_explains_its_nodes():
    busy = node(state=["ALLOCATED"], gres_used="gpu:4")
    assert seen_node(busy, [job(nodes="a1")], is_ours=lambda job: True).blocked_by == ""


@pytest.mark.parametrize("mark", [{"shared": ["topo"]}, {"exclusive": "topo"}])
def test_a_job_with_its_block_to_itself_closes_the_rest_of_it(mark):
    view = view_of(TOPOLOGY, None, {"jobs": [job(nodes="a1", gres_detail=["gpu:4"], **mark)]})
    closed = "kept idle for Slurm job 7 train, which has its block to itself"
    assert [node.blocked_by for node in view.nodes] == ["", closed, ""]


@pytest.mark.parametrize(("gres", "words"), [("", "none of its nodes has GPUs"), ("gpu:gb200:4", "76 GPUs")])
def test_a_block_that_cannot_be_one_domain_is_no_rack(gres, words):
    topology = read_topology("BlockName=A Nodes=a1\nBlockName=X Nodes=x[1-19]")
    view = view_of(topology, {"nodes": [node(), *(node(f"x{n}", gres=gres) for n in range(1, 20))]}, None)
    assert [node.name for node in view.nodes if node.domain] == ["a1"]
    assert words in view.warnings[0]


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
