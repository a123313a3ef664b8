"""A real console, which is not root, steers ordinary users' jobs on real Slurm with its default requeue delay."""

import json
import re
import shlex
import time

import pytest

from apps.clusters.slurm.constraints import names_in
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
        site.lab.update(lost, "State=RESUME")
        site.lab.run("scancel", large)
        assert len(set(racks(site.runs(waiting)))) == 1
        assert site.job(waiting)["user_name"] == BOB
