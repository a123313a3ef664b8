"""Observed jobs in incidents, reports, metrics, pruning and advice. Racks A and B have 18 nodes."""

from dataclasses import replace
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from apps.clusters.commands import requeue_command
from apps.clusters.view import ClusterView, Ending, NodeView
from apps.control.reconciler.observing import record_view
from apps.engine.model import Outcome
from apps.engine.others import About, OtherJob
from apps.jobs.models import Job
from apps.reports import sampling
from apps.reports.models import FleetSample, TeamSample, UserSample
from apps.retention.tasks import prune
from tests.api.conftest import Api
from tests.cluster import names
from tests.console.conftest import Visitor

DAY_S = 86_400


def job(name, *on, nodes=0, gpus_each=4, since_s=0, **about):
    nodes, team = nodes or len(on), name.partition("/")[0]
    about = About(**{"uid": name, "kind": "Job", "external_name": name, "team": team, "user": "ana"} | about)
    seats = tuple((node, gpus_each) for node in on)
    return OtherJob(name, team, nodes, gpus_each * nodes, seats=seats, since_s=since_s, about=about)


def row_id(name):
    return Job.objects.get(external_name=name).id


@pytest.fixture
def see(cluster, settings):
    settings.BACKEND, settings.MANAGES = "kubernetes", False
    racks = tuple(NodeView(name, rack, 4) for rack in "AB" for name in names(rack.lower(), 1, 18))

    def see(*jobs, after_s=1, nodes=racks, **endings):
        cluster.clock.shift(after_s)
        record_view(ClusterView(nodes, jobs, endings={f"ml/{name}": it for name, it in endings.items()}))

    see()
    return see


@pytest.fixture
def api(see):
    return Api("boss", "admin")


def outcomes(api):
    hits = [hit for incident in api.get("incidents/").data["results"] for hit in incident["observed_jobs"]]
    return {hit["external_name"]: hit["outcome"] for hit in hits}


def test_an_incident_names_the_jobs_that_were_there_and_follows_them(see, api, cluster):
    stays, again, away = job("ml/stays", "a1"), job("ml/again", "a2"), job("ml/away", "b1")
    rest = [job("ml/died", "a3"), job("ml/wide", "a4", "b4")]
    see(stays, again, away, *rest, job("ml/long-gone", "a5"))
    see(stays, again, away, *rest)
    staying = [stays, away, job("ml/wide", "b4")]
    see(*staying, again, after_s=300, died=Ending(Outcome.FAILED))
    admin, rack = Visitor("admin"), cluster.equipment("A")
    for verb in "fail", "reserve":
        assert "2 observed jobs run there now" in admin.read(f"/racks/{rack.id}/{verb}/")
    cluster.fail("A")

    see(*staying, job("ml/again", nodes=1))
    expected = {"ml/stays": "still_there", "ml/again": "queued", "ml/died": "failed", "ml/wide": "left"}
    assert outcomes(api) == expected
    (incident,) = api.get("incidents/").data["results"]
    assert incident["jobs"] == sorted(map(row_id, expected))
    assert (incident["downtime"], incident["action"]) == ([], "took rack A out")
    assert "ml/died 1 node here ana ml failed" in admin.read(f"/incidents/{incident['id']}/")

    see(*staying, job("ml/again", "b2", restarts=1))
    cluster.repair("A")
    see()
    assert outcomes(api) == expected | {"ml/stays": "not_stopped", "ml/again": "restarted"}
    see(after_s=91 * DAY_S)
    prune()
    assert outcomes(Api("later", "admin")) == dict.fromkeys(expected, "forgotten")


def test_faults_that_come_together_each_name_their_own_jobs(see, api):
    see(job("ml/one", "a1"), job("ml/both", "a2", "b2"))
    api.post("health/events/", [{"node": name, "kind": "fatal"} for name in ("a1", "a2", "b2", "b3")])
    assert {it["node"]: it["jobs"] for it in api.get("incidents/").data["results"]} == {
        "a1": [row_id("ml/one")],
        "a2": [row_id("ml/both")],
        "b2": [row_id("ml/both")],
        "b3": [],
    }
    assert outcomes(api) == {"ml/one": "still_there", "ml/both": "still_there"}


def test_reports_count_each_team_and_user_and_assume_no_losses(see, api):
    sampling.sample()
    now_s = timezone.now().timestamp()
    jobs = [
        job("ml/waited", *names("a", 1, 9), submitted_s=now_s - 100, since_s=now_s + 0.5),
        job("ml/old", "a10", submitted_s=now_s - 900, since_s=now_s - 600, user="=bo"),
        job("cv/undated", "a11", "b11"),
        job("cv/restarted", "b1", submitted_s=now_s - 900, since_s=now_s + 0.5, restarts=2),
    ]
    see(*jobs, after_s=60)
    sampling.sample()
    see(*jobs[:3], job("cv/restarted", "b1", submitted_s=now_s - 900, restarts=3), after_s=120)
    sampling.sample()

    report = api.get("reports/?period=all").data

    def gpus(usage):
        hours = usage["gpu_hours"]
        return [round(20 * it) for it in (hours["working"], hours["split"], usage["observed_gpu_hours"])]

    assert {it["team"]: gpus(it["usage"]) for it in report["teams"]} == {"ml": [40, 0, 40], "cv": [4, 8, 4]}
    assert {it["user"]: gpus(it["usage"]) for it in report["users"]} == {"ana": [40, 8, 40], "=bo": [4, 0, 4]}
    assert (report["fleet"]["restart_gpu_hours"], report["fleet"]["lost_gpu_hours"]) == (0, 0)
    assert [(it["jobs"], it["longest_s"]) for it in report["waits"]] == [(1, 97), (1, 97)]
    viewer = Visitor("viewer")
    assert (
        viewer.get("/reports/users.csv").text.splitlines()[2] == '"\'=bo",0.2,0.0,0.0,0.0,0.0769,0.2,0.0,""'
    )
    page = viewer.read("/reports/")
    assert "Restarts and lost work Unknown" in page
    assert "ana 2 – – 0 92.3%" in page


def test_history_from_before_teams_and_users_were_known_still_reads(see, cluster):
    sampling.sample()
    see(job("ml/one", *names("a", 1, 15)), after_s=120)
    sampling.sample()
    UserSample.objects.all().delete()
    TeamSample.objects.update(team="(other people's jobs)", observed=0)
    FleetSample.objects.update(observed=0)
    import_module("apps.reports.migrations.0002_users_and_observed").mark_observed(apps, None)
    page = Visitor("viewer").read("/reports/")
    for part in "(other people's jobs) 2 – – 0", "leaving out 2 from before", "lost work Unknown":
        assert part in page


def test_the_queue_has_metrics_of_its_own(see):
    see(job("ml/runs", "a1"), job("ml/big", nodes=32), job("ml/held", nodes=2, waits_on="it is suspended"))
    see(*(OtherJob.from_data(row.seen) for row in Job.objects.all()), after_s=30)
    assert {
        'rackconsole_observed_jobs{state="queued"} 2.0',
        'rackconsole_observed_jobs{state="running"} 1.0',
        'rackconsole_observed_queued_gpus{waits_for="nodes"} 128.0',
        'rackconsole_observed_queued_gpus{waits_for="other"} 8.0',
        'rackconsole_observed_oldest_queued_seconds{waits_for="nodes"} 30.0',
        'rackconsole_jobs{state="queued"} 0.0',
        "rackconsole_queued_gpus 0.0",
    } <= set(Visitor("viewer").get("/metrics").text.splitlines())


@pytest.mark.parametrize("ours_kept", [None, timedelta(days=1)])
def test_observed_jobs_go_90_days_after_their_end(see, settings, ours_kept):
    settings.KEEP_JOBS = ours_kept
    runs = job("ml/runs", "a1")
    see(runs, job("ml/old", "a2"), job("ml/recent", "a3"))
    see(runs, job("ml/recent", "a3"))
    see(runs, after_s=2 * DAY_S)
    see(runs, after_s=89 * DAY_S)
    prune()
    assert {row.external_name for row in Job.objects.all()} == {"ml/runs", "ml/recent"}


def advise(api, **asked):
    return api.post("defrag-plans/", {"slice_nodes": 16} | asked).data


def test_advice_gives_owner_and_command_until_the_job_has_moved(see, api):
    fixed = job("ml/fixed", *names("a", 1, 3), can_requeue=False)
    mover = job("ml/mover", *names("b", 1, 6), kind="Slurm", external_name="71")
    see(fixed, mover)
    plan = advise(api)
    (move,) = plan["moves"]
    asked = [move[key] for key in ("job", "observed_job", "owner", "team", "command")]
    assert asked == [None, row_id("71"), "ana", "ml", "scontrol requeue 71"]
    viewer, path = Visitor("viewer"), f"/plans/{plan['id']}/"
    assert "Ask ana to save a checkpoint, and then run this: scontrol requeue 71" in viewer.read(path)
    assert f'href="/jobs/{row_id("71")}/"' in viewer.get(path).text

    see(fixed, replace(mover, seats=tuple((node, 4) for node in names("a", 4, 9))))
    assert api.get(f"defrag-plans/{plan['id']}/").data["moves"][0]["command"] == ""
    see(after_s=1)
    see(after_s=91 * DAY_S)
    prune()
    assert "ml/mover It has ended or moved since" in Visitor("viewer").read(path)


@pytest.mark.parametrize(
    ("about", "command"),
    [
        (About(kind="Deployment", external_name="ml/web-7f-x"), "kubectl delete pod/web-7f-x -n ml"),
        (About(kind="StatefulSet", external_name="ml/set"), "kubectl rollout restart statefulset/set -n ml"),
        (About(kind="Pod", external_name="ml/bare", can_requeue=False), ""),
        (About(kind="RayCluster", external_name="ml/ray"), ""),
        (About(external_name="ml/of-no-known-kind"), ""),
    ],
)
def test_only_what_comes_back_has_a_command_to_requeue_it(about, command):
    assert requeue_command(about) == command


@pytest.mark.parametrize("each", [3, 8])
def test_advice_gathers_a_split_job(see, api, each):
    see(job("ml/wide", *names("a", 1, each), *names("b", 1, each)))
    for plan in advise(api), advise(api, rack="A"):
        assert [(move["other_job"], len(move["to_racks"])) for move in plan["moves"]] == [("ml/wide", 1)]
        split = plan["before"]["gpus"]["split"], plan["after"]["gpus"]["split"]
        assert (plan["gain_slices"], split) == (1, (8 * each, 0))


def test_a_pending_job_is_judged_on_the_gpu_types_that_could_run_it(see, api):
    kinds = {"A": ("GB200", 4), "B": ("GB200", 4), "C": ("GB300", 2)}
    nodes = tuple(
        NodeView(name, rack, gpus, gpu_type=gpu_type)
        for rack, (gpu_type, gpus) in kinds.items()
        for name in names(rack.lower(), 1, 18)
    )
    busy = [job("ml/a", *names("a", 1, 8)), job("ml/b", *names("b", 1, 8))]
    waiting = [
        job("ml/needs-4", nodes=16),
        job("ml/needs-2", nodes=16, gpus_each=2),
        job("ml/names-type", nodes=16, gpus_each=2, gpu_type="GB200"),
        job("ml/spans-types", nodes=32, gpus_each=2),
    ]
    see(*busy, *waiting, nodes=nodes)
    blocked = {it["name"]: it["reason"] for it in api.get("cluster/jobs/").data["results"] if it["reason"]}
    why = "20 GB200 nodes are idle, but no rack has more than 10"
    assert blocked == {"ml/needs-4": why, "ml/names-type": why}
