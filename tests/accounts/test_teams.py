from apps.accounts.models import Team, User
from apps.audit.models import Event
from apps.jobs.models import Job, Launch
from tests.api.conftest import Api
from tests.console.conftest import Visitor, words


def test_a_submitter_stays_within_the_team_s_priority_limit_and_an_operator_need_not(api):
    api.post("teams/", {"name": "vision", "priority_limit": 5})
    ada, operator = Api("ada", "submitter"), Api("olu", "operator")
    api.patch("users/ada/", {"teams": ["vision"]})
    job = f"jobs/{ada.post('jobs/', {'nodes': 1, 'priority': 5}).data['id']}/"
    over = {"nodes": 1, "priority": 6}
    refused = ada.post("jobs/", over), ada.post("jobs/?dry_run=1", over), ada.patch(job, {"priority": 6})
    for response in refused:
        assert "the limit for team 'vision' is 5" in response.data["errors"]["priority"][0]
    assert Job.objects.get().priority == 5

    assert operator.post("jobs/", over | {"team": "vision"}).status_code == 201
    assert operator.patch(job, {"priority": 9}).data["priority"] == 9
    assert ada.patch(job, {"priority": 8}).data["priority"] == 8
    assert ada.patch(job, {"priority": 9}).status_code == 400


def test_resubmitting_does_not_carry_a_priority_over_the_limit(cluster):
    cluster.racks(2)
    ada = Visitor("submitter", team="vision")
    job = cluster.submit(1, team="vision", priority=9)
    Team.objects.update(priority_limit=5)
    assert "limit for team 'vision' is 5" in words(ada.send(f"/jobs/{job.id}/resubmit/", nodes=1, priority=9))
    assert Job.objects.count() == 1


def test_a_job_with_no_team_gets_the_lowest_limit_of_any(api):
    loner = Api("loner", "submitter")
    assert loner.post("jobs/", {"nodes": 1, "priority": 1000}).status_code == 201
    for name, limit in ("a", None), ("b", 3), ("c", 7):
        api.post("teams/", {"name": name, "priority_limit": limit})
    assert [loner.post("jobs/", {"nodes": 1, "priority": n}).status_code for n in (3, 4)] == [201, 400]


def test_a_job_s_details_show_nowhere_outside_its_team(cluster):
    cluster.racks(2)
    mate, stranger = Visitor("viewer", team="vision"), Visitor("submitter", team="speech")
    details = {"run": "HUSH", "setup": "HUSH", "env": {"HUSH": "HUSH"}, "workdir": "HUSH", "image": "HUSH"}
    failed, _, queued = (cluster.submit(nodes, team="vision", **details) for nodes in (1, 1, 2))
    failed.exit(1)
    Launch.objects.update(message="HUSH")
    cluster.fail("a2")
    paths = ["/", "/jobs/", "/incidents/", "/plans/", "/api/v1/jobs/", "/api/v1/incidents/", "/api/v1/nodes/"]
    paths += [f"/racks/{cluster.equipment('A').id}/", f"/nodes/{cluster.equipment('a1').id}/"]
    for job in failed, queued:
        for path in f"/jobs/{job.id}/", f"/api/v1/jobs/{job.id}/":
            assert "HUSH" in mate.get(path).text
            paths.append(path)
        assert stranger.get(f"/jobs/{job.id}/resubmit/").status_code == 403
    for path in paths:
        response = stranger.get(path)
        assert (response.status_code, "HUSH" in response.text) == (200, False), path
    assert "HUSH" not in str(list(Event.objects.values()))


def test_changes_to_teams_and_users_are_audited_and_a_bad_one_changes_nothing(api):
    api.post("teams/", {"name": "a/b", "quota_gpus": 8})
    team = api.patch("teams/a/b/", {"priority_limit": 2}).data
    assert team == {"name": "a/b", "quota_gpus": 8, "priority_limit": 2}
    assert api.post("users/", {"username": "ada", "teams": ["a/b"]}).data["role"] == "viewer"
    for response, field in [
        (api.post("teams/", {"name": "a/b"}), "name"),
        (api.post("users/", {"username": "not a name"}), "username"),
        (api.post("users/", {"username": "bo", "password": "long enough"}), "password"),
        (api.patch("users/ada/", {"role": "admin", "teams": ["nowhere"]}), "teams"),
    ]:
        assert list(response.data["errors"]) == [field]
    assert User.objects.get(username="ada").role == "viewer"
    assert list(Event.objects.filter(actor="boss").values_list("action", "subject", "why")) == [
        ("added", "ada", "is_active: True, role: viewer, teams: [a/b]"),
        ("changed", "a/b", "priority_limit from none to 2"),
        ("added", "a/b", "quota_gpus: 8"),
    ]
