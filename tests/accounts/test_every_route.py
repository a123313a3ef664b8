"""Walks the whole URLconf against the table in rules.py."""

from functools import cache
from typing import NamedTuple

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve
from django.utils.regex_helper import normalize

from apps.accounts import tokens
from apps.accounts.models import Team, User
from apps.accounts.services import issue_token
from apps.accounts.signing_in import PasswordBackend
from apps.accounts.throttling import Buckets
from apps.control.services import plans
from apps.jobs.models import Attempt, Profile
from apps.jobs.progress import token_for
from apps.replays.services import replay_now
from tests.accounts.rules import ANYONE, JOBS_TEAM, RULES, VIEWERS
from tests.cluster import ACTOR


class Route(NamedTuple):
    name: str
    template: str
    view: object

    @property
    def rule(self):
        return "admin:*" if self.template.startswith("/admin/") and self.name not in RULES else self.name


def walk(patterns, prefix="", namespace=""):
    for pattern in patterns:
        regex = prefix + pattern.pattern.regex.pattern.removeprefix("^")
        if isinstance(pattern, URLResolver):
            yield from walk(pattern.url_patterns, regex, pattern.namespace or namespace)
        else:
            # `normalize` cannot read the alternatives in the admin's list of apps.
            template = "/admin/jobs/" if pattern.name == "app_list" else "/" + normalize(regex)[0][0]
            name = f"{namespace}:{pattern.name}".lstrip(":") if pattern.name else template
            yield Route(name, template, pattern.callback)


ROUTES = list(walk(get_resolver().url_patterns))
LIKE_OTHERS = ("the job's token", "submitter of another team")
"""Django's admin knows neither tokens nor teams."""


@pytest.fixture
def path_of(cluster, settings):
    """Paths lead to things that exist, since a 404 would hide a missing check."""
    settings.DEMO = True
    cluster.racks(18, 18)
    Team.objects.create(name="vision")
    Profile.objects.create(name="A")
    job, _ = (cluster.submit(8, on=rack, movable=True, team="vision") for rack in "AB")
    ids = {"job": job.id, "plan": plans.propose(ACTOR).id, "hold": cluster.hold("a18").id}
    ids |= {"rack": cluster.equipment("A").id, "node": cluster.equipment("a1").id}
    ids |= {"replay": replay_now(ACTOR).id}

    def path(route):
        own = next((number for kind, number in ids.items() if kind in route.name), 1)
        values = dict.fromkeys(["pk", "id", "object_id", "content_type_id", "target_id"], own)
        values |= {f"{kind}_id": number for kind, number in ids.items()} | {"token_id": 1, "incident_id": 1}
        values |= {"delivery_id": 1}
        values |= {"name": "a1" if "node" in route.name else "A", "username": "viewer", "xid": 79}
        found = route.template % (values | {"verb": "fail", "table": "teams", "url": "nowhere"})
        assert resolve(found).func == route.view, found
        return found

    return path


@pytest.fixture
def callers_looked_up_once(settings, monkeypatch, caplog):
    """Most of a refusal's time goes on fetching the same session, user and token, and on logging it."""
    settings.SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
    monkeypatch.setattr(PasswordBackend, "get_user", staticmethod(cache(PasswordBackend().get_user)))
    monkeypatch.setattr(tokens, "use", cache(tokens.use))
    caplog.set_level("ERROR", "django.request")


@pytest.fixture
def credentials(path_of, callers_looked_up_once):
    """Each person sends both a token and a session."""
    found = {
        "nobody": {},
        "the job's token": {"Authorization": f"Bearer {token_for(Attempt.objects.earliest('id'))}"},
    }
    for caller in ANYONE - found.keys():
        name, browser = caller.replace(" ", "-"), Client()
        token = issue_token(name, caller.split()[0])
        user = User.objects.get(username=name)
        user.teams.add(Team.objects.get_or_create(name="speech" if "another" in caller else "vision")[0])
        browser.force_login(user)
        found[caller] = {
            "Authorization": f"Bearer {token}",
            "Cookie": f"sessionid={browser.cookies['sessionid'].value}",
        }
    return found


def test_every_route_has_a_rule_and_every_rule_a_route():
    assert {route.rule for route in ROUTES} == RULES.keys()


@pytest.mark.slow
@pytest.mark.parametrize("in_djangos_admin", [False, True], ids=["ours", "admin"])
def test_each_route_lets_in_exactly_those_whom_its_rule_names(
    client, path_of, credentials, in_djangos_admin, monkeypatch
):
    monkeypatch.setattr("rackconsole.limits.pages", Buckets(per_s=1, burst=10**6))
    wrong = []
    for route in (route for route in ROUTES if (route.rule == "admin:*") == in_djangos_admin):
        path, (readers, writers) = path_of(route), RULES[route.rule]
        is_page = route.name.startswith(("console:", "admin:"))
        # Pages are slow to draw, so for the other methods only the refusals are checked.
        served = "GET" if in_djangos_admin else "GET POST" if is_page else "GET POST PUT PATCH DELETE"
        for method in ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]:
            if method == "OPTIONS" and not is_page and readers == JOBS_TEAM:
                readers = VIEWERS  # It describes the route, and loads no job.
            writes = method == "POST" if is_page else method not in ("GET", "HEAD", "OPTIONS")
            body = "slice_nodes=16" if is_page else "{}"
            kind = "application/x-www-form-urlencoded" if is_page else "application/json"
            for caller, headers in credentials.items():
                is_allowed = caller in (writers if writes else readers)
                if (is_allowed and method not in served) or (in_djangos_admin and caller in LIKE_OTHERS):
                    continue
                with transaction.atomic():
                    response = client.generic(method, path, body, kind, headers=headers)
                    transaction.set_rollback(True)
                # Django's admin answers 403 even to an admin, for records that only services may change.
                refusals = () if in_djangos_admin else (401, 403)
                is_refused = response.status_code in refusals or "login/?next=" in response.get(
                    "Location", ""
                )
                if response.status_code != 405 and is_refused == is_allowed:
                    wrong.append(f"{method} {route.name} as {caller}: {response.status_code}")
    assert not wrong, "\n".join(wrong)
