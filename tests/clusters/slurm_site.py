"""The Slurm lab, as the contract suite sees a cluster."""

from contextlib import contextmanager

from tests.clusters.slurm_lab import POOL, USER, slurm_lab
from tests.servers import eventually


class SlurmSite:
    def __init__(self, lab):
        self.lab = lab
        self.env = {
            "PATH": lab.path,
            "RACKCONSOLE_BACKEND": "slurm",
            "RACKCONSOLE_MODE": "manage",
            "RACKCONSOLE_POOL": POOL,
            "RACKCONSOLE_SLURM_USER": USER,
            "RACKCONSOLE_SLURM_DIR": str(lab.shared),
        }
        self.profile = {"account": "research"}
        self.job_fields = {}

    def break_node(self, name):
        groups = [group for _, _, node, group in self.lab.ranks() if node == name]
        self.lab.update(name, "State=DOWN", "Reason=Not responding")
        for group in groups:
            # The rank's wrapper goes first, as a dead node records no exit.
            wrapper = f"$(cut -d' ' -f4 /proc/{group}/stat)"
            self.lab.run("bash", "-c", f"kill -KILL -- {wrapper} -{group}; true")

    def mend_node(self, name):
        self.lab.update(name, "State=RESUME")
        eventually(lambda: "*" not in self.lab.run("sinfo", "--noheader", f"--nodes={name}", "--format=%t"))

    def running(self):
        return sorted({(job, attempt, node) for job, attempt, node, _ in self.lab.ranks()})

    def leftovers(self):
        return sorted(job["name"] for job in self.lab.jobs() if job["name"].startswith("rackconsole-"))


@contextmanager
def slurm_site(folder):
    with slurm_lab(folder / "slurm") as lab:
        yield SlurmSite(lab)
