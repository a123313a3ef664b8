"""Observing 5,004 nodes on a real API server. Run as `python -m benchmarks.kubernetes_sync [RACKS]`.

It needs the programs of tests/clusters/kube_lab.py on PATH.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.clusters.kube_lab import Lab, kube_lab
from tests.harness import Console
from tests.isolation import without_console_settings
from tests.servers import eventually

RACK_NODES = 18
TRIALS = 5


def time_syncs() -> None:
    import django
    from django.core.management import call_command
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    django.setup()
    call_command("migrate", verbosity=0)
    from apps.control.reconciler.observing import observe_once

    for name in ["first sync", *["sync with no change"] * 3]:
        with CaptureQueriesContext(connection) as queries:
            began = time.monotonic()
            observe_once()
            took_s = time.monotonic() - began
        writes = sum(query["sql"].startswith(("INSERT", "UPDATE", "DELETE")) for query in queries)
        print(f"{name}: {took_s:.2f} s, {len(queries)} queries, of which {writes} write")


def time_nodes_going_down(lab: Lab, console: Console, names: list[str]) -> None:
    """Print how long a running server takes to show a node as down, with the wait for its next survey."""
    console.start()
    client = console.client()
    waits_s = []
    for name in names:
        began = time.monotonic()
        lab.set_ready(name, "Unknown")
        eventually(lambda name=name: client.request("GET", f"nodes/{name}/")["condition"] != "ready")
        waits_s.append(time.monotonic() - began)
    # The first also waits for the new server's first list.
    print("a node going down shows after:", ", ".join(f"{wait_s:.1f} s" for wait_s in waits_s[1:]))


def main(racks: int) -> None:
    domains = {f"r{rack}-n{tray}": f"U{rack}.1" for rack in range(racks) for tray in range(RACK_NODES)}
    with tempfile.TemporaryDirectory() as folder, kube_lab(Path(folder)) as lab:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lab.add_node, domains, domains.values()))
        print(f"{len(domains):,} nodes, SQLite, {os.cpu_count()} cores shared with the control plane")
        (home := Path(folder, "console")).mkdir()
        with Console(home, RACKCONSOLE_BACKEND="kubernetes", KUBECONFIG=str(lab.grant("observe"))) as console:
            for name in os.environ.keys() - without_console_settings().keys():
                del os.environ[name]
            os.environ.update(console.env, DJANGO_SETTINGS_MODULE="rackconsole.settings")
            time_syncs()
            time_nodes_going_down(lab, console, list(domains)[::RACK_NODES][: TRIALS + 1])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 278)
