"""Nothing opens by accident, and the audit log tells what was done."""

import pytest

from apps.accounts import tokens
from apps.accounts.models import Team
from apps.audit.changes import differences
from apps.audit.models import Event
from apps.control.reconciler.observed_jobs import teams_named
from apps.jobs.models import Profile
from tests.console.conftest import Visitor, import_racks, words

JSON = "application/json"


@pytest.fixture
def admin(cluster):
    return Visitor("admin")


def newest_why():
    return Event.objects.first().why


def test_a_profile_whose_only_team_is_deleted_is_open_to_nobody(cluster, admin):
    cluster.racks(2)
    team, outsider, route = Team.objects.create(name="vision"), Visitor("submitter"), "/api/v1/profiles/"
    admin.post(route, {"name": "gated", "teams": ["vision"]}, JSON)
    admin.post(route, {"name": "plain"}, JSON)
    assert "The link from vision to the profile gated" in admin.read(
        f"/admin/accounts/team/{team.id}/delete/"
    )
    admin.post(f"/admin/accounts/team/{team.id}/delete/", {"post": "yes"})
    assert newest_why() == "profiles: [gated]"
    admin.put(f"{route}gated/", {"name": "gated", "teams": []}, JSON)  # As an older client writes it back.

    for name, code in ("gated", 400), ("plain", 201):
        assert outsider.post("/api/v1/jobs/", {"nodes": 1, "profile": name}, JSON).status_code == code
    assert "gated" not in outsider.read("/jobs/new/")
    assert "gated nobody plain everyone" in admin.read("/admin/jobs/profile/")


def test_the_api_opens_a_profile_only_when_told_to(admin):
    Team.objects.create(name="vision")
    Profile.objects.create(name="p", is_open_to_all=True)
    for change, is_open in [
        ({"teams": ["vision"], "is_open_to_all": True}, False),
        ({"is_open_to_all": True}, False),
        ({"options": {}}, False),
        ({"teams": []}, True),
        ({"is_open_to_all": False}, False),
        ({"is_open_to_all": True}, True),
    ]:
        admin.patch("/api/v1/profiles/p/", change, JSON)
        assert Profile.objects.get().is_open_to(None) == is_open, change


@pytest.mark.parametrize("bad", [{"teams": ["a\0"]}, {"teams": ["\ud800"]}, {"options": {"a\0": 1}}])
def test_text_that_a_database_cannot_hold_is_refused(admin, bad):
    answer = admin.post("/api/v1/profiles/", {"name": "p"} | bad, JSON)
    assert answer.json()["errors"] == {field: ["has a NUL or a lone surrogate"] for field in bad}


@pytest.mark.parametrize(
    ("field", "out", "back"), [("is_active", False, True), ("role", "reporter", "viewer")]
)
def test_a_user_who_is_let_back_in_has_no_old_session(admin, field, out, back):
    ada = Visitor("viewer")
    _, secret = tokens.issue(ada.user, ada.user)
    for value in out, back:
        admin.patch(f"/api/v1/users/{ada.user}/", {field: value}, JSON)
    assert ada.get("/account/").status_code == 302
    assert (tokens.use(secret) is None) == (field == "is_active")
    ada.user.refresh_from_db()
    ada.force_login(ada.user)
    admin.patch(f"/api/v1/users/{ada.user}/", {"role": "operator"}, JSON)
    assert ada.get("/account/").status_code == 200


def test_a_team_with_jobs_is_kept_for_the_true_reason(cluster, admin):
    cluster.racks(2)
    team = Team.objects.create(name="vision")
    cluster.submit(1, team="vision")
    page = words(admin.post(f"/admin/accounts/team/{team.id}/delete/", {"post": "yes"}))
    assert "vision has 1 job on record" in page
    assert "permission" not in page


def test_teams_cannot_be_made_to_differ_only_in_case_but_old_pairs_work(admin):
    old, twin = (Team.objects.create(name=name) for name in ("übung", "Übung"))
    assert "only in case" in admin.post("/api/v1/teams/", {"name": "ÜBUNG"}, JSON).json()["detail"]
    assert "only in case" in words(admin.post("/admin/accounts/team/add/", {"name": "ÜBUNG"}))
    assert admin.patch("/api/v1/teams/Übung/", {"quota_gpus": 8}, JSON).status_code == 200
    found = teams_named({"Übung", "ÜBUNG", "ml", "ML"})
    assert (found["Übung"], found["ÜBUNG"], found["ml"]) == (twin, old, found["ML"])
    assert Team.objects.count() == 3


def test_a_change_is_logged_with_its_values_but_no_secret(admin):
    ada = Visitor("viewer").user
    form = {"username": ada.username, "role": "operator", "is_active": "on"}
    admin.post(f"/admin/accounts/user/{ada.id}/change/", form | {"teams": Team.objects.create(name="ml").id})
    assert newest_why() == "role from viewer to operator, teams from none to [ml]"
    admin.post(
        "/api/v1/webhooks/", {"name": "hook", "url": "http://127.0.0.1/HUSH", "is_active": False}, JSON
    )
    admin.patch("/api/v1/webhooks/hook/", {"url": "http://127.0.0.1/HUSH2"}, JSON)
    assert newest_why() == "url changed"
    admin.post(f"/admin/accounts/user/{ada.id}/delete/", {"post": "yes"})
    assert newest_why() == "is_active: True, role: operator, teams: [ml]"
    assert "HUSH" not in str(list(Event.objects.values()))


def test_a_profiles_variables_stay_out_of_the_log():
    before, after = ({"options": {"namespace": it, "env": {"KEY": f"HUSH{it}"}}} for it in "ab")
    assert differences(Profile(), before, after) == "options.env changed, options.namespace from a to b"


def test_a_search_finds_a_pause_and_whatever_an_import_removed(admin):
    def found(text):
        events = admin.get("/api/v1/audit/", {"search": text}).json()["results"]
        return [(event["action"], event["subject"]) for event in events]

    import_racks(2)
    import_racks(1)
    assert "; removed 1 rack (r1); removed 18 nodes (r1-n1, " in newest_why()
    admin.send("/manage/pause/")
    admin.send("/manage/resume/")
    admin.post("/api/v1/teams/", {"name": "Übung (1)"}, JSON)
    assert [action for action, _ in found("PAUSE")] == ["resumed", "paused"]
    assert found("removed r1-n17") == [("removed", "r1-n17")]
    assert found("übung (") == [("added", "Übung (1)")]
    assert found("%") == []
    assert "paused from False to True" in admin.read("/manage/audit/", search="pause")
