"""What the console believes of a provider, and what it shows when it does not."""

import json
import socket
import threading
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
import time_machine
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from django.test import Client
from django.utils import timezone
from joserfc import jwt
from joserfc.jwk import RSAKey
from joserfc.jws import extract_compact

from apps.accounts.models import User
from tests.accounts.sign_on.conftest import begin, is_in, me, own_token, uses_provider
from tests.console.conftest import words

pytestmark = uses_provider


def assert_refused(browser, response, status, saying):
    assert response.status_code == status
    assert saying in words(response)
    assert not is_in(browser)


def test_the_code_is_redeemed_with_the_proof_of_its_challenge(provider):
    seen = {}
    provider.tamper = lambda request, _: seen.update(request.values.to_dict())
    assert is_in(provider.sign_in("ada", "ml"))
    assert seen["code_challenge_method"] == "S256"
    assert seen["code_challenge"] == create_s256_code_challenge(seen["code_verifier"])


@pytest.mark.parametrize("elsewhere", ["https://example.com/", "//example.com", "/\\example.com", "jobs"])
def test_next_leads_only_within_the_console(provider, elsewhere):
    assert provider.sign_in("ada", "ml", next_url="/jobs/?a=1&b").landed["Location"] == "/jobs/?a=1&b"
    assert provider.sign_in("ada", "ml", next_url=elsewhere).landed["Location"] == "/"


def test_an_answer_works_once_and_only_in_the_browser_that_asked(provider, client):
    provider.knows("ada", "ml")
    answer, other = provider.answer(begin(client), sub="ada"), Client()
    others_state = parse_qs(urlsplit(begin(other)).query)["state"][0]
    assert_refused(other, other.get(answer), 400, "began in another browser")
    assert client.get(answer).status_code == 302
    assert client.get(answer).status_code == 400
    old_code = {"code": parse_qs(urlsplit(answer).query)["code"][0], "state": others_state}
    assert_refused(other, other.get("/login/sso/callback/", old_code), 400, "was wrong or had expired")


def test_a_late_answer_is_refused(provider, client):
    provider.knows("ada", "ml")
    answer = provider.answer(begin(client), sub="ada")
    with time_machine.travel(timezone.now() + timedelta(minutes=16)):
        assert_refused(client, client.get(answer), 400, "took too long")


@pytest.fixture(scope="module")
def keys():
    return [RSAKey.generate_key(parameters={"kid": "one"}) for _ in range(2)]


@pytest.fixture
def reissue(provider, keys):
    """Have the provider publish our first key, and send its ID tokens changed and signed again."""

    def with_changes(key=keys[0], **changes):
        def tamper(request, response):
            if request.path == "/jwks":
                response.data = json.dumps({"keys": [keys[0].as_dict(private=False)]})
            elif request.path == "/oauth2/token":
                claims = json.loads(extract_compact(response.json["id_token"].encode()).payload) | changes
                claims = {name: value for name, value in claims.items() if value is not None}
                id_token = jwt.encode({"alg": "RS256", "kid": "one"}, claims, key)
                response.data = json.dumps(response.json | {"id_token": id_token})

        provider.tamper = tamper

    return with_changes


@pytest.mark.parametrize(
    ("claim", "value"),
    [
        ("iss", "https://id.example.com"),
        ("aud", "another client"),
        ("nonce", "another sign-in's"),
        ("nonce", None),
        ("exp", 1_000_000_000),
        ("sub", ""),
        ("sub", "a\0b"),
    ],
)
def test_an_id_token_with_a_wrong_claim_lets_nobody_in(provider, reissue, claim, value, caplog):
    reissue(**{claim: value})
    browser = provider.sign_in("ada", "ml")
    assert_refused(browser, browser.landed, 400, "was wrong or had expired")
    assert not User.objects.exists()
    assert claim in caplog.text.partition("was rejected")[2]


def test_an_id_token_counts_only_with_the_providers_signature(provider, reissue, keys):
    reissue(key=keys[1])
    assert not is_in(provider.sign_in("ada", "ml"))
    reissue(key=keys[0])
    assert is_in(provider.sign_in("ada", "ml"))


def test_groups_that_the_id_token_lacks_are_asked_for(provider, reissue):
    reissue(groups=None)
    assert me(provider.sign_in("ada", "ml")).json()["role"] == "submitter"


@pytest.mark.parametrize("path", ["/.well-known/openid-configuration", "/oauth2/token", "/jwks"])
@pytest.mark.parametrize(
    ("status", "body"),
    [
        (502, "Bad gateway"),
        (200, "<html>"),
        (200, "[]"),
        (200, '{"access_token": "a", "userinfo": {"sub": "ada", "groups": ["platform"]}}'),
    ],
)
def test_a_broken_provider_gives_a_page_and_lets_nobody_in(provider, client, path, status, body):
    provider.knows("ada", "ml")
    answer = provider.answer(begin(client), sub="ada")
    provider.tamper = lambda request, response: request.path == path and type(response)(body, status)
    is_down = status == 502 or (body == "<html>" and path != "/oauth2/token")
    assert_refused(client, client.get(answer), 503 if is_down else 400, "Try again")


def test_a_provider_that_is_down_holds_up_only_new_sign_ins(provider, client):
    browser, token = provider.sign_in("ada", "ml"), own_token("ada")
    provider.tamper = lambda _, response: type(response)("", 503)
    assert_refused(client, client.get("/login/sso/"), 503, "provider is not answering")
    assert is_in(browser)
    assert is_in(token)


def test_a_provider_that_never_answers_is_given_up_on(provider, configure, client, monkeypatch):
    monkeypatch.setattr("apps.accounts.provider.TIMEOUT_S", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure(ISSUER=f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert client.get("/login/").status_code == 200
        assert_refused(client, client.get("/login/sso/"), 503, "provider is not answering")


def test_only_so_many_requests_wait_for_the_provider(provider, client, monkeypatch):
    monkeypatch.setattr("apps.accounts.provider.turns", threading.BoundedSemaphore(1))
    meanwhile = []
    provider.tamper = lambda *_: meanwhile.append(Client().get("/login/sso/"))
    assert client.get("/login/sso/").status_code == 302
    assert_refused(client, meanwhile[0], 503, "Too many sign-ins are waiting")
    provider.tamper = provider.leave_alone
    assert client.get("/login/sso/").status_code == 302


def test_a_denial_ends_the_access_of_whoever_is_signed_in_but_a_made_up_one_does_not(provider):
    browser, token = provider.sign_in("ada", "ml"), own_token("ada")
    made_up = browser.get("/login/sso/callback/", {"error": "access_denied", "error_description": "Call us"})
    assert "Call us" not in made_up.text
    assert is_in(browser)
    state = parse_qs(urlsplit(begin(browser)).query)["state"][0]
    denial = browser.get("/login/sso/callback/", {"error": "access_denied", "state": state})
    assert_refused(browser, denial, 403, "Your provider refused the sign-in (access_denied).")
    assert not is_in(token)
