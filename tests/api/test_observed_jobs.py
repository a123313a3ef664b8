"""What the API, the pages and the command line make of other people's jobs."""

import shlex
from dataclasses import replace

import pytest
from click.testing import CliRunner

from apps.accounts.services import issue_token
from apps.clusters.commands import Act, command_for
from apps.clusters.view import ClusterView, NodeView
from apps.control.reconciler.observing import record_view
from apps.engine.others import About, OtherJob
from apps.jobs.models import Job
from rackconsole.cli.remote import fleet, jobs
from tests.api.conftest import Api
from tests.console.conftest import Visitor, words

NODES = (
    *(NodeView(f"{rack.lower()}{n}", rack, 4) for rack in "AB" for n in (1, 2)),
    NodeView("stray", None, 4),
)
ABOUT = About("u1", "Job", "ml/wide", "wide", "ml", "ada", locality_is_guessed=True)
WIDE = OtherJob("ml/wide", "ml", 2, 8, seats=(("a1", 4), ("b1", 4)), about=ABOUT)
HELD = OtherJob(
    "7 held", "bob", 1, 4, about=About("7", "Slurm", "7", "held", "lab", "bob", waits_on="a limit")
)


@pytest.fixture
def api(cluster, settings):
    settings.BACKEND, settings.MANAGES = "kubernetes", False
    return Api("boss", "admin")


@pytest.fixture
def wide(api):
    record_view(ClusterView(NODES, (WIDE, HELD)))
    return Job.objects.get(name="wide").id


def test_they_are_listed_only_when_asked_for(api, wide):
    for origin in "console", "steered":
        Job.objects.create(name=origin, origin=origin, nodes=1, slice_nodes=1, gpus=4)
    expected = {
        "": "console steered",
        "state=unfinished": "console steered",
        "owner=ada": "",
        "origin=console": "console",
        "origin=steered": "steered",
        "origin=observed": "held wide",
        "origin=all&state=queued": "console held steered",
        "origin=all&owner=ada": "wide",
        "origin=all&team=lab": "held",
        "origin=all&rack=B": "wide",
        "origin=all&find=ML/": "wide",
        "origin=all&find=7 held": "held",
    }
    found = {query: api.get(f"jobs/?{query}").data["results"] for query in expected}
    assert {query: " ".join(sorted(it["name"] for it in found[query])) for query in found} == expected
    assert api.get("jobs/?origin=theirs").status_code == 400


def test_one_tells_where_it_runs_and_what_is_only_a_guess(api, wide):
    job = api.get(f"jobs/{wide}/").data
    assert [job[name] for name in ("origin", "external_name", "owner")] == ["observed", "ml/wide", "ada"]
    assert [(place["node"], place["rack"]) for place in job["placement"]] == [("a1", "A"), ("b1", "B")]
    assert (job["is_split"], job["locality_is_guessed"]) == (True, True)
    assert job["reason"].startswith("it is split across racks A and B. That is a guess")
    [held] = api.get("jobs/?origin=observed&state=queued").data["results"]
    assert (held["reason"], held["queue_position"]) == ("the cluster says: a limit", None)
    for text in "wide", "ada":
        assert len(api.get(f"racks/?find={text}").data["results"]) == 2


def test_a_restart_is_given_no_assumed_cost(api, wide, cluster):
    cluster.clock.shift(600)
    record_view(ClusterView(NODES, (replace(WIDE, about=replace(ABOUT, restarts=1)),)))
    cluster.clock.shift(600)
    assert api.get(f"jobs/{wide}/timeline/").data["totals_s"] == {"running": 1200}


@pytest.mark.parametrize("origin", ["observed", "steered"])
def test_acting_on_one_is_refused_with_its_owners_command(api, wide, origin):
    Job.objects.filter(id=wide).update(origin=origin)
    admin, route = Visitor("admin"), f"jobs/{wide}/"
    refusals = {
        "delete job/wide": [api.post(f"{route}cancel/"), admin.post(f"/{route}cancel/")],
        "get job/wide -o yaml": [api.post(f"{route}resubmit/"), admin.get(f"/{route}resubmit/")],
        "edit job/wide": [api.patch(route, {"priority": 1}), admin.post(f"/{route}change/", {"priority": 1})],
        "logs job/wide": [api.get(f"{route}{end}/") for end in ("logs", "logs/download", "failure")],
    }
    for command, responses in refusals.items():
        for response in responses:
            assert (response.status_code, f"`kubectl {command} -n ml`" in words(response)) == (409, True)
    assert Job.objects.filter(id=wide, cancel_requested=False, priority=0).exists()
    page = admin.read(f"/{route}")
    assert "kubectl logs job/wide -n ml" in page
    assert not [button for button in ("Resubmit", "Cancel job", "Set priority") if button in page]


def test_commands_keep_a_name_as_one_word():
    assert command_for(Act.CANCEL, "Slurm", "12_[1-3]") == "scancel '12_[1-3]'"
    command = command_for(Act.CANCEL, "JobSet", "m l/x'; rm $HOME")
    assert shlex.split(command) == ["kubectl", "delete", "jobset/x'; rm $HOME", "-n", "m l"]
    assert command_for(Act.REQUEUE, "Pod", "ml/lone") == ""


@pytest.mark.parametrize(
    ("act", "kind", "command"),
    [
        (Act.CANCEL, "Deployment", "kubectl delete pod/x-1 -n ml"),
        (Act.CANCEL, "VolcanoJob", "kubectl delete jobs.batch.volcano.sh/x-1 -n ml"),
        (Act.CANCEL, "LeaderWorkerSet", "kubectl edit leaderworkerset/x -n ml"),
        (Act.LOGS, "LeaderWorkerSet", "kubectl logs pod/x-1 -n ml"),
        (Act.CANCEL, "PodGroup", "kubectl get pods --show-labels -n ml | grep -F =x-1"),
    ],
)
def test_a_command_names_an_object_that_exists_and_spares_its_siblings(act, kind, command):
    assert command_for(act, kind, "ml/x-1") == command


@pytest.mark.slow
def test_the_command_line_on_a_cluster(live_server, api):
    def run(command, *arguments, code=0):
        env = {"RACKCONSOLE_URL": live_server.url, "RACKCONSOLE_TOKEN": issue_token("reader", "viewer")}
        result = CliRunner().invoke(command, list(map(str, arguments)), env=env)
        assert result.exit_code == code, result.output
        return " ".join(result.output.split())

    assert run(fleet.racks).startswith("Waiting to hear from Kubernetes. Racks appear by themselves")
    record_view(ClusterView(NODES, (WIDE, HELD)))
    wide = Job.objects.get(name="wide").id
    assert "(in no rack) - 1 " in run(fleet.racks)
    assert "TOTAL 5 " in run(fleet.racks)
    assert "To find its logs: kubectl logs job/wide -n ml" in run(jobs.why, wide)
    assert "--origin all" in run(jobs.jobs)
    assert "wide ada running 2 8 0s it is split across racks A and B" in run(jobs.jobs, "--origin", "all")
    assert "On the cluster: ml/wide (observed), owner ada, team ml." in run(jobs.why, wide)
    assert "kubectl logs job/wide -n ml" in run(jobs.logs, wide, code=1)
    record_view(ClusterView(NODES))
    assert run(jobs.wait, wide, code=7).startswith(f"Job {wide} ended: it left the cluster's list")
    assert "it was seen on a1 and b1" in run(jobs.why, wide)
