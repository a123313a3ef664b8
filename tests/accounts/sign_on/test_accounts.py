"""Who a person from the provider is here, what they may do, and for how long."""

from datetime import timedelta

import pytest
import time_machine
from click.testing import CliRunner
from django.db import IntegrityError
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from apps.accounts import services
from apps.accounts.models import Team, User
from apps.audit.services import history
from apps.errors import Conflict
from rackconsole.cli import main
from tests.accounts.sign_on.conftest import is_in, me, own_token, uses_provider
from tests.console.conftest import PASSWORD, Visitor, words

pytestmark = uses_provider
JSON = "application/json"


def hours_later(hours):
    return time_machine.travel(timezone.now() + timedelta(hours=hours))


def standing(caller):
    shown = me(caller).json()
    return shown["username"], shown["role"], shown["teams"]


def with_password(username, password, path="/login/"):
    browser = Client()
    browser.post(path, {"username": username, "password": password})
    return browser


def test_groups_set_the_role_and_teams_at_each_sign_in(provider):
    Team.objects.create(name="Vision")
    first = provider.sign_in("ada", "ml", "platform", "staff", "other")
    assert standing(first)[1] == "admin"
    assert set(standing(first)[2]) == {"Vision", "infra", "speech"}
    provider.sign_in("ada", "staff")
    assert standing(first) == ("ada", "viewer", [])
    events = list(history("user", "ada").order_by("id"))
    assert [event.action for event in events] == ["added", "signed_in", "changed", "signed_in"]
    assert events[2].why.startswith("role from admin to viewer, teams from [Vision, infra, speech]")


def test_someone_in_no_mapped_group_gets_the_default_role_or_no_account(provider, configure):
    refused = provider.sign_in("ada", "other").landed
    assert (refused.status_code, User.objects.count()) == (403, 0)
    assert "You are in no group that may use this console." in words(refused)
    configure(DEFAULT_ROLE="submitter")
    assert standing(provider.sign_in("ada", "other")) == ("ada", "submitter", [])
    assert standing(provider.sign_in("ada", "staff")) == ("ada", "viewer", [])


@pytest.mark.parametrize(
    ("name", "claims"),
    [("realm.roles", {"realm": {"roles": ["ml", 7]}}), ("example.com/g", {"example.com/g": "ml"})],
)
def test_groups_may_be_in_any_claim(provider, configure, name, claims):
    configure(GROUPS_CLAIM=name)
    assert standing(provider.sign_in("ada", "platform", **claims))[1] == "submitter"


def test_people_are_known_by_subject_and_never_by_name_or_email(provider):
    local = User.objects.create_user("Ada", "ada@example.com", PASSWORD, role="admin")
    alike = {"preferred_username": "ada", "email": local.email}
    assert standing(provider.sign_in("1", "staff", **alike)) == ("ada-2", "viewer", [])
    assert standing(provider.sign_in("2", "staff", **alike))[0] == "ada-3"
    assert standing(provider.sign_in("1", "staff", preferred_username="renamed"))[0] == "ada-2"
    assert standing(provider.sign_in("3", "staff", preferred_username="<b>A L\0"))[0] == "b-A-L"
    assert standing(with_password("Ada", PASSWORD)) == ("Ada", "admin", [])


def test_another_issuer_has_other_people(provider, configure):
    browser, token = provider.sign_in("ada", "ml"), own_token("ada")
    User.objects.update(issuer="https://former.example.com")
    assert standing(provider.sign_in("ada", "ml"))[0] == "ada-2"
    assert not is_in(browser)
    assert not is_in(token)


def test_access_runs_out_and_a_new_sign_in_revives_tokens_but_no_old_session(provider):
    browser, token = provider.sign_in("ada", "ml"), own_token("ada")
    with hours_later(7.9):
        assert is_in(browser)
        made = Client().post("/api/v1/tokens/", {}, JSON, headers={"Authorization": f"Bearer {token}"})
    child = made.json()["token"]
    with hours_later(8.01):
        assert not any(map(is_in, [browser, token, child]))
        assert "sign in at http://127.0.0.1:8000/login/" in me(token).json()["detail"]
        assert "paused" in Visitor("admin").read(reverse("console:tokens"))
        provider.sign_in("ada", "ml")
        assert is_in(token)
        assert not is_in(browser)


def test_a_refused_sign_in_ends_sessions_and_tokens_at_once_and_for_good(provider):
    browser, token = provider.sign_in("ada", "platform"), own_token("ada")
    assert provider.sign_in("ada").landed.status_code == 403
    assert not any(map(is_in, [browser, token]))
    assert history("user", "ada").first().action == "sign_in_refused"
    assert is_in(provider.sign_in("ada", "platform"))
    assert not any(map(is_in, [browser, token]))


def test_a_deactivated_account_stays_shut(provider):
    provider.sign_in("ada", "ml")
    page = f"/admin/accounts/user/{User.objects.get().id}/change/"
    assert Visitor("admin").post(page, {"username": "ada"}).status_code == 302
    browser = provider.sign_in("ada", "platform")
    assert "deactivated" in words(browser.landed)
    assert not is_in(browser)


def test_what_groups_set_cannot_be_set_here(provider, configure):
    provider.sign_in("ada", "staff")
    admin, team = Visitor("admin"), Team.objects.create(name="other")
    for change in ({"role": "reporter"}, {"teams": ["other"]}):
        assert admin.patch("/api/v1/users/ada/", change, JSON).status_code == 409
    with pytest.raises(Conflict):
        services.issue_token("ada", "admin")
    configure(TEAMS="")
    assert admin.patch("/api/v1/users/ada/", {"teams": [team.name]}, JSON).status_code == 200
    assert standing(provider.sign_in("ada", "staff")) == ("ada", "viewer", ["other"])


def test_nobody_can_give_a_person_from_the_provider_a_password(provider):
    browser, ada = provider.sign_in("ada", "ml"), User.objects.get()
    browser.post("/account/", {"old_password": "", "new_password1": PASSWORD, "new_password2": PASSWORD})
    typed = {"password1": PASSWORD, "password2": PASSWORD, "usable_password": "true"}
    refused = Visitor("admin").send(f"/admin/accounts/user/{ada.id}/password/", **typed)
    assert "can neither have a password" in words(refused)
    with pytest.raises(Conflict):
        services.reset_password("ada")
    assert not is_in(with_password("ada", PASSWORD))
    ada.set_password(PASSWORD)  # As `manage changepassword` does.
    with pytest.raises(IntegrityError):
        ada.save()


def test_an_admin_from_the_provider_can_make_no_credential_that_outlasts_them(provider):
    browser, local = provider.sign_in("ada", "platform"), User.objects.create_user("ci")
    typed = {"password1": PASSWORD, "password2": PASSWORD, "usable_password": "true", "role": "admin"}
    assert browser.post("/api/v1/tokens/", {"user": "ci"}, JSON).status_code == 403
    assert browser.post("/admin/accounts/user/add/", {"username": "spare", **typed}).status_code == 403
    browser.post(f"/admin/accounts/user/{local.id}/password/", typed)
    assert not is_in(with_password("ci", PASSWORD))


def test_the_first_local_admin_is_never_one_from_the_provider_and_may_be_retired(provider):
    browser = provider.sign_in("admin", "platform")
    assert services.first_admin_login()[0] == "admin2"
    assert browser.patch("/api/v1/users/admin2/", {"is_active": False}, JSON).status_code == 200


def test_with_passwords_off_only_the_command_line_gives_one_that_works_and_only_for_a_time(
    provider, configure, monkeypatch
):
    monkeypatch.setattr("rackconsole.startup.open_database", lambda: None)
    before = Visitor("admin")
    name, token = before.user.username, services.issue_token("ci")
    configure(PASSWORDS="false")
    assert not is_in(before)
    assert is_in(token)
    assert 'type="password"' not in Client().get("/admin/", follow=True).text
    for path in ("/login/", "/login/?recovery", "/admin/login/"):
        assert not is_in(with_password(name, PASSWORD, path))

    printed = CliRunner().invoke(main, ["password", name])
    assert "works for 8 h at http://127.0.0.1:8000/login/?recovery" in printed.stderr
    assert 'type="password"' in Client().get("/login/?recovery").text
    browser = with_password(name, printed.stdout.strip(), "/login/?recovery")
    assert is_in(browser)
    with hours_later(8.01):
        assert not is_in(browser)
        assert not is_in(with_password(name, printed.stdout.strip()))


def test_with_passwords_off_serve_prints_no_login(provider, configure):
    configure(PASSWORDS="false")
    assert services.first_admin_login() is None
