"""Asking an OpenID Connect provider who someone is: the code flow, with PKCE, state and nonce."""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
from django.conf import settings
from django.http import HttpRequest
from joserfc.errors import JoseError

from apps.errors import Refused

logger = logging.getLogger(__name__)

TIMEOUT_S = 5
ANSWER_WITHIN_S = 15 * 60
LONGEST_SUBJECT = 255

turns = threading.BoundedSemaphore(4)
"""Lets half of a web process's threads call the provider, so that one that hangs cannot take them all."""


class ProviderDown(Refused):
    """The provider cannot be reached, or reports a fault of its own."""


class Denied(Refused):
    """The answer says that the provider turned the sign-in down."""


class ProvenDenial(Denied):
    """A denial that answers a sign-in which this browser began, and so cannot be a stranger's link."""


class WrongAnswer(Refused):
    """What came back proves nothing about anyone."""


@dataclass(frozen=True)
class Person:
    subject: str
    name: str
    groups: frozenset[str]


def begin(request: HttpRequest, callback_url: str, next_url: str) -> str:
    """Remember a new sign-in in the session, and return the provider's page for it."""
    client = _client()
    with _calling_provider():
        sign_in = client.create_authorization_url(callback_url)
    client.save_authorize_data(request, redirect_uri=callback_url, next_url=next_url, **sign_in)
    return str(sign_in["url"])


def finish(request: HttpRequest) -> tuple[Person, str]:
    """Check the provider's answer, once. Returns who it is, and the `next_url` that they began with."""
    client, state = _client(), request.GET.get("state")
    # Authlib would report an error before it looks at the state, and anyone can write one into a link.
    if not (sign_in := client.framework.get_state_data(request.session, state)):
        if request.GET.get("error") == "access_denied":  # Some providers leave the state out of a refusal.
            raise Denied("your provider refused the sign-in")
        raise WrongAnswer("this sign-in was used already, took too long, or began in another browser")
    if error := request.GET.get("error"):
        client.framework.clear_state_data(request.session, state)
        said = f"{error}: {request.GET.get('error_description', '')}".removesuffix(": ")[:300]
        logger.warning("The sign-on provider answered %r", said)
        if error == "access_denied":
            raise ProvenDenial(f"your provider refused the sign-in ({said})")
        raise WrongAnswer(f"your provider could not sign you in ({said})")
    with _calling_provider():
        return _person(client, client.authorize_access_token(request)), sign_in["next_url"]


def _client() -> DjangoOAuth2App:
    """Make a client that has cached nothing, so that it notices a provider that is down or has new keys."""
    sign_on = settings.SIGN_ON
    assert sign_on
    framework = DjangoIntegration("provider")
    framework.expires_in = ANSWER_WITHIN_S
    return DjangoOAuth2App(
        framework,
        framework.name,
        client_id=sign_on.client_id,
        client_secret=sign_on.client_secret,
        issuer=sign_on.issuer,
        server_metadata_url=f"{sign_on.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": sign_on.scopes,
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_S,
        },
    )


def _person(client: DjangoOAuth2App, token: Mapping[str, Any]) -> Person:
    assert settings.SIGN_ON
    if "id_token" not in token:  # Only then has Authlib checked the claims.
        raise ValueError("there is no ID token")
    claims, groups_claim = token["userinfo"], settings.SIGN_ON.groups_claim
    subject = claims["sub"]
    if not (isinstance(subject, str) and subject.isprintable() and 0 < len(subject) <= LONGEST_SUBJECT):
        raise ValueError("the subject is malformed")
    if _claim(claims, groups_claim) is None and "userinfo_endpoint" in client.server_metadata:
        claims = {**claims, **client.userinfo(token=token)}
    groups = _claim(claims, groups_claim)
    listed = groups if isinstance(groups, list) else [groups]
    name = claims.get("preferred_username") or claims.get("email") or subject
    return Person(subject, str(name), frozenset(group for group in listed if isinstance(group, str)))


def _claim(claims: Any, name: str) -> object:
    """Return a claim, or None. Dots lead into nested objects, unless a claim has the whole name."""
    if not isinstance(claims, Mapping):
        return None
    outer, dot, inner = name.partition(".")
    return _claim(claims.get(outer), inner) if dot and name not in claims else claims.get(name)


@contextmanager
def _calling_provider() -> Iterator[None]:
    """Take a turn to call the provider. Logs a failure, and raises a refusal that a stranger may read."""
    if not turns.acquire(blocking=False):
        raise ProviderDown("too many sign-ins are waiting for the sign-on provider")
    try:
        yield
    except requests.RequestException as error:
        logger.warning("The sign-on provider does not answer: %r", error)
        raise ProviderDown("the sign-on provider is not answering") from None
    # The built-in errors are what Authlib raises for documents of the wrong shape.
    except (
        AuthlibBaseError,
        JoseError,
        AttributeError,
        KeyError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        logger.warning("The sign-on provider's answer was rejected: %s: %s", type(error).__name__, error)
        raise WrongAnswer("the provider's answer was wrong or had expired, and the log says how") from None
    finally:
        turns.release()
