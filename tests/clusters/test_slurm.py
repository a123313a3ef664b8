"""The Slurm backend against real Slurm."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from apps.backends.base import AttemptSpec, BackendUnavailable, LaunchRef, Phase, RankSpec, StopRequest
from apps.backends.slurm import SlurmBackend, allocations, commands
from apps.backends.slurm.node_records import NodeRecords
from apps.backends.slurm.record import AttemptRecord
from apps.clusters.view import Condition
from apps.loops.lease import LeaseLost
from tests.cluster import replaced
from tests.clusters.slurm_lab import POOL, USER, slurm_lab
from tests.clusters.slurm_site import SlurmSite
from tests.servers import eventually

pytestmark = pytest.mark.slow

JOB_IDS = itertools.count(1)


@pytest.fixture(scope="module")
def running_lab(tmp_path_factory):
    with slurm_lab(tmp_path_factory.mktemp("slurm") / "shared folder") as lab:
        yield lab


@pytest.fixture
def lab(running_lab, monkeypatch):
    monkeypatch.setenv("PATH", running_lab.path)
    yield running_lab
    if jobs := running_lab.jobs():
        running_lab.run("scancel", "--quiet", *(str(job["job_id"]) for job in jobs))
        eventually(lambda: not running_lab.jobs())
    for node in drains(running_lab):
        running_lab.update(node, "State=RESUME")
    # A resumed node counts as not responding until its next ping, a change that the next test would see.
    eventually(lambda: running_lab.idle_nodes() == set(running_lab.nodes))


@pytest.fixture
def backend(lab):
    return backend_for(lab)


def backend_for(lab, **changes):
    return SlurmBackend(**{"manages": True, "pool": POOL, "user": USER, "folder": lab.shared} | changes)


class Job:
    def __init__(self, backend, nodes, **fields):
        self.backend, self.id = backend, next(JOB_IDS)
        ranks = tuple(RankSpec(rank, node, node[:2], (0, 1, 2, 3)) for rank, node in enumerate(nodes))
        fields = {"name": "train", "slice_nodes": len(nodes), "grace_s": 60} | fields
        self.spec = AttemptSpec(self.id, 1, ranks=ranks, **fields)
        self.refs = [LaunchRef(self.id * 100 + r.rank, self.id, 1, r.rank, r.node) for r in ranks]

    def launch(self):
        self.backend.launch(self.spec, self.refs)
        return self

    def stop(self, grace_s):
        self.backend.stop([StopRequest(ref, grace_s) for ref in self.refs])

    def statuses(self):
        seen = self.backend.observe(self.refs)
        return [seen[ref.id] for ref in self.refs]

    def reaches(self, *phases, meanwhile=lambda: None):
        """One phase for all the ranks, or one for each."""
        wanted = list(phases) * (len(self.refs) // len(phases))
        eventually(lambda: meanwhile() or [status.phase for status in self.statuses()] == wanted, 30)
        return self.statuses()

    def log(self, rank=0):
        return self.backend.logs(self.refs[rank], 0, 100_000).text

    def says(self, words):
        eventually(lambda: all(words in self.log(ref.rank) for ref in self.refs), 30)


def someone_submits(lab, name, *options):
    options = ["--parsable", "--output=/dev/null", f"--job-name={name}", *options]
    return lab.run("sbatch", *options, "--wrap=sleep 600").strip()


def others(backend):
    return {job.name.split()[1]: job for job in backend.survey().jobs}


def nodes(backend):
    return {node.name: node for node in backend.survey().nodes}


def drains(lab):
    records = json.loads(lab.run("scontrol", "--json", "show", "nodes"))["nodes"]
    return {node["name"]: node["reason"] for node in records if {"DOWN", "DRAIN"} & set(node["state"])}


def test_a_survey_shows_racks_and_other_peoples_jobs_and_writes_nothing(lab):
    observer = backend_for(lab, manages=False, pool="", user="", folder=lab.shared / "unused")
    someone_submits(lab, "split", "-N4", "--segment=2", "--gpus-per-node=4", "--exclude=r[1-2]n[3-6]")
    someone_submits(lab, "small", "--nodelist=r1n3", "--gres=gpu:1")
    someone_submits(lab, "cpu", "--nodelist=r2n3")
    eventually(lambda: all("RUNNING" in job["job_state"] for job in lab.jobs()))
    someone_submits(lab, "waits", "-N6", "--gpus-per-node=4")

    seen, jobs = nodes(observer), others(observer)
    assert {name: (node.domain, node.gpus) for name, node in seen.items()} == {
        name: (name[:2], 4) for name in lab.nodes
    }
    assert jobs.keys() == {"split", "small", "waits"}
    assert jobs["split"].seats == (("r1n1", 4), ("r1n2", 4), ("r2n1", 4), ("r2n2", 4))
    assert jobs["small"].seats == (("r1n3", 1),)
    assert (jobs["waits"].nodes, jobs["waits"].gpus, jobs["waits"].seats) == (6, 24, ())
    assert [name for name, node in seen.items() if "cpu" in node.blocked_by] == ["r2n3"]

    job = Job(observer, ["r2n6"]).launch()
    job.stop(0)
    observer.cordon({"r2n6": "repair"})
    observer.sweep([])
    assert (len(lab.jobs()), drains(lab), (lab.shared / "unused").exists()) == (4, {}, False)


def test_ranks_run_in_our_order_across_racks_as_the_jobs_user(lab, backend):
    order = ["r2n5", "r2n2", "r1n6", "r1n1"]
    run = 'echo "$RACKCONSOLE_RANK $SLURMD_NODENAME $PET_MASTER_ADDR $(id -un) $CUDA_VISIBLE_DEVICES"'
    job = Job(backend, order, slice_nodes=2, run=run).launch()

    assert [(status.exit_code, status.misplaced) for status in job.reaches(Phase.GONE)] == [(0, "")] * 4
    assert [job.log(rank) for rank in range(4)] == [
        f"{rank} {node} 127.1.0.11 {USER} 0,1,2,3\n" for rank, node in enumerate(order)
    ]


def test_one_ranks_failure_is_seen_while_the_others_run(backend):
    job = Job(backend, ["r1n1", "r1n2"], run='[ "$RACKCONSOLE_RANK" = 1 ] && exit 7; sleep 600').launch()

    assert job.reaches(Phase.RUNNING, Phase.GONE)[1].exit_code == 7
    assert backend.survey().jobs == ()


def test_results_outlive_slurms_memory_of_the_job(lab):
    job = Job(backend_for(lab, folder=lab.shared / "before"), ["r1n1"], run="echo ran; exit 3").launch()
    job.reaches(Phase.GONE)
    # Under another path the console finds no allocation of its own, as after MinJobAge.
    job.backend = backend_for(lab, folder=(lab.shared / "before").rename(lab.shared / "after"))

    assert (job.launch().statuses()[0].exit_code, job.log()) == (3, "ran\n")


def test_a_trainer_gets_one_term_and_longer_than_kill_wait_to_save(backend):
    trainer = (
        "trap 'echo term; left=30' TERM; echo ready; left=-1; while ((left--)); do sleep .1; done; echo saved"
    )
    job = Job(backend, ["r1n1", "r1n2"], env={"TRAINER": trainer}, run='bash -c "$TRAINER"; true').launch()
    job.says("ready")

    assert all(status.signalled for status in job.reaches(Phase.GONE, meanwhile=lambda: job.stop(60)))
    assert [(job.log(rank).count("term\n"), "saved" in job.log(rank)) for rank in (0, 1)] == [(1, True)] * 2


def test_a_trainer_that_ignores_term_is_killed_after_the_shortest_grace(lab, backend):
    job = Job(backend, ["r1n1"], run="trap '' TERM; echo ready; sleep 600").launch()
    job.says("ready")
    job.stop(600)
    job.stop(1)

    [status] = job.reaches(Phase.GONE, meanwhile=lambda: job.stop(600))
    assert (status.exit_code, status.signalled, lab.ranks()) == (137, True, [])


def test_a_job_that_someone_cancels_in_slurm_has_not_succeeded(lab, backend):
    job = Job(backend, ["r1n1"], run="trap 'exit 0' TERM; echo ready; sleep 600 & wait").launch()
    job.says("ready")
    lab.run("scancel", f"--name=rackconsole-{job.id}-1")

    [status] = job.reaches(Phase.GONE)
    assert (status.exit_code, status.signalled) == (None, False)
    assert "CANCELLED" in status.message


def test_a_lost_node_ends_the_attempt_with_no_code(lab, backend):
    job = Job(backend, ["r2n1", "r2n2"], run="echo ready; sleep 600").launch()
    job.says("ready")
    SlurmSite(lab).break_node("r2n2")

    statuses = job.reaches(Phase.GONE)
    assert [status.exit_code for status in statuses] == [None, None]
    assert "lost node r2n2" in statuses[1].message
    assert nodes(backend)["r2n2"].condition is Condition.DOWN


def test_a_node_that_someone_took_first_makes_the_attempt_misplaced(lab, backend):
    theirs = someone_submits(lab, "quick", "--nodelist=r1n2", "--gres=gpu:1")
    eventually(lambda: others(backend)["quick"].seats)
    job = Job(backend, ["r1n1", "r1n2"]).launch()

    assert [status.misplaced for status in job.statuses()] == [
        "",
        f"Slurm job {theirs} quick took r1n2 first",
    ]
    job.reaches(Phase.GONE, meanwhile=lambda: job.stop(60))
    backend.sweep([])
    assert [job["name"] for job in lab.jobs()] == ["quick"]


def test_an_allocation_on_other_nodes_is_misplaced_and_runs_nothing(lab, backend, monkeypatch):
    job = Job(backend, ["r1n1"], run="echo ran")
    with monkeypatch.context() as patch:
        patch.setattr(allocations, "release", lambda slurm_id: None)
        job.launch()
    lab.run("scontrol", "update", f"JobId={lab.jobs()[0]['job_id']}", "ReqNodeList=r1n4")

    [status] = job.launch().reaches(Phase.GONE)
    assert ("r1n4" in status.misplaced, job.log()) == (True, "")


def test_a_jobs_text_stays_text(lab, backend, monkeypatch):
    monkeypatch.setenv("SECRET_KEY", "the console's")
    monkeypatch.setenv("SBATCH_PARTITION", "the console's")
    odd = "x'\"\n#SBATCH --nodes=2\n$(echo no) `echo no`; %j"
    run = '#SBATCH --nodes=2\nprintf "%s|" "$ODD" "$SLURM_JOB_NUM_NODES" "$(env | grep -c "the console")"'
    job = Job(
        backend, ["r1n1"], name=odd, env={"ODD": odd, "SLURM_PROCID": "9"}, setup="#SBATCH -N3", run=run
    )
    lost = Job(backend, ["r1n2"], workdir="/tmp; echo ran #", run="true")
    job.launch(), lost.launch()

    assert (job.reaches(Phase.GONE)[0].exit_code, job.log()) == (0, f"{odd}|1|0|")
    assert lost.reaches(Phase.GONE)[0].exit_code == 126
    assert "No such file or directory" in lost.log()


def test_racing_callers_launch_once(lab):
    job = Job(backend_for(lab), ["r1n1"], run="echo ran")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: backend_for(lab).launch(job.spec, job.refs), range(4)))
    job.backend.sweep(job.refs)
    job.reaches(Phase.GONE)
    job.launch()

    eventually(lambda: not lab.jobs())
    assert job.log() == "ran\n"


@pytest.mark.parametrize(
    "step", [(AttemptRecord, "write_claim"), (allocations, "release")], ids=["claim", "release"]
)
def test_a_crash_after_submitting_launches_once(lab, backend, monkeypatch, step):
    def crash(*_):
        raise SystemExit

    job = Job(backend, ["r1n1"], run="echo ran; sleep 600")
    with monkeypatch.context() as patch:
        patch.setattr(*step, crash)
        with pytest.raises(SystemExit):
            job.launch()
    backend.sweep(job.refs)
    [held] = lab.jobs()

    job.launch().says("ran")
    assert [found["job_id"] for found in lab.jobs()] == [held["job_id"]]


def test_a_stop_before_the_launch_prevents_it(lab, backend):
    job = Job(backend, ["r1n1"])
    job.stop(60)

    [status] = job.launch().statuses()
    assert (status.phase, status.exit_code, status.signalled, lab.jobs()) == (Phase.GONE, None, True, [])


def test_a_job_of_a_new_database_does_not_inherit_an_old_result(backend):
    job = Job(backend, ["r1n1"], stamp="1", run="exit 3")
    job.launch().reaches(Phase.GONE)
    job.spec = replace(job.spec, stamp="2", run="true")

    assert job.launch().reaches(Phase.GONE)[0].exit_code == 0


def test_a_sweep_cancels_only_this_consoles_orphans(lab, backend):
    kept, _orphan = Job(backend, ["r1n1"]).launch(), Job(backend, ["r1n2"]).launch()
    neighbour = Job(backend_for(lab, folder=lab.shared / "neighbour"), ["r1n3"]).launch()
    someone_submits(lab, "rackconsole-0-1", f"--comment={lab.jobs()[0]['comment']}", "--nodelist=r2n1")
    with pytest.raises(LeaseLost):
        backend.sweep([], fence=replaced)
    backend.sweep(kept.refs)

    eventually(lambda: len(lab.jobs()) == 3)
    assert {job["name"] for job in lab.jobs()} == {f"rackconsole-{n}-1" for n in (0, kept.id, neighbour.id)}


@pytest.mark.parametrize(
    ("changes", "words"), [({"pool": ""}, "nvalid partition"), ({"user": ""}, "RACKCONSOLE_SLURM_USER")]
)
def test_a_launch_that_can_never_start_says_why(lab, changes, words):
    job = Job(backend_for(lab, **changes), ["r1n1"], profile={"partition": "missing"}).launch()

    [status] = job.statuses()
    assert (status.phase, status.exit_code, words in status.message) == (Phase.GONE, 126, True)


def test_a_folder_that_the_nodes_cannot_see_says_so(lab, tmp_path):
    [status] = Job(backend_for(lab, folder=tmp_path), ["r2n6"]).launch().reaches(Phase.GONE)

    assert (status.exit_code, str(tmp_path) in status.message) == (126, True)


def test_cordons_drain_and_undo_only_our_own(lab, backend):
    lab.update("r1n2", "State=DRAIN", "Reason=theirs")
    backend.cordon({"r1n1": 'fan "2"\nState=DOWN', "r1n2": "ours too", "r1n3": "cable", "unknown": "gone"})
    assert drains(lab)["r1n1"].endswith(": fan '2' State=DOWN")
    assert [nodes(backend)[name].blocked_by for name in ("r1n1", "r1n2")] == ["", "drained in Slurm: theirs"]

    lab.update("r1n3", "State=DOWN", f"Reason={drains(lab)['r1n3']}")
    backend_for(lab).cordon({})
    assert drains(lab).keys() == {"r1n2", "r1n3"}
    assert nodes(backend)["r1n3"].condition is Condition.DOWN


def test_only_the_nodes_that_changed_are_read_again(lab, backend, monkeypatch):
    copy, asked, list_nodes = NodeRecords(), [], commands.list_nodes
    copy.read()
    monkeypatch.setattr(commands, "list_nodes", lambda *names: asked.append(names) or list_nodes(*names))
    lab.update("r1n2", "State=DRAIN", "Reason=fan|\nr9n[")
    lab.update("r2n1", "AvailableFeatures=fast", "ActiveFeatures=fast")
    found = {node["name"]: node for node in copy.read()}
    assert (found["r1n2"]["reason"], found["r2n1"]["features"]) == ("fan|\nr9n[", ["fast"])
    assert list(found) == lab.nodes
    assert copy.read() == list(found.values())
    assert [sorted(names) for names in asked] == [["r1n2", "r2n1"]]
    lab.update("r1n2", "State=UNDRAIN")
    assert "DRAIN" not in copy.read()[1]["state"]


def test_a_reservation_blocks_its_nodes(lab, backend):
    assert nodes(backend)["r2n4"].blocked_by == ""
    window = ["StartTime=now", "Duration=60", "Users=root", "Nodes=r2n4"]
    lab.run("scontrol", "create", "reservation", "ReservationName=demo", *window)
    try:
        assert eventually(lambda: nodes(backend)["r2n4"].blocked_by, 30) == "in Slurm reservation demo"
    finally:
        lab.run("scontrol", "delete", "ReservationName=demo")


def test_nothing_is_concluded_while_the_controller_does_not_answer(lab, backend):
    running, new = Job(backend, ["r1n1"]).launch(), Job(backend, ["r1n2"])
    running.reaches(Phase.RUNNING)
    calls = [
        backend.survey,
        running.statuses,
        new.launch,
        lambda: backend.sweep([]),
        lambda: backend.cordon({}),
    ]
    with lab.frozen_controller(), ThreadPoolExecutor(len(calls)) as pool:
        errors = [future.exception() for future in [pool.submit(call) for call in calls]]

    assert [type(error) for error in errors] == [BackendUnavailable] * len(calls)
    assert running.statuses()[0].phase is Phase.RUNNING
    new.launch().reaches(Phase.RUNNING)


def test_sleeping_cloud_nodes_are_ready_and_take_allocations(tmp_path, monkeypatch):
    with slurm_lab(tmp_path / "shared", cloud=True) as lab:
        monkeypatch.setenv("PATH", lab.path)
        backend = backend_for(lab, pool="")
        job = Job(backend, ["r2n1", "r2n2"]).launch()
        eventually(lambda: "CONFIGURING" in lab.jobs()[0]["job_state"])
        view = backend.survey()

        assert {(node.condition, node.blocked_by) for node in view.nodes} == {(Condition.READY, "")}
        assert "unprotected" in view.warnings[0]
        assert {(status.phase, status.misplaced) for status in job.statuses()} == {(Phase.PENDING, "")}


def test_case_28_a_later_reservation_misplaces_just_its_nodes_and_only_jobs_that_could_reach_it(lab, backend):
    when = ["StartTime=now+7days", "Duration=60"]
    lab.run("scontrol", "create", "reservation", "Reservation=theirs", "Users=root", "Nodes=r2n[2-6]", *when)
    try:
        job = Job(backend, ["r2n1", "r2n2"]).launch()
        eventually(lambda: job.statuses()[1].misplaced, 20)
        free, reserved = job.statuses()
        assert free.misplaced == ""
        assert reserved.misplaced.startswith("r2n2 is in Slurm's reservation theirs from ")
        assert "is pending: " in reserved.message
        job.reaches(Phase.GONE, meanwhile=lambda: job.stop(0))
        for other in Job(backend, ["r1n1", "r1n2"]), Job(backend, ["r2n3"], time_limit_s=3600):
            assert not any(status.misplaced for status in other.launch().reaches(Phase.RUNNING))
    finally:
        lab.run("scontrol", "delete", "ReservationName=theirs")


def test_a_rank_can_run_srun_on_its_own_node_or_on_all(backend):
    run = """
    srun -N1 -w "$SLURMD_NODENAME" --gres=gpu:4 bash -c 'echo "own $SLURMD_NODENAME $PET_NODE_RANK"' &&
    srun printenv SLURMD_NODENAME | sort
    """
    job = Job(backend, ["r1n2", "r1n1"], run=run).launch()
    codes = [status.exit_code for status in job.reaches(Phase.GONE)]
    assert [job.log(0), job.log(1)] == ["own r1n2 0\nr1n1\nr1n2\n", "own r1n1 1\nr1n1\nr1n2\n"]
    assert codes == [0, 0]


def test_ends_are_dated_when_they_happened(backend):
    run = '[ "$RACKCONSOLE_RANK" = 1 ] && touch go && exit 3; until [ -e go ]; do :; done; sleep 0.5; exit 1'
    job = Job(backend, ["r1n1", "r1n2"], run=run)
    peer, first = job.launch().reaches(Phase.GONE)
    assert (first.exit_code, peer.exit_code) == (3, 1)
    assert first.ended.at_s + first.ended.within_s < peer.ended.at_s
