"""A real OpenID provider on loopback, and a console that is set up to use it."""

from operator import attrgetter
from urllib.parse import quote

import pytest
import requests
from django.test import Client

from apps.accounts import tokens
from apps.accounts.models import User
from apps.accounts.throttling import Buckets
from rackconsole import sign_on

uses_provider = [
    pytest.mark.slow,
    # The provider is written for an older Authlib.
    pytest.mark.filterwarnings("ignore::authlib.deprecate.AuthlibDeprecationWarning"),
]


class Provider:
    def __init__(self, server):
        self.url = f"http://localhost:{server.server_port}"
        self.tamper = self.leave_alone

    @staticmethod
    def leave_alone(request, response):
        """Stands where a test may look at a request to the provider, or change the response."""

    def knows(self, subject, *groups, **claims):
        claims = {"preferred_username": subject, "groups": groups, **claims}
        requests.put(f"{self.url}/users/{quote(subject)}", json=claims, timeout=30).raise_for_status()

    def answer(self, page, **form):
        """Fill in the provider's page, and return where it sends the browser."""
        assert page.startswith(self.url)
        return requests.post(page, form, allow_redirects=False, timeout=30).headers["Location"]

    def sign_in(self, subject, *groups, browser=None, next_url="", **claims):
        """Go through a whole sign-in. Returns the browser, with the console's last response as `landed`."""
        self.knows(subject, *groups, **claims)
        browser = browser or Client()
        browser.landed = browser.get(self.answer(begin(browser, next_url), sub=subject))
        return browser


def begin(browser, next_url=""):
    return browser.get("/login/sso/", {"next": next_url})["Location"]


def me(caller):
    """Ask the API who a browser or a token is."""
    if isinstance(caller, str):
        return Client().get("/api/v1/me/", headers={"Authorization": f"Bearer {caller}"})
    return caller.get("/api/v1/me/")


def is_in(caller):
    return me(caller).status_code == 200


def own_token(username):
    user = User.objects.get(username=username)
    return tokens.issue(user, user)[1]


def bridge_to_our_authlib(patch):
    """Give oidc-provider-mock 0.3 what Authlib 1.10 took from its server side, which we do not use."""
    from authlib.oauth2 import OAuth2Request
    from oidc_provider_mock._app import OpenIDCode

    for name in ("data", "redirect_uri"):
        patch.setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")), raising=False)
    patch.setattr(OpenIDCode, "resolve_client_private_key", lambda it, _: it.get_jwt_config(None)["key"])
    patch.setattr(OpenIDCode, "get_client_claims", lambda it, _: {"iss": it.get_jwt_config(None)["iss"]})


@pytest.fixture(scope="package")
def running_provider():
    import flask
    from oidc_provider_mock import run_server_in_thread

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # For the provider, which is built on Authlib too.
        bridge_to_our_authlib(patch)
        with run_server_in_thread(require_nonce=True) as server:
            provider = Provider(server)
            server.app.after_request(lambda response: provider.tamper(flask.request, response) or response)
            yield provider


@pytest.fixture
def configure(settings, monkeypatch):
    """Set variables, named without their prefix, and read the settings again."""

    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(sign_on.PREFIX + name, value)
        settings.SIGN_ON = sign_on.read()

    return set_variables


@pytest.fixture
def provider(db, running_provider, configure, monkeypatch):
    monkeypatch.setattr("rackconsole.limits.pages", Buckets(per_s=1, burst=10**6))
    monkeypatch.setattr("apps.accounts.signing_in.guesses", Buckets(per_s=1, burst=10**6))
    running_provider.tamper = Provider.leave_alone
    configure(
        ISSUER=running_provider.url,
        CLIENT_ID="console",
        CLIENT_SECRET="the client's secret",
        ROLES="staff=viewer,platform=admin,ml=submitter",
        TEAMS="ml=vision,ml=speech,platform=infra",
        ACCESS_HOURS="8",
    )
    return running_provider
