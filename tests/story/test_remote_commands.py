"""The commands against one real server, whose racks A and B have four nodes each."""

import json
import re
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

from rackconsole.cli import main
from rackconsole.client import Client
from tests.harness import PROGRAM, Console, assert_one_line_error, job_when
from tests.servers import eventually

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
FLEET = "BlockName=A Nodes=a[1-4]\nBlockName=B Nodes=b[1-4]\n"


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with Console(tmp_path_factory.mktemp("remote")) as console:
        console.start()
        console.login = {"RACKCONSOLE_URL": console.url, "RACKCONSOLE_TOKEN": console.token()}
        yield console


@pytest.fixture
def client(console):
    client = Client(*console.login.values())
    client.import_fleet(FLEET.encode())
    yield client
    for job in client.jobs(state="unfinished"):
        client.wait(client.cancel(job["id"])["id"])


@pytest.fixture
def run(console, client):
    def run(*arguments, code=0, stdin=None):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), env=console.login, input=stdin, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run


def spawn(console, *arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [*PROGRAM, *map(str, arguments)]
    # Tests that run in the background inherit a deaf ear to Ctrl-C.
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    env = console.env | console.login
    return subprocess.Popen(
        command, cwd=console.folder, env=env, text=True, preexec_fn=as_in_a_terminal, **pipes
    )


def test_the_examples_run(run):
    ours = run("submit", EXAMPLES / "job.yaml", "--env", "STEPS=1", "--json")
    task = run("submit", "-f", EXAMPLES / "skypilot.yaml", "--json")

    assert run("wait", ours["id"]).startswith(f"Job {ours['id']} succeeded")
    assert run("logs", ours["id"], "--rank", 3).startswith("step 1: rank 3 on ")
    assert "setting up 8b\nrank 0 of 2 has 4 GPUs\n" in run("logs", "-f", task["id"])


def test_a_waiting_job_says_why_and_its_name_cannot_drive_the_terminal(run, client):
    assert "It would start now" in run("submit", "--dry-run", "--nodes", 4)
    full = job_when(client, run("submit", "--nodes", 8, "--json"), "running")
    assert "It would wait: " in run("submit", "--dry-run", "--nodes", 1)
    waiting = run("submit", "--nodes", 1, "--name", "a\x1b[2J\nb", "--json")["id"]

    assert "Place in the queue: 1." in run("why", waiting)
    assert "4-7" in run("why", full["id"])
    assert r"a\x1b[2J\nb" in run("jobs", "--mine")
    assert [job["id"] for job in run("jobs", "--state", "queued", "--json")] == [waiting]
    assert [job["id"] for job in client.jobs(state="unfinished", page_size=1)] == [waiting, full["id"]]
    assert "--limit 0" in run("jobs", "--limit", 1)
    run("wait", waiting, "--timeout", 0, code=5)
    run("wait", full["id"], "--running")
    assert "has no job 999" in run("cancel", 999, waiting, "--reason", "\x1b[2J", code=1)
    assert r"\x1b[2J" in run("wait", waiting, code=4)


def test_a_repeat_with_the_same_key_gives_the_same_job(run):
    first, second = (run("submit", "--nodes", 1, "--idempotency-key", "nightly", "--json") for _ in range(2))

    assert first["id"] == second["id"]


def test_the_servers_refusal_names_the_files_line(run):
    assert "line 2: slice_nodes" in run("submit", "-f", "-", stdin="nodes: 5\nslice_nodes: 5", code=1)


def test_advice_for_a_new_fleet_says_what_it_assumes(run):
    assert "2% down is assumed" in run("advise")


def test_an_import_can_be_rehearsed(run):
    larger = f"{FLEET}BlockName=C Nodes=c[1-4]\n"

    assert run("import", "-", stdin="BlockName=A Nodes=a[1-", code=1).startswith("Error: -: line 1: ")
    assert "Racks added (1): C" in run("import", "-", "--dry-run", stdin=larger)
    assert len(run("racks", "--json")) == 2
    assert "planned" in run("import", "-", "--dry-run", stdin="rack,node,status\nA,a1,active\nA,a2,planned\n")
    assert "now has 3 racks" in run("import", "-", stdin=larger)
    assert "3 slices of 4 could start now" in run("racks")


def test_a_reservation_names_the_jobs_that_will_stay(run, client):
    client.request("POST", "teams/", {"name": "keepers"})
    job = job_when(client, client.submit(nodes=1), "running")
    rack = job["placement"][0]["rack"]

    assert "no team 'nobody'" in run("hold", "--rack", rack, "--team", "nobody", code=1)
    assert f"unmovable jobs will stay: {job['id']}." in run("hold", "--rack", rack, "--team", "keepers")
    assert "healthy, reserved for keepers  " in run("racks")
    assert "is released" in run("release", "--rack", rack)
    said = run("hold", "--rack", rack, "--team", "keepers", "--starts-at", "2099-02-04T09:00")
    assert said.count("from 2099-02-04 09:00") == 1
    assert "healthy, reserved for keepers from 2099-02-04 09:00" in run("racks")
    run("release", "--rack", rack)


def test_defrag_moves_nothing_until_it_is_told_to(run, client):
    run("hold", "--rack", "B", "--ends-at", "2999-01-01T09:00")
    first = job_when(client, client.submit(nodes=1, movable=True), "running")
    run("release", "--rack", "B")
    run("hold", "a1", "a2", "a3", "a4")
    second = job_when(client, client.submit(nodes=1), "running")
    run("release", "a1", "a2", "a3", "a4")
    assert [job["placement"][0]["rack"] for job in (first, second)] == ["A", "B"]

    assert "pass --yes" in run("defrag", code=6)
    assert "1 more slice of 4" in run("defrag", stdin="n\n", code=6)
    plan = run("defrag", "--dry-run", "--json")
    assert client.job(first["id"])["placement"] == first["placement"]

    run("defrag", "--plan", plan["id"], stdin="y\n")
    assert job_when(client, first, "running", attempt=2)["placement"][0]["rack"] == "B"
    eventually(lambda: "is done" in run("defrag", "--plan", plan["id"]))
    assert "Nothing to move" in run("defrag", "--yes")


def test_ctrl_c_a_closed_pipe_and_a_wrong_token_leave_no_traceback(console, client):
    job = client.submit(nodes=1, run="while :; do echo line; sleep 0.1; done")

    with spawn(console, "logs", "-f", job["id"]) as piped, spawn(console, "logs", "-f", job["id"]) as stopped:
        assert piped.stdout.readline() == stopped.stdout.readline() == "line\n"
        piped.stdout.close()
        stopped.send_signal(signal.SIGINT)
        assert [(it.wait(60), it.stderr.read()) for it in (piped, stopped)] == [(141, ""), (130, "")]
    assert_one_line_error(console.run("jobs", **console.login | {"RACKCONSOLE_TOKEN": "wrong"}), "TOKEN")


def test_following_outlasts_restarts_of_the_server_and_of_the_job(console, client):
    gate = console.folder / "gate"
    script = f"echo begin $RACKCONSOLE_ATTEMPT; until [ -e {gate} ]; do sleep 0.1; done; echo end; exit 9"
    job = client.submit(nodes=1, retries=1, run=script)

    with spawn(console, "logs", "-f", job["id"]) as follower:
        assert follower.stdout.readline() == "begin 1\n"
        console.stop(signal.SIGKILL)
        assert "Trying again" in follower.stderr.readline()
        assert_one_line_error(console.run("jobs", **console.login), "No answer")
        gate.touch()
        console.start()
        output, remarks = follower.communicate(timeout=90)

    assert (output, follower.returncode) == ("end\nbegin 2\nend\n", 3)
    assert "This is attempt 2" in remarks


def test_commands_show_a_racks_alias_and_take_it_for_its_name(run, client):
    assert run("alias", "A", "Hall 1") == "Rack A is now called Hall 1.\n"
    job = job_when(client, client.submit(nodes=8, slice_nodes=4, same_spine=True), "running")
    assert "Hall 1" in run("racks")
    assert "Hall 1" in run("jobs", "--rack", "Hall 1")
    assert all(words in run("why", job["id"]) for words in ("Hall 1", "must share a spine"))
    assert run("hold", "--rack", "Hall 1", "--json")[0]["rack"] == "A"
    run("release", "--rack", "Hall 1")
    assert "no GPU type 'GB300'" in run("racks", "--gpu-type", "GB300", code=1)
    assert "no GPU type 'GB300'" in run("defrag", "--gpu-type", "GB300", code=1)
    assert run("alias", "Hall 1", "--clear") == "Rack A has no alias.\n"


def test_why_and_logs_lead_to_the_rank_that_failed(run, client, console):
    script = r'[ "$PET_NODE_RANK" = 1 ] && { printf "loading\n\tout of memory\n"; exit 3; }; sleep 600'
    job = job_when(client, client.submit(nodes=2, run=script), "failed")["id"]
    pointer = f"Its log: rackconsole logs {job} --rank 1 --attempt 1\n"

    why = run("why", job)
    assert re.search(r"In attempt 1, rank 1 on \w+ failed first, with exit code 3\.\n", why)
    assert why.endswith(f"Its last lines:\n    loading\n            out of memory\n{pointer}")
    assert run("why", job, "--json")["failure"]["launch"]["exit_code"] == 3
    assert run("logs", job).endswith(pointer)
    assert pointer in run("logs", "-f", job, code=3)
    followed = run(*pointer.split()[3:])
    assert "out of memory" in followed
    assert pointer not in followed

    stranger = console.login | {"RACKCONSOLE_TOKEN": console.token("stranger", "viewer")}
    told = CliRunner().invoke(main, ["why", str(job)], env=stranger)
    assert (told.exit_code, told.stderr) == (0, "Only its team and operators may see its last lines.\n")
    assert "out of memory" not in told.stdout


def test_failing_a_node_under_a_job_asks_first(run, client):
    def failed():
        return [node["name"] for node in client.nodes() if node["health"] == "failed"]

    job = job_when(client, client.submit(nodes=1, recovery="none"), "running")
    node = job["placement"][0]["node"]

    assert run("fail", node, "--dry-run") == f"Job {job['id']} would fail for good.\n"
    assert "Nothing was changed" in run("fail", node, stdin="n\n", code=6)
    assert "pass --yes" in run("fail", node, code=6)
    assert failed() == []
    assert run("fail", node, "--reason", "smoke", stdin="y\n").endswith("is marked as failed: smoke.\n")
    assert failed() == [node]
    client.wait(job["id"])

    client.request("PATCH", "policy/", {"node_check": "sleep 600"})
    assert "is still out: repaired, and waiting to pass its check" in run("repair", node)
    client.request("PATCH", "policy/", {"node_check": ""})
    assert f"Node {node} is healthy." in run("repair", "nowhere", node, "--skip-check", code=1)
    assert failed() == []


def test_an_idle_rack_is_failed_and_repaired_without_a_question(run):
    assert run("fail", "--rack", "B", "--json")["health"] == "failed"
    assert run("repair", "--rack", "B") == "Rack B is healthy.\n"


def test_teams_and_profiles_are_set_up_without_a_raw_request(run, console):
    console.token("ada", "submitter")
    run("team", "add", "speech")
    assert run("team", "add", "vision/2", "--quota-gpus", 0, "--priority-limit", 5) == (
        "Team vision/2 has a quota of 0 GPUs, and a priority limit of 5.\n"
    )
    assert "no quota, and a priority limit of 5" in run("team", "change", "vision/2", "--quota-gpus", "none")
    assert re.search(r"vision/2 +none +5\n", run("team", "list"))
    run("team", "join", "speech", "ada")
    assert "ada is in speech, vision/2." in run("team", "join", "vision/2", "nobody", "ada", code=1)
    assert run("team", "leave", "speech", "ada") == "ada is in vision/2.\n"
    assert "has no team sight" in run("team", "leave", "sight", "ada", code=1)

    assert "open to speech." in run("profile", "add", "lab", "--team", "speech", "--secret", "hf")
    assert "already exists" in run("profile", "add", "lab", code=1)
    assert "takes none" in run("profile", "change", "lab", "-o", "namespace=ml", code=1)
    assert "open to every job.\nSecrets: hf." in run("profile", "change", "lab", "--open-to-all")
    run("profile", "change", "lab", "--team", "vision/2", "--no-secrets")
    assert re.search(r"lab +vision/2 +-\n", run("profile", "list"))
    assert run("profile", "show", "lab", "--json")["is_open_to_all"] is False
