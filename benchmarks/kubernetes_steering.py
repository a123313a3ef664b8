"""How soon a gang is let go, with a real console and API server at 5,004 nodes.

Run as `python -m benchmarks.kubernetes_steering [RACKS]`. It needs
the programs of tests/clusters/kube_lab.py on PATH.
"""

import os
import random
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from apps.backends.kubernetes.api import Api
from apps.clusters.kubernetes.steered import GATE
from benchmarks.kubernetes_sync import FULL_RACKS, RACK_NODES
from benchmarks.stack import p95
from tests.clusters.kube_lab import PODS, Lab, kube_lab
from tests.clusters.kube_owner import JOBS, indexed_job
from tests.clusters.kube_site import POOL
from tests.harness import Console
from tests.servers import eventually

SMALL_GANGS, SMALL, LARGE = 20, 16, 1024


def time_gang(lab: Lab, name: str, size: int) -> float:
    """Apply an Indexed Job. Returns the seconds from its last pod to the lifting of its last gate."""
    version = lab.call("GET", f"{PODS}?limit=1")["metadata"]["resourceVersion"]
    lab.call("POST", JOBS, indexed_job(name, size, {"slice-nodes": "16"}, schedulingGates=[{"name": GATE}]))
    made_s, let_go = 0.0, set()
    for event in Api(writes=False).watch(PODS, 600, resourceVersion=version, labelSelector=f"lab/run={name}"):
        if event["type"] == "ADDED":
            made_s = time.monotonic()
        elif event["type"] == "MODIFIED" and not event["object"]["spec"].get("schedulingGates"):
            let_go.add(event["object"]["metadata"]["name"])
            if len(let_go) == size:
                return time.monotonic() - made_s
    raise TimeoutError(f"only {len(let_go)} of the {size} pods of {name} were let go")


def main(racks: int) -> None:
    domains = {f"r{rack}-n{tray}": f"U{rack}.1" for rack in range(racks) for tray in range(RACK_NODES)}
    with tempfile.TemporaryDirectory() as folder, kube_lab(Path(folder)) as lab:
        lab.processes["kube-scheduler"].send_signal(signal.SIGSTOP)  # Its work begins where this ends.
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda name: lab.add_node(name, domains[name], taints=[POOL]), domains))
        env = {"BACKEND": "kubernetes", "MODE": "manage", "POOL": POOL}
        env = {f"RACKCONSOLE_{name}": value for name, value in env.items()}
        (home := Path(folder, "console")).mkdir()
        with Console(home, KUBECONFIG=str(lab.grant("steer")), **env) as console:
            console.start()
            client = console.client()
            eventually(lambda: client.request("GET", "fleet/")["idle_nodes"] == len(domains), 300, every_s=2)
            os.environ["KUBECONFIG"] = str(lab.admin_config)
            print(f"{len(domains):,} nodes; SQLite; {os.cpu_count()} cores shared with the control plane")
            waits_s = []
            for number in range(SMALL_GANGS):
                time.sleep(random.uniform(0, 2))  # So that gangs come at any point in the loops' periods.
                waits_s.append(time_gang(lab, f"small-{number}", SMALL))
            print(f"{SMALL_GANGS} gangs of {SMALL}: median {median(waits_s):.2f} s, p95 {p95(waits_s):.2f} s")
            print(f"load over the last minute: {os.getloadavg()[0]:.1f}", flush=True)
            print(f"a gang of {LARGE:,}: {time_gang(lab, 'large', LARGE):.1f} s")
            print(f"load over the last minute: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else FULL_RACKS)
