"""What the console makes of a cluster's reports. tests/clusters has the real ones."""

from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.accounts.models import Team
from apps.backends.base import BackendUnavailable, LaunchStatus, Phase
from apps.clusters.view import ClusterView, Condition, NodeView
from apps.engine.others import OtherJob
from tests.api.conftest import Api
from tests.cluster import names
from tests.console.conftest import Visitor


class Reports:
    """Adds a shared cluster's reports to the scripted backend. Racks A and B have 18 nodes."""

    charge = steerer = None

    def __init__(self, cluster):
        self.cluster = cluster
        self.nodes = {
            name: NodeView(name, name[0].upper(), 4) for name in names("a", 1, 18) + names("b", 1, 18)
        }
        self.jobs, self.cordons, self.is_up, self.labels = [], None, True, {}

    def survey(self):
        if not self.is_up:
            raise BackendUnavailable("connection refused")
        return ClusterView(tuple(self.nodes.values()), tuple(self.jobs), labels=self.labels)

    def cordon(self, reasons):
        self.cordons = reasons

    def check_job(self, job):
        pass

    def check_profile(self, options):
        pass

    def change(self, *changed, **fields):
        self.nodes |= {name: replace(self.nodes[name], **fields) for name in changed}
        self.cluster.wait(2)

    def other(self, name, *on, nodes=None):
        nodes = nodes or len(on)
        self.jobs.append(OtherJob(name, "someone", nodes, 4 * nodes, seats=tuple((node, 4) for node in on)))
        self.cluster.wait(2)


@pytest.fixture
def site(cluster, settings, monkeypatch):
    settings.BACKEND, settings.MANAGES = "kubernetes", True
    reports = Reports(cluster)
    monkeypatch.setattr("apps.jobs.backend.get_cluster", lambda: reports)
    cluster.wait(0)
    return reports


@pytest.fixture
def api(site):
    return Api("boss", "admin")


def racks(api):
    return {rack["name"]: rack["nodes"] for rack in api.get("racks/").data["results"]}


def test_a_profile_s_selector_narrows_placement_and_its_jobs_wait_for_nodes(site, api, cluster):
    site.labels = {name: {"fast": "yes"} if name[0] == "b" else {} for name in site.nodes}
    api.post("profiles/", {"name": "default", "options": {"node_selector": {"fast": "yes"}}})
    cluster.wait(2)
    first, second = cluster.submit(16), cluster.submit(16)
    assert (first.racks, second.state, second.attempt) == ("B" * 16, "queued", 0)
    api.patch("profiles/default/", {"options": {}})
    cluster.wait(2)
    assert second.racks == "A" * 16


def test_a_reservation_cordons_nothing(site, cluster):
    cluster.hold("A", team=Team.objects.create(name="vision"))
    cluster.hold("a1")
    cluster.wait(2)
    assert list(site.cordons) == ["a1"]


def test_a_sync_with_no_change_writes_nothing_for_nodes(site, cluster):
    with CaptureQueriesContext(connection) as queries:
        cluster.wait(2)
    writes = [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    assert any("control_survey" in sql for sql in writes)
    assert not any("fleet_" in sql for sql in writes)


def test_a_rack_keeps_its_name_and_holds_when_its_labels_come_back_changed(site, api):
    api.post("racks/A/hold/")
    site.change(*names("a", 1, 18), domain=None)
    site.change("a1", domain="new")
    site.change(*names("a", 2, 18), domain="new")
    assert (racks(api), api.get("racks/A/").data["gpus"]["held"]) == ({"A": 18, "B": 18}, 72)


def test_a_relabel_one_node_at_a_time_stops_no_job_and_loses_no_hold(site, api, cluster):
    job = cluster.submit(16)
    api.post("racks/A/hold/")
    for name in names("a", 1, 18):
        site.change(name, domain="new")
    assert (racks(api), job.attempt, api.get("racks/A/").data["gpus"]["held"]) == ({"A": 18, "B": 18}, 1, 8)


def test_nodes_that_keep_a_label_of_their_own_become_a_rack(site, api, cluster):
    site.change("a17", "a18", domain="C")
    assert api.get("fleet/").data["gpus"]["unknown"] == 8
    cluster.wait(600)
    assert (racks(api), api.get("fleet/").data["gpus"]["unknown"]) == ({"A": 16, "B": 18, "C": 2}, 0)


@pytest.mark.parametrize("gpus", [3, 8])
def test_a_node_with_an_odd_number_of_gpus_is_held_until_that_is_over(site, api, gpus):
    site.change("a1", gpus=gpus)
    assert api.get("nodes/a1/").data["blocked_by"] == f"it has {gpus} GPUs, not 4"
    site.change("a1", gpus=4)
    assert api.get("racks/A/").data["gpus"]["held"] == 0


def test_a_restart_does_not_wait_for_one_of_its_nodes_that_someone_took_meanwhile(site, cluster):
    job = cluster.submit(16)
    job.linger("a16")
    site.change("a2", condition=Condition.DOWN)
    site.other("quick", "a1")
    job.exit(143)
    assert (job.state, job.on[:2]) == ("running", ["a18", "a17"])


def test_a_launch_that_the_cluster_keeps_refusing_holds_up_no_other_job(site, cluster, monkeypatch):
    def launch(attempt, launches, really=cluster.backend.launch):
        if attempt.name == "cursed":
            raise BackendUnavailable("the webhook answered 500")
        really(attempt, launches)

    monkeypatch.setattr(cluster.backend, "launch", launch)
    cursed = [cluster.submit(1, name="cursed") for _ in range(3)]
    other = cluster.submit(1)
    other.exit(0)
    assert (other.state, cursed[0].launches.get().message) == ("succeeded", "the webhook answered 500")
    assert cursed[0].reason == "not launched yet: the backend did not take it, and will be asked again"
    for role, is_told in ("operator", True), ("viewer", False):
        assert ("the webhook answered 500" in Visitor(role).read(f"/jobs/{cursed[0].id}/")) == is_told


def test_a_spare_that_lost_its_label_stays_listed_and_is_not_used(site, api, cluster):
    job = cluster.submit(16)
    site.change("a17", domain=None)
    site.change("a1", condition=Condition.DOWN)
    assert (job.on[0], api.get("nodes/a17/").data["rack"]) == ("a18", "A")


def test_a_node_of_unknown_domain_is_in_no_rack_and_takes_no_work(site, api, cluster):
    site.nodes["x"] = NodeView("x", None, 4)
    cluster.wait(2)
    cluster.submit(36, slice_nodes=18)
    assert (racks(api), api.get("fleet/").data["gpus"]["unknown"]) == ({"A": 18, "B": 18}, 4)
    assert cluster.submit(1).state == "queued"


def test_a_node_that_left_the_cluster_is_unknown_and_later_retired(site, api, cluster):
    del site.nodes["b18"]
    cluster.wait(2)
    assert api.get("nodes/b18/").data["health"] == "unknown"
    cluster.wait(3601)
    assert racks(api) == {"A": 18, "B": 17}


def test_the_reason_names_what_is_in_the_way(site, cluster):
    site.other("theirs", *names("b", 1, 18))
    site.change("a1", "a2", "a3", blocked_by="pod etl/spark holds most of its CPU")
    assert "a1 (pod etl/spark holds most of its CPU)" in cluster.submit(16).waiting.reason


def test_other_people_s_work_is_counted_and_never_touched(site, api, cluster):
    site.other("one", *names("a", 1, 4))
    site.other("two", *names("b", 1, 4))
    job = cluster.submit(16)
    site.change("a1", condition=Condition.DOWN)
    assert (job.state, cluster.backend.graces, api.get("fleet/").data["gpus"]["working"]) == (
        "queued",
        {},
        28,
    )


def test_a_launch_whose_node_was_taken_first_is_undone_whole_and_placed_again(site, cluster):
    job = cluster.submit(16)
    site.jobs.append(OtherJob("quick", "someone", 3, 12, seats=(("a1", 4), ("a17", 4), ("a18", 4))))
    cluster.backend.statuses[job.launches.first().id] = LaunchStatus(Phase.PENDING, misplaced="a1 was taken")
    cluster.wait(2)
    assert (job.state, job.racks, job.attempt, job.retries_used) == ("running", "B" * 16, 2, 0)


def test_a_job_of_ours_that_turns_out_to_span_racks_is_stopped_and_never_shows_as_healthy(site, api, cluster):
    job = cluster.submit(12)
    job.linger()
    site.change("a1", domain="B")
    assert (job.state, job.reason) == ("stopping", "one of its slices spans racks")
    assert api.get("fleet/").data["gpus"]["split"] == 48


def test_a_silent_cluster_pauses_decisions_and_fails_nothing(site, api, cluster):
    running = cluster.submit(16)
    site.change("a1", condition=Condition.NOT_READY)
    site.is_up = False
    cluster.wait(600)
    waiting = cluster.submit(1)
    status = api.get("cluster/").data
    assert (status["is_stale"], status["problem"], waiting.state) == (True, "connection refused", "queued")
    assert api.get("fleet/").data["gpus"]["unknown"] == 144

    site.is_up = True
    site.change("a1", condition=Condition.READY)
    assert (running.state, running.attempt, waiting.state) == ("running", 1, "running")


def test_a_hold_cordons_and_its_release_undoes_that(site, api, cluster):
    api.post("nodes/a1/hold/", {"reason": "firmware"})
    cluster.wait(2)
    assert site.cordons == {"a1": "held by boss: firmware"}
    api.post("nodes/a1/release/")
    cluster.wait(2)
    assert site.cordons == {}


def test_observing_gives_advice_and_refuses_to_act(site, api, cluster, settings):
    settings.MANAGES, site.cordons = False, None
    site.other("left", *names("a", 1, 4))
    site.other("right", *names("b", 1, 6))
    site.other("astride", "a18", "b18")
    site.other("big", nodes=16)
    jobs = api.get("cluster/jobs/").data["results"]
    assert [job["name"] for job in jobs if job["is_split"]] == ["astride"]
    assert [job["reason"] for job in jobs if job["is_blocked_by_racks"]] == [
        "24 nodes are idle, but no rack has more than 13"
    ]
    plan = api.post("defrag-plans/", {"slice_nodes": 16}).data
    assert (plan["is_advice"], [move["other_job"] for move in plan["moves"]]) == (True, ["left"])
    assert api.post(f"defrag-plans/{plan['id']}/apply/").status_code == 409
    assert (api.post("jobs/", {"nodes": 1}).status_code, site.cordons) == (409, None)


def test_a_profile_is_for_its_teams_and_says_which_secrets_a_job_may_name(site, api, cluster):
    Team.objects.bulk_create([Team(name="vision"), Team(name="speech")])
    profile = {"name": "big", "teams": ["vision"], "options": {"namespace": "vision"}, "secrets": ["hf"]}
    assert api.post("profiles/", profile).status_code == 201
    job = {"nodes": 1, "profile": "big", "team": "vision", "secrets": ["hf"]}
    assert list(api.post("jobs/", job | {"team": "speech"}).data["errors"]) == ["profile"]
    assert list(api.post("jobs/", job | {"secrets": ["aws"]}).data["errors"]) == ["secrets"]
    api.post("jobs/", job)
    cluster.settle()
    (launched,) = cluster.backend.attempts
    assert (launched.profile, launched.secrets) == ({"namespace": "vision"}, ("hf",))
    assert Api("guest", "submitter").get("profiles/").status_code == 403


def test_a_job_names_its_pods_or_slurm_job_to_its_team_only(site, api, cluster, settings):
    api.post("profiles/", {"name": "default", "options": {"namespace": "ml"}})
    job = api.post("jobs/", {"nodes": 2}).data
    route = f"jobs/{job['id']}/"
    assert job["on_cluster"] is None
    cluster.wait(2)

    pods = api.get(route).data["on_cluster"]
    assert pods["command"] == f"kubectl get pods -n ml -l rackconsole/group={pods['name'][:-2]} -o wide"
    assert Api("stranger", "viewer").get(route).data["on_cluster"] is None

    api.post(f"{route}cancel/")
    cluster.wait(2)
    assert api.get(route).data["on_cluster"] == pods | {"command": ""}
    settings.BACKEND = "slurm"
    assert api.get(route).data["on_cluster"]["name"] == f"rackconsole-{job['id']}-1"
