"""The `local` backend, dressed as the clusters are for the contract."""

from contextlib import contextmanager, suppress

import psutil

TOPOLOGY = b"BlockName=r1 Nodes=r1n[1-6]\nBlockName=r2 Nodes=r2n[1-6]\n"


class LocalSite:
    env, profile, job_fields = {}, {}, {}

    def attach(self, console, client):
        """There is no cluster to report the fleet or its faults, so an operator does."""
        self.console, self.client = console, client
        client.request("POST", "fleet/import/", TOPOLOGY)

    def break_node(self, name):
        self.client.request("POST", f"nodes/{name}/fail/", {})

    def mend_node(self, name):
        self.client.request("POST", f"nodes/{name}/repair/", {})

    def running(self):
        ranks = {}
        for process in self.console.processes():
            with suppress(psutil.Error, KeyError):
                env = process.environ()
                rank = (
                    int(env["RACKCONSOLE_JOB_ID"]),
                    int(env["RACKCONSOLE_ATTEMPT"]),
                    env["RACKCONSOLE_NODE"],
                )
                ranks[env["RACKCONSOLE_LAUNCH_DIR"]] = rank
        return sorted(ranks.values())

    def leftovers(self):
        return self.running()


@contextmanager
def local_site(folder):
    yield LocalSite()
