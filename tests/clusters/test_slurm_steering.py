"""A console that is not root steers ordinary users' jobs on real Slurm, with its default requeue delay."""

import json
import re
import shlex
import time

import pytest

from apps.backends.base import LaunchRef, Phase, unfenced
from apps.backends.slurm import SlurmBackend, commands
from apps.backends.steering import SteeredJob, SteeredLaunch
from apps.clusters.slurm import jobs as squeue
from apps.clusters.slurm.constraints import names_in
from apps.engine.model import Cause
from tests.clusters.slurm_lab import POOL, SETTINGS, slurm_lab
from tests.harness import Console
from tests.servers import eventually

pytestmark = pytest.mark.slow

INTAKE, SLURM_UID = "intake", 64030
ANN, BOB = "nobody", "daemon"
SITE = re.sub("AuthInfo.*\n", "", SETTINGS) + (
    "SlurmUser=slurm\nStateSaveLocation=/tmp/controller\nSlurmctldPidFile=/tmp/slurmctld.pid\n"
    f"SlurmctldLogFile=/tmp/slurmctld.log\nLicenses=solver:1\nPartitionName={INTAKE} Nodes=ALL State=DOWN\n"
)
# The capabilities only let its commands enter the lab. To Slurm it is SlurmUser.
TO_ENTER = "+sys_admin,+sys_chroot,+sys_ptrace,+dac_override"
AS_SLURM_USER = ["setpriv", f"--reuid={SLURM_UID}", f"--regid={SLURM_UID}", "--clear-groups"]
AS_SLURM_USER += [f"--inh-caps={TO_ENTER}", f"--ambient-caps={TO_ENTER}"]
TRAIN = "trap 'exit 0' TERM; srun sleep 600 & wait"
WHOLE = "--gpus-per-node=4"


class Site:
    def __init__(self, lab):
        self.lab, self.client = lab, None

    def as_user(self, user, *command):
        return self.lab.run("bash", "-c", shlex.join(["runuser", "-u", user, "--", *command])).strip()

    def sbatch(self, *options, user=ANN, run=TRAIN):
        fixed = ["--parsable", f"--partition={INTAKE}", "--output=/dev/null"]
        return self.as_user(user, "sbatch", *fixed, *options, f"--wrap={run}")

    def jobs(self):
        return json.loads(self.lab.run("squeue", "--json", "--states=all"))["jobs"]

    def job(self, job_id):
        return next(job for job in self.jobs() if str(job["job_id"]) == job_id)

    def runs(self, job_id, restarts=0, within_s=40):
        """Wait for this run of the job, and return its nodes."""

        def nodes():
            job = self.job(job_id)
            return (job["job_state"], job["restart_cnt"]) == (["RUNNING"], restarts) and names_in(
                job["nodes"]
            )

        return eventually(nodes, within_s)

    def says(self, job_id, words):
        return eventually(lambda: words in (job := self.job(job_id))["admin_comment"] and job, 40)

    def row(self, job_id, state):
        def found():
            rows = self.client.pages("jobs/?origin=all")
            return next((it for it in rows if (it["external_name"], it["state"]) == (job_id, state)), None)

        return eventually(found, 30)

    def mend(self, node):
        self.lab.update(node, "State=RESUME")
        eventually(lambda: node in self.lab.idle_nodes())

    def post(self, path, body=None):
        return self.client.request("POST", path, body or {})

    def clear(self):
        self.lab.run("scancel", f"--partition={INTAKE}")
        self.lab.run("scancel", f"--partition={POOL}")
        eventually(lambda: not self.lab.jobs())


def racks(nodes):
    return sorted(name.partition("n")[0] for name in nodes)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with slurm_lab(tmp_path_factory.mktemp("slurm") / "shared", rack_nodes=5, settings=SITE) as lab:
        yield lab


@pytest.fixture(scope="class")
def steered_site(lab, tmp_path_factory):
    env = {"PATH": lab.path, "RACKCONSOLE_BACKEND": "slurm", "RACKCONSOLE_MODE": "manage"}
    env |= {"RACKCONSOLE_POOL": POOL, "RACKCONSOLE_SLURM_INTAKE": INTAKE}
    with Console(tmp_path_factory.mktemp("console"), run_as=AS_SLURM_USER, **env) as console:
        console.start()
        site = Site(lab)
        site.client, site.console = console.client(), console
        yield site


class TestWithAConsole:
    @pytest.fixture
    def site(self, steered_site):
        yield steered_site
        print(steered_site.lab.run("squeue", "-O", "jobarrayid,partition,state,reason,admin_comment:200"))
        print(steered_site.console.output)
        steered_site.clear()

    def test_jobs_run_as_their_users_in_whole_slices_and_a_spare_replaces_a_lost_node(self, site):
        large = site.sbatch("-N8", "--segment=4", WHOLE, "--comment=rackconsole:slice=4")
        before = site.runs(large)
        assert racks(before) == ["r1"] * 4 + ["r2"] * 4
        waiting = site.sbatch("-N4", "--exclusive", user=BOB)
        reason = eventually(lambda: site.row(waiting, "queued")["reason"])
        site.says(waiting, reason[:20])
        assert site.row(large, "running")["origin"] == "steered"
        assert (
            site.lab.run(
                "bash", "-c", "stat -c %U /proc/$(grep -lx sleep /proc/*/comm | head -1 | cut -d/ -f3)"
            )
            == f"{ANN}\n"
        )

        lost = max(before)
        site.lab.update(lost, "State=DOWN", "Reason=Not responding")
        after = site.runs(large, restarts=1)
        assert (before - after, racks(after)) == ({lost}, racks(before))
        site.mend(lost)
        site.lab.run("scancel", large)
        assert len(set(racks(site.runs(waiting)))) == 1
        assert site.job(waiting)["user_name"] == BOB

    def test_moves_open_a_rack_and_start_no_dependent(self, site):
        movable = ("-N2", WHOLE, "--comment=rackconsole:movable")
        first = site.sbatch(*movable)
        (home,) = set(racks(site.runs(first)))
        filler = site.sbatch("-N3", WHOLE)
        site.runs(filler)
        second = site.sbatch(*movable, user=BOB)
        assert home not in racks(site.runs(second))
        dependents = [site.sbatch("--gpus=1", f"--dependency=afterok:{it}") for it in (first, second)]
        site.lab.run("scancel", filler)
        site.row(filler, "cancelled")

        large = site.sbatch("-N4", WHOLE)
        assert len(set(racks(site.runs(large)))) == 1
        moved = next(it for it in (first, second) if site.job(it)["restart_cnt"])
        assert racks(site.runs(moved, restarts=1)) == racks(site.runs(first if moved == second else second))
        for dependent in dependents:
            assert site.says(dependent, "Dependency")["job_state"] == ["PENDING"]

        site.lab.run("scancel", large)
        site.row(large, "cancelled")
        (crowded,) = set(racks(site.runs(moved, restarts=1)))
        site.row(moved, "running")
        site.client.request("PATCH", "policy/", {"move_cooldown_s": 0})
        plan = site.post("defrag-plans/", {"rack": crowded})
        site.post(f"defrag-plans/{plan['id']}/apply/")
        assert crowded not in racks(site.runs(moved, restarts=2))

        site.lab.run("scontrol", "requeuehold", moved)  # Not our hold, so it stays.
        held = site.says(moved, "it is held")
        assert (held["partition"], held["excluded_nodes"]) == (INTAKE, "")

    def test_slurm_keeps_its_authority_over_every_kind_of_job(self, site):
        licensed = site.sbatch("--gpus=1", "--licenses=solver")
        site.runs(licensed)
        unlicensed = site.sbatch("-N4", WHOLE, "--licenses=solver", "--exclude=r1n5")
        array = site.sbatch("--gpus=1", "--array=1-1000%2")
        mistaken = site.sbatch("--gpus=1", "--comment=rackconsole:$(reboot){rackconsole}")
        listed = site.sbatch("-N1", WHOLE, "--nodelist=r2n5")
        mixed = site.as_user(
            ANN, "sbatch", "--parsable", "-o/dev/null", f"-p{INTAKE}", ":", f"-p{INTAKE}", "--wrap=true"
        )
        assert site.as_user(BOB, "srun", "-Q", f"-p{INTAKE}", "--gpus=1", "whoami") == BOB
        assert site.as_user(BOB, "salloc", "-Q", f"-p{INTAKE}", "--gpus=2", "srun", "whoami") == BOB
        assert site.runs(listed) == {"r2n5"}
        assert site.says(mixed, "not steered: it is a heterogeneous job")["partition"] == POOL
        site.says(mistaken, "bad option rackconsole:$(reboot)?rackconsole?")
        eventually(lambda: site.says(unlicensed, "Licenses")["partition"] == INTAKE)
        assert site.job(unlicensed)["excluded_nodes"] == "r1n5"

        def tasks():
            its = (it for it in site.jobs() if it["array_job_id"]["number"] == int(array))
            return sorted((it["array_task_string"], *it["job_state"]) for it in its)

        eventually(lambda: tasks() == [("", "RUNNING"), ("", "RUNNING"), ("3-1000%2", "PENDING")])
        site.says(array, "a few at a time")
        eventually(lambda: not site.row(unlicensed, "queued")["placement"])
        time.sleep(3)
        site.lab.run("bash", "-c", "sdiag --reset")
        time.sleep(3)
        assert "REQUEST_UPDATE_JOB" not in site.lab.run("bash", "-c", "sdiag")

        assert {it["origin"] for it in site.client.pages("jobs/?origin=all")} == {"steered"}
        site.lab.run("scancel", licensed, array)
        assert "r1n5" not in site.runs(unlicensed)

    def test_xid_79_moves_a_running_job_and_revives_a_failed_one_but_spares_one_that_forbids_it(self, site):
        running = site.sbatch("-N2", WHOLE)
        fixed = site.sbatch("-N1", WHOLE, "--no-requeue")
        dies_once = '[ -n "$SLURM_RESTART_COUNT" ] && sleep 600'
        failed = site.sbatch("-N1", WHOLE, "--comment=rackconsole:movable", run=dies_once)
        before, kept = site.runs(running), site.runs(fixed)
        eventually(lambda: site.job(failed)["job_state"] == ["FAILED"])
        time.sleep(2)  # For a survey to see that.
        bad = {max(before), *kept, site.job(failed)["nodes"]}
        site.post("health/events/", [{"node": node, "xid": 79} for node in bad])

        after = site.runs(running, restarts=1)
        assert (before - after, racks(after)) == ({max(before)}, racks(before))
        assert not site.runs(failed, restarts=1) & bad
        assert site.runs(fixed) == kept
        assert {it["node"] for it in site.client.pages("incidents/")} >= {max(before)}


class Killed(BaseException):
    pass


class TestKilledAfterEachCommand:
    @pytest.fixture
    def site(self, lab, monkeypatch):
        monkeypatch.setenv("PATH", lab.path)
        lab.run("bash", "-c", "scontrol update NodeName=ALL State=UNDRAIN; true")
        site, run = Site(lab), commands.run

        def run_and_die(*command, **options):
            output = run(*command, **options)
            if command[1] in ("update", "requeuehold", "release"):
                raise Killed
            return output

        monkeypatch.setattr(commands, "run", run_and_die)
        yield site
        site.clear()

    def restart(self, site, job_id=None, node="", attempt=1, cause=None, *, is_out=False):
        """Run a new steerer until it has made one change. Returns the launch's phase if it made none."""
        backend = SlurmBackend(manages=True, pool=POOL, user=ANN, folder=site.lab.shared, intake=INTAKE)
        jobs = []
        if job_id:
            launch = SteeredLaunch(
                LaunchRef(1, int(job_id), attempt, 0, node), False, 0, cause, False, is_out
            )
            jobs.append(SteeredJob(squeue.uid(site.job(job_id)), "Slurm", job_id, cause, (launch,)))
        else:
            backend.survey()
        try:
            status = backend.steerer.steer(jobs, unfenced).get(1)
        except Killed:
            return Killed
        return status and status.phase

    def test_a_job_is_moved_and_its_node_is_given_up_only_once_it_cannot_start_there(self, site):
        job_id, kills = site.sbatch(WHOLE, "--exclude=r2n5"), []

        def until(phase, *launch):
            eventually(lambda: kills.append(self.restart(site, job_id, *launch)) or kills[-1] is phase)

        until(Phase.RUNNING, "r1n1")
        assert site.runs(job_id) == {"r1n1"}
        until(Phase.GONE, "r1n1", 1, Cause.MOVE)
        job = site.job(job_id)
        assert (job["partition"], job["hold"], job["excluded_nodes"]) == (INTAKE, False, "r2n5")
        until(Phase.RUNNING, "r2n1", 2)
        assert site.runs(job_id, restarts=1) == {"r2n1"}
        assert kills.count(Killed) == 9

    def test_a_job_that_slurm_has_restarted_is_not_stopped_for_the_fault_before_that(self, site):
        job_id = site.sbatch(WHOLE)

        def until_running(cause):
            eventually(lambda: self.restart(site, job_id, "r1n1", 1, cause) is Phase.RUNNING)

        def runs_again():
            site.lab.run("bash", "-c", f"scontrol update JobId={job_id} StartTime=now; true")
            return site.job(job_id)["job_state"] == ["RUNNING"]

        until_running(None)
        eventually(lambda: f"{job_id}.0" in site.lab.run("squeue", "--steps"))
        site.lab.run("scontrol", "requeue", job_id)
        eventually(lambda: site.job(job_id)["job_state"] == ["PENDING"])
        time.sleep(1)  # A node refuses a job whose credential was revoked in the same second.
        eventually(runs_again, every_s=0.5)
        # With no survey since it started, the news that its node is out may be old.
        assert self.restart(site, job_id, "r1n1", 1, Cause.FAULT, is_out=True) is None
        assert self.restart(site, job_id, "r1n1", 1, Cause.FAULT) is Phase.RUNNING
        assert "stopping" not in site.job(job_id)["admin_comment"]

        until_running(None)  # The stop has been called off, so the next fault is a new one.
        eventually(lambda: self.restart(site, job_id, "r1n1", 1, Cause.FAULT) is Phase.GONE)
        assert site.job(job_id)["restart_cnt"] == 2

    def test_a_console_that_has_lost_its_launches_leaves_no_job_held_or_pinned(self, site):
        nodes = {site.sbatch(WHOLE, "--exclude=r2n5"): node for node in site.lab.nodes[:6]}
        left = {job_id: commands_run for commands_run, job_id in enumerate(nodes, start=1)}
        causes = dict.fromkeys(nodes)

        def advance():
            for job_id in [job_id for job_id in left if left[job_id]]:
                phase = self.restart(site, job_id, nodes[job_id], 1, causes[job_id])
                left[job_id] -= phase is Killed
                causes[job_id] = Cause.MOVE if phase is Phase.RUNNING else causes[job_id]
            return not any(left.values())

        def is_settled(job):
            if job["job_state"] == ["RUNNING"]:
                return "not steered" in job["admin_comment"] and job["nodes"] == nodes[str(job["job_id"])]
            return (job["partition"], job["hold"], job["excluded_nodes"]) == (INTAKE, False, "r2n5")

        eventually(advance)
        eventually(lambda: self.restart(site) is None and all(map(is_settled, site.lab.jobs())))
        assert len(site.lab.jobs()) == len(nodes)
