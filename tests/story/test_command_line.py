import json
from collections import Counter

import pytest

from tests.harness import assert_one_line_error, job_when

THREE_RACKS = b"BlockName=A Nodes=a[1-18]\nBlockName=B Nodes=b[1-18]\nBlockName=C Nodes=c[1-18]\n"


@pytest.mark.slow
def test_two_slices_of_16_take_the_racks_with_18_and_16_free(console):
    """Free nodes: A 18, B 14, C 16. The 32 in A and B would do for a scheduler that ignores racks."""
    console.start()
    client = console.client()
    client.request("POST", "fleet/import/", THREE_RACKS)
    for node in "b1", "b2", "b3", "b4", "c1", "c2":
        client.request("POST", f"nodes/{node}/hold/", {"reason": "in use"})
    console.env |= {"RACKCONSOLE_URL": console.url, "RACKCONSOLE_TOKEN": console.token("ada", "submitter")}

    submitted = console.run("submit", "--nodes", 32, "--slice-nodes", 16, "--json")

    job = job_when(client, json.loads(submitted.stdout), "running")
    slices = Counter((seat["rank"] // 16, seat["rack"]) for seat in job["placement"])
    assert sorted((rack, nodes) for (_, rack), nodes in slices.items()) == [("A", 16), ("C", 16)]

    assert_one_line_error(console.run("submit", "--nodes", 20, "--slice-nodes", 20), "slice_nodes")
    assert_one_line_error(console.run("submit", "--nodes", 1, RACKCONSOLE_TOKEN="wrong"), "token")
    assert len(client.request("GET", "jobs/")["results"]) == 1
