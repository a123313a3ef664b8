"""The client against a server that misbehaves. tests/story uses it against the real one."""

import json
import shlex
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from rackconsole.cli import main
from rackconsole.client import Client, ClientError

LOST = object()
QUEUED = 201, {}, json.dumps({"id": 7, "state": "queued"})


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.server.asked.append((self.path, self.headers["Idempotency-Key"]))
        answer = self.server.first.pop(0) if self.server.first else self.server.answer
        if answer is LOST:
            return
        status, headers, body = answer
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_PATCH = do_POST


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.url, server.received = f"http://127.0.0.1:{server.server_port}", []
        server.first, server.asked = [], []
        server.env = {"RACKCONSOLE_URL": server.url, "RACKCONSOLE_TOKEN": "secret"}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def slept(monkeypatch):
    """The client's pauses, which take no real time."""
    pauses = []
    clock = SimpleNamespace(sleep=pauses.append, monotonic=lambda: sum(pauses))
    for module in "calls", "connection":
        monkeypatch.setattr(f"rackconsole.client.{module}.time", clock)
    return pauses


def ok(**body):
    return 200, {}, json.dumps(body)


def job(state):
    return ok(id=7, state=state, reason="", attempt=1, placement=[])


def test_a_redirect_is_not_followed(server):
    server.answer = 302, {"Location": f"{server.url}/elsewhere"}, ""

    with pytest.raises(ClientError, match=r"redirects to .*/elsewhere"):
        Client(server.url, "secret").job(1)
    assert len(server.received) == 1


def test_a_refusal_keeps_its_status_and_fields(server):
    server.answer = 400, {}, json.dumps({"detail": "nodes: too\nmany", "errors": {"nodes": ["too many"]}})

    with pytest.raises(ClientError, match=r"^nodes: too many$") as refusal:
        Client(server.url, "secret").submit(nodes=10**6)
    assert (refusal.value.status, refusal.value.errors) == (400, {"nodes": ["too many"]})


@pytest.mark.parametrize(("status", "message"), [(502, "answered 502"), (200, "did not answer with JSON")])
def test_someone_elses_page_is_not_repeated(server, status, message):
    server.answer = status, {}, "<html>\n</html>"

    with pytest.raises(ClientError, match=message):
        Client(server.url, "secret").job(1)


def test_a_server_that_is_gone_is_named_at_once(server, slept):
    server.shutdown()
    server.server_close()

    with pytest.raises(ClientError, match=f"No answer from {server.url}"):
        Client(server.url, "secret").submit(nodes=1)
    assert not slept


@pytest.mark.parametrize(
    ("url", "token", "named"),
    [
        ("racks.example", "secret", "URL"),
        ("ftp://racks.example", "secret", "URL"),
        ("http://racks.example", "", "TOKEN"),
        ("http://racks.example", "two\nlines", "TOKEN"),
    ],
)
def test_a_bad_address_or_token_names_its_variable(url, token, named):
    with pytest.raises(ClientError, match=f"RACKCONSOLE_{named}"):
        Client(url, token)


def test_submit_keeps_the_commands_arguments_and_options_as_they_are(server):
    server.answer = QUEUED
    command = ["printf", "%s; $(two words)", "", "--nodes", "it's"]

    result = CliRunner().invoke(main, ["submit", "--nodes", "2", "--movable", *command], env=server.env)

    assert result.stdout == "Job 7 is queued.\n"
    sent = json.loads(server.received[0])
    assert shlex.split(sent.pop("run")) == command
    assert sent == {"nodes": 2, "movable": True}


def test_a_file_may_come_before_options_but_not_after_two_dashes(server, tmp_path):
    server.answer = QUEUED
    file = tmp_path / "job.yaml"
    file.write_text("gpus: 2\nmovable: true\npriority: 5\nrun: train")

    for arguments in (
        [str(file), "--nodes", "3", "--no-movable", "--priority", "0"],
        ["--name", "x.yaml", "--", "y.yaml"],
    ):
        CliRunner().invoke(main, ["submit", *arguments], env=server.env)

    assert list(map(json.loads, server.received)) == [
        {"nodes": 3, "movable": False, "priority": 0, "run": "train"},
        {"name": "x.yaml", "run": "y.yaml"},
    ]


def test_a_submit_whose_answer_is_lost_is_repeated_with_the_same_key(server, slept):
    server.first, server.answer = [LOST, (503, {}, "")], QUEUED
    client = Client(server.url, "secret")

    assert client.submit(nodes=1)["id"] == 7
    client.submit(nodes=1)

    *tries, another = [key for _, key in server.asked]
    assert tries == [tries[0]] * 3
    assert another != tries[0]


def test_a_submit_left_in_doubt_gives_the_key_to_repeat_it_with(server, slept):
    server.answer = LOST

    result = CliRunner().invoke(main, ["submit", "--nodes", "1"], env=server.env)

    assert result.exit_code == 1
    assert result.stderr.endswith(f"--idempotency-key {server.asked[0][1]}\n")


def test_a_change_with_no_key_is_not_repeated(server, slept):
    server.answer = LOST

    with pytest.raises(ClientError):
        Client(server.url, "secret").hold("node", "a1")
    assert len(server.asked) == 1


def test_retry_after_is_waited_out_unless_it_is_too_long(server, slept):
    server.first = [(429, {"Retry-After": "7"}, ""), QUEUED, (429, {"Retry-After": "3600"}, "")]
    client = Client(server.url, "secret")

    client.submit(nodes=1)
    with pytest.raises(ClientError, match="429"):
        client.submit(nodes=1)
    assert slept == [7]


def test_paging_stays_with_the_server_whatever_the_link_says(server):
    server.first = [ok(results=[1, 2], next=f"{server.url}/elsewhere/?cursor=abc")]
    server.answer = ok(results=[3], next=None)

    assert list(Client(server.url, "secret").jobs(mine=True)) == [1, 2, 3]
    assert [path for path, _ in server.asked] == ["/api/v1/jobs/?mine=1", "/api/v1/jobs/?cursor=abc"]


def test_waiting_outlasts_an_outage_and_reports_it_once(server, slept):
    server.first, server.answer = [job("running"), LOST, (502, {}, ""), LOST], job("failed")

    result = CliRunner().invoke(main, ["wait", "7"], env=server.env)

    assert (result.exit_code, result.stdout) == (3, "Job 7 failed.\n")
    assert result.stderr.count("Trying again") == 1


@pytest.mark.parametrize(("answer", "waited_s"), [(LOST, 600), ((401, {}, ""), 0)])
def test_waiting_gives_up_on_a_long_outage_and_on_a_revoked_token(server, slept, answer, waited_s):
    server.first, server.answer = [job("running")], answer

    with pytest.raises(ClientError):
        Client(server.url, "secret").wait(7)
    assert sum(slept) == pytest.approx(waited_s, abs=1)


def test_a_remote_command_loads_neither_django_nor_yaml_nor_the_engine():
    code = (
        "import sys; from rackconsole.cli import main;"
        "[main.get_command(None, name) for name in ('submit', 'jobs', 'racks', 'defrag')];"
        "print(*{'django', 'yaml', 'apps.engine'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


BATCH_SCRIPT = "#!/bin/bash\n#SBATCH --nodes=2\nsrun train\n"


@pytest.mark.parametrize("arguments", [["train.sbatch"], ["--nodes", "2", "a.SLURM"], ["-f", "-"]])
def test_a_batch_script_is_not_submitted_and_its_owner_is_sent_to_sbatch(server, arguments):
    result = CliRunner().invoke(main, ["submit", *arguments], env=server.env, input=BATCH_SCRIPT)

    assert (result.exit_code, server.received) == (1, [])
    assert all(words in result.stderr for words in ("`sbatch -p INTAKE`", "steers Slurm"))


@pytest.mark.parametrize(("before", "is_warned"), [([], True), (["bash"], True), (["cat"], False)])
def test_a_batch_script_that_is_run_as_a_command_gets_a_note(server, tmp_path, before, is_warned):
    server.answer = QUEUED
    (script := tmp_path / "train.sbatch").write_text(BATCH_SCRIPT)

    result = CliRunner().invoke(main, ["submit", "--nodes", "1", "--", *before, str(script)], env=server.env)

    assert result.stdout == "Job 7 is queued.\n"
    assert ("#SBATCH lines are ignored" in result.stderr) == is_warned


def test_sbatch_as_the_command_gets_a_note(server):
    server.answer = QUEUED

    result = CliRunner().invoke(main, ["submit", "--nodes", "2", "--", "sbatch", "a.sbatch"], env=server.env)

    assert result.stdout == "Job 7 is queued.\n"
    assert "each sends a Slurm job of its own" in result.stderr


def test_a_profiles_options_are_text_unless_marked_as_json_and_a_change_keeps_the_rest(server):
    known = {"namespace": "ml", "image": "old", "env": {"A": "1"}}
    server.answer = ok(name="p", is_open_to_all=True, teams=[], secrets=[], options=known)
    options = ["-o", "image=a:=b", "-o", "time=010", "-o", "host_network:=true", "--unset", "env"]

    result = CliRunner().invoke(main, ["profile", "change", "p", *options], env=server.env)

    assert json.loads(server.received[-1]) == {
        "options": {"namespace": "ml", "image": "a:=b", "time": "010", "host_network": True}
    }
    assert result.stdout.endswith('  namespace=ml\n  image=old\n  env:={"A": "1"}\n')


@pytest.mark.parametrize(
    "line",
    [
        "profile add p -o namespace",
        "profile add p -o env:={",
        "profile add p -o a=1 -o a:=2",
        "profile change p",
        "profile change p --team a --open-to-all",
        "profile change p --secret a --no-secrets",
        "team add t --quota-gpus -1",
        "team change t",
    ],
)
def test_a_mistake_in_setting_up_sends_nothing(server, line):
    result = CliRunner().invoke(main, line.split(), env=server.env)

    assert (result.exit_code, server.received) == (2, [])


def test_a_failed_job_keeps_its_exit_code_when_its_first_failure_cannot_be_read(server):
    failed = ok(id=7, state="failed", reason="", attempt=1, origin="console")
    server.first, server.answer = [failed, ok(text="", launch=1, next_offset=0), failed], (500, {}, "")

    result = CliRunner().invoke(main, ["logs", "-f", "7"], env=server.env)

    assert result.exit_code == 3
    assert "Could not look for a rank that failed: " in result.stderr
