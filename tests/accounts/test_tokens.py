import re
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from apps.accounts import tokens
from apps.accounts.models import Token
from apps.accounts.services import issue_token
from apps.audit.models import Event
from rackconsole.cli import accounts as commands
from tests.api.conftest import Api
from tests.console.conftest import Visitor, serious_findings, words


def me(client, secret):
    return client.get("/api/v1/me/", headers={"Authorization": f"Bearer {secret}"})


def test_a_token_is_shown_once_and_works_until_it_expires(api, client, cluster):
    made = api.post("tokens/", {"name": "ci", "expires_at": "2030-01-01T00:01Z"}).data
    assert me(client, made["token"]).data["username"] == "boss"
    kept = [api.get("tokens/").text, *Token.objects.values(), *Event.objects.values()]
    assert made["token"] not in str(kept)
    cluster.clock.shift(60)
    assert me(client, made["token"]).status_code == 401
    assert api.get(f"tokens/{made['id']}/").data["state"] == "expired"
    assert api.post("tokens/", {"expires_at": "2030-01-01T00:01Z"}).status_code == 400


def test_people_see_and_revoke_only_their_own_tokens_and_admins_anyone_s(api):
    ada, bo = Api("ada", "operator"), Api("bo", "viewer")
    [token] = bo.get("tokens/").data["results"]
    assert ada.delete(f"tokens/{token['id']}/").status_code == 404
    assert {ada.post("tokens/", {"user": name}).status_code for name in ("boss", "nobody")} == {403}
    assert [api.delete(f"tokens/{token['id']}/").status_code for _ in range(2)] == [204, 204]
    assert bo.get("me/").status_code == 401
    assert Event.objects.get(action="token_revoked").subject == "bo"


@pytest.mark.parametrize("user", ["ada", "boss"])
def test_an_expiring_token_makes_none_that_outlives_it(api, user):
    ada = Api("ada", "admin")
    Token.objects.filter(user__username="ada").update(expires_at=datetime(2030, 2, 1, tzinfo=UTC))
    times = [None, "2030-02-01T00:00:01Z", "2030-02-01T00:00Z"]
    assert [ada.post("tokens/", {"user": user, "expires_at": at}).status_code for at in times] == [
        400,
        400,
        201,
    ]


def test_using_a_token_takes_one_query_and_one_write_a_minute(cluster, django_assert_num_queries):
    secret = issue_token("ada")
    for wait_s, queries in (0, 2), (59, 1), (1, 2):
        cluster.clock.shift(wait_s)
        with django_assert_num_queries(queries):
            assert tokens.use(secret).user.role == "submitter"
    assert Token.objects.get().last_used_at == datetime(2030, 1, 1, 0, 1, tzinfo=UTC)


def test_the_command_prints_only_the_token(cluster, monkeypatch):
    monkeypatch.setattr("rackconsole.startup.open_database", lambda: None)
    printed = CliRunner().invoke(commands.token, ["dcgm", "--role=reporter", "--name=x", "--expires-in=2d"])
    token = tokens.use(printed.output.removesuffix("\n"))
    assert (token.user.role, token.name) == ("reporter", "x")
    assert token.expires_at == datetime(2030, 1, 3, tzinfo=UTC)
    assert "such as 90d" in CliRunner().invoke(commands.token, ["dcgm", "--expires-in=soon"]).output


def test_the_account_page_shows_a_token_once_and_keeps_others_away_from_it(admin, client):
    ada, bo = Visitor("viewer"), Visitor("operator")
    [secret] = re.findall(r"rc_[-\w]{43}", ada.send("/account/", name="<b>laptop", days=30).text)
    assert "&lt;b&gt;laptop" in ada.get("/account/").text
    assert secret not in ada.read("/account/") + admin.read("/manage/tokens/")
    assert "laptop" not in bo.read("/account/") + admin.read("/account/")
    revoke = f"/account/tokens/{Token.objects.get().id}/revoke/"
    assert (bo.post(revoke).status_code, ada.get(revoke).status_code) == (404, 200)
    assert me(client, secret).status_code == 200
    assert "revoked" in words(admin.send(revoke))
    assert me(client, secret).status_code == 401


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_making_and_revoking_a_token_in_a_browser(page):
    page.get_by_role("link", name="Account of").click()
    page.get_by_label("Name").fill("laptop")
    page.get_by_role("button", name="Make a token").click()
    secret = page.locator("#secret").inner_text()
    assert tokens.use(secret).name == "laptop"
    assert serious_findings(page) == []
    page.get_by_role("link", name="Revoke laptop").click()
    page.get_by_role("button", name="Revoke the token").click()
    expect(page.get_by_text("You revoked laptop")).to_be_visible()
    assert tokens.use(secret) is None
