"""One node floods a real server with harmless lines, while others go on using it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import job_when
from tests.servers import eventually
from tests.story.test_main_job import console  # noqa: F401

LINES = 20_000


@pytest.mark.slow
def test_a_fatal_xid_and_a_submit_overtake_a_flood(console):  # noqa: F811
    console.start()
    flooder, client = console.client(), console.client()
    client.request("POST", "fleet/import/", b"BlockName=A Nodes=a[1-18]\n")
    log = "".join(f"[{n}.000] NVRM: Xid (PCI:0009:01:00): 45, Ch {n}\n" for n in range(LINES))

    def newest_signal():
        return next(client.pages("health/signals/"), None)

    with ThreadPoolExecutor() as pool:
        flood = pool.submit(flooder.request, "POST", "health/events/?node=a2", log.encode())
        eventually(newest_signal)
        submit = pool.submit(flooder.submit, nodes=1, run="true")
        client.request("POST", "health/events/", {"node": "a3", "xid": 79})
        assert client.request("GET", "nodes/a3/")["health"] == "failed"
        job = submit.result()
        last_before_both = newest_signal()["id"]
        assert flood.result()["new"] == LINES

    assert newest_signal()["id"] > last_before_both, "they waited for the whole flood"
    assert [node["name"] for node in client.nodes() if node["health"] != "healthy"] == ["a3"]
    job_when(client, job, "succeeded")
