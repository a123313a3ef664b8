"""Observing 5,004 nodes and 30,000 pods on a real API server.

Run as `python -m benchmarks.kubernetes_sync [RACKS]`. It needs
the programs of tests/clusters/kube_lab.py on PATH.
"""

import os
import resource
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.kubernetes_pods import add_pod
from tests.clusters.kube_lab import PODS, Lab, kube_lab
from tests.harness import Console
from tests.isolation import without_console_settings
from tests.servers import eventually

RACK_NODES = 18
FULL_RACKS, PODS_IN_ALL, PODS_WITH_GPUS = 278, 30_000, 5_000
TRIALS = 5


def time_syncs() -> None:
    import django
    from django.core.management import call_command
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    django.setup()
    call_command("migrate", verbosity=0)
    from apps.control.reconciler.observing import observe_once
    from apps.jobs.models import Job

    for name in ["first sync", *["sync with no change"] * TRIALS]:
        with CaptureQueriesContext(connection) as queries:
            began, cpu_began = time.monotonic(), time.process_time()
            observe_once()
            took_s, cpu_s = time.monotonic() - began, time.process_time() - cpu_began
        writes = sum(query["sql"].startswith(("INSERT", "UPDATE", "DELETE")) for query in queries)
        print(
            f"{name}: {took_s:.2f} s ({cpu_s:.2f} s of CPU), {len(queries)} queries, of which {writes} write"
        )
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(f"{Job.objects.count():,} jobs in the database; the process peaked at {peak_mb:.0f} MB")


def time_nodes_going_down(lab: Lab, console: Console, names: list[str]) -> None:
    """Print how long a running server takes to show a node as down, with the wait for its next survey."""
    console.start()
    client = console.client()
    waits_s = []
    for name in names:
        began = time.monotonic()
        lab.set_ready(name, "Unknown")
        eventually(lambda name=name: client.request("GET", f"nodes/{name}/")["condition"] != "ready", 120)
        waits_s.append(time.monotonic() - began)
    # The first also waits for the new server's first list.
    print("a node going down shows after:", ", ".join(f"{wait_s:.1f} s" for wait_s in waits_s[1:]))


def fill(lab: Lab, domains: dict[str, str]) -> None:
    for program in "kube-scheduler", "kube-controller-manager":  # They would only compete for the cores.
        lab.processes[program].send_signal(signal.SIGSTOP)
    names = list(domains)
    pods, with_gpus = (it * len(names) // (FULL_RACKS * RACK_NODES) for it in (PODS_IN_ALL, PODS_WITH_GPUS))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lab.add_node, domains, domains.values()))
        list(pool.map(lambda at: add_pod(lab, at, names[at % len(names)], at < with_gpus), range(pods)))
    size_kb = len(lab.request("GET", f"{PODS}/pod-{pods - 1}").data) / 1000
    print(f"{len(names):,} nodes; {pods:,} pods of {size_kb:.1f} kB, {with_gpus:,} with GPUs")


def main(racks: int) -> None:
    domains = {f"r{rack}-n{tray}": f"U{rack}.1" for rack in range(racks) for tray in range(RACK_NODES)}
    with tempfile.TemporaryDirectory() as folder, kube_lab(Path(folder)) as lab:
        fill(lab, domains)
        print(f"SQLite, {os.cpu_count()} cores shared with the control plane")
        (home := Path(folder, "console")).mkdir()
        with Console(home, RACKCONSOLE_BACKEND="kubernetes", KUBECONFIG=str(lab.grant("observe"))) as console:
            for name in os.environ.keys() - without_console_settings().keys():
                del os.environ[name]
            os.environ.update(console.env, DJANGO_SETTINGS_MODULE="rackconsole.settings")
            time_syncs()
            time_nodes_going_down(lab, console, list(domains)[::RACK_NODES][: TRIALS + 1])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else FULL_RACKS)
