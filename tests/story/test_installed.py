"""What packaging could break. CI repeats this on the wheel, through RACKCONSOLE_TEST_PROGRAM."""

import json
import re

import pytest

from tests.harness import Visitor, job_when

pytestmark = pytest.mark.slow


def test_it_runs_a_job_and_serves_its_pages_with_their_files(console):
    console.start()
    client = console.client()
    client.request("POST", "fleet/import/", b"BlockName=A Nodes=a[1-18]\n")
    console.env |= {"RACKCONSOLE_URL": console.url, "RACKCONSOLE_TOKEN": console.token()}

    submitted = console.run("submit", "--nodes", 2, "--json", "--", "printf", "<%s>", "a  b", "$HOME; c")

    job = job_when(client, json.loads(submitted.stdout), "succeeded")
    assert "<a  b><$HOME; c>" in client.logs(job["id"], rank=1)["text"]
    assert "too short to tell" in console.run("replay", "--report", "report.html").stdout
    assert "<style>" in (console.folder / "report.html").read_text()

    visitor = Visitor(console.url)
    pages = visitor.log_in(console.printed("User"), console.printed("Password")) + visitor.get("/admin/")
    files = set(re.findall(r'"(/static/[^"]+)"', pages))
    assert "/static/plotly/plotly.min.js" in files
    assert all(visitor.get(file) for file in files)

    assert console.run("manage", "migrate", "--check").returncode == 0
    assert console.stop() == 0
    assert console.output.endswith("Ctrl-C stops it.\n")
