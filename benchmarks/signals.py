"""A flood of signals, and a reset of the brake: their time, and the longest transaction in each.

python -m benchmarks.signals sqlite|postgresql
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from benchmarks.stack import installation, sqlite_installation


@contextmanager
def timed(title: str) -> Iterator[None]:
    from django.db import connection

    switch, switched_s = connection.set_autocommit, []

    def noting(*arguments: bool, **options: bool) -> None:
        switch(*arguments, **options)  # Once as each transaction begins, and once after it commits.
        switched_s.append(time.monotonic())

    began_s, began_cpu_s = time.monotonic(), time.process_time()
    with patch.object(connection, "set_autocommit", noting):
        yield
    took_s, cpu_s = time.monotonic() - began_s, time.process_time() - began_cpu_s
    longest_s = max(end - start for start, end in zip(switched_s[::2], switched_s[1::2], strict=True))
    print(f"| {title} | {sys.argv[1]} | {took_s:.2f} | {cpu_s:.2f} | {longest_s:.2f} |", flush=True)


def measure() -> None:
    from django.test import Client

    from apps.accounts.services import issue_token
    from apps.control.services.importing import import_fleet
    from apps.fleet.models import Node

    import_fleet("".join(f"BlockName=r{n} Nodes=r{n}-n[1-18]\n" for n in range(278)).encode(), "benchmark")
    names = list(Node.objects.order_by("id").values_list("name", flat=True))
    client = Client(SERVER_NAME="localhost", HTTP_AUTHORIZATION=f"Bearer {issue_token('boss', 'admin')}")

    def post(route: str, body: object) -> dict:
        return client.post(f"/api/v1/health/{route}/", body, "application/json").json()

    post("events", [])
    log = "".join(f"[{n}.000] NVRM: Xid (PCI:0009:01:00): 45, Ch {n}\n" for n in range(10_000))
    with timed("10,000 kernel lines of Xid 45 from one node"):
        assert (
            client.post(f"/api/v1/health/events/?node={names[-1]}", log, "text/plain").json()["new"] == 10_000
        )
    alerts = [
        {"labels": {"node": name, "xid": "79", "gpu": gpu}} for name in names[:2000] for gpu in range(5)
    ]
    with timed("10,000 alerts of Xid 79 from 2,000 nodes"):
        assert post("alertmanager", {"alerts": alerts})["new"] == 10_000
    with timed("Resetting the brake on those nodes"):
        post("brake/reset", {})
    assert Node.objects.filter(health="failed").count() == 2000


if __name__ == "__main__":
    with installation() if sys.argv[1] == "postgresql" else sqlite_installation():
        measure()
