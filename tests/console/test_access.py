import re

import pytest
from django.template.loader import render_to_string
from django.test import Client

from apps.accounts.models import Role
from apps.audit.models import Event
from apps.console.urls import urlpatterns
from apps.control.services import plans
from tests.cluster import ACTOR
from tests.console.conftest import PASSWORD, Visitor, words


@pytest.fixture
def pages(cluster, eights):
    """Every page, with the least role that may open it."""
    rack, node, job = cluster.equipment("A"), cluster.equipment("a1"), eights[0]
    cluster.hold("a18")
    for_all = ["/", f"/racks/{rack.id}/", "/jobs/", f"/jobs/{job.id}/", "/plans/"]
    for_all += [f"/nodes/{node.id}/", "/incidents/", "/reports/", "/planning/", "/calendar/"]
    for_operators = [f"/racks/{rack.id}/fail/", f"/nodes/{node.id}/hold/", f"/jobs/{job.id}/cancel/"]
    for_operators += [f"/jobs/{job.id}/resubmit/", "/manage/", "/manage/audit/", f"/racks/{rack.id}/reserve/"]
    return {
        **dict.fromkeys([*for_all, f"/plans/{plans.propose(ACTOR).id}/"], Role.VIEWER),
        "/jobs/new/": Role.SUBMITTER,
        **dict.fromkeys(for_operators, Role.OPERATOR),
        "/import/": Role.ADMIN,
    }


def test_every_route_but_those_for_signing_in_needs_a_login(db, client):
    for pattern in urlpatterns:
        path = "/" + re.sub("<.*?>", "1", str(pattern.pattern))
        if path not in ("/login/", "/login/sso/", "/login/sso/callback/"):
            assert client.get(path).url == client.post(path).url == f"/login/?next={path}"


@pytest.mark.parametrize("role", [role for role in Role.values if role != Role.REPORTER])
def test_a_role_opens_its_pages_and_is_offered_no_others(pages, role):
    visitor = Visitor(role)
    for path, least in pages.items():
        response = visitor.get(path)
        assert response.status_code == (200 if visitor.user.has_role(least) else 403), path
        links = set(re.findall(r'href="(/[^"?]*)', response.text))
        assert all(visitor.user.has_role(pages[link]) for link in links & pages.keys()), path
        if not visitor.user.has_role(Role.OPERATOR):
            assert not re.search("/(release|apply|abort)/|Preview", response.text), path
    assert ('href="/manage/"' in visitor.get("/").text) == visitor.user.has_role(Role.OPERATOR)


def test_the_server_refuses_what_a_viewer_was_never_offered(cluster, pages):
    viewer, plan, hold = Visitor("viewer"), plans.propose(ACTOR), cluster.hold("b18")
    buttons = [
        "/plans/",
        f"/plans/{plan.id}/apply/",
        f"/plans/{plan.id}/abort/",
        f"/holds/{hold.id}/release/",
    ]
    events = Event.objects.count()
    for path in [*buttons, *(path for path, least in pages.items() if least != Role.VIEWER)]:
        assert viewer.post(path, {"slice_nodes": 16, "nodes": 16}).status_code == 403, path
    assert Event.objects.count() == events


def test_pages_allow_only_scripts_from_the_console_and_have_none_inline(admin, pages):
    for path in [*pages, "/login/"]:
        response = admin.get(path)
        assert "script-src 'self'" in response["Content-Security-Policy"].split("; ")
        for attributes in re.findall("<script([^>]*)>", response.text):
            assert 'src="/static/' in attributes or 'type="application/json"' in attributes


def test_signing_in_leads_to_the_page_asked_for_and_signing_out_ends_it(admin, client):
    login = {"username": admin.user.username, "next": "/jobs/"}
    assert "correct username and password" in words(client.post("/login/", login | {"password": "wrong"}))
    assert client.post("/login/", login | {"password": PASSWORD}).url == "/jobs/"
    client.post("/logout/")
    assert client.get("/jobs/").status_code == 302


def test_error_pages_say_what_happened(admin):
    assert "no such page" in words(admin.get("/racks/999/"))
    assert "needs the admin role" in words(Visitor("viewer").get("/import/"))
    assert "form has expired" in words(Client(enforce_csrf_checks=True).post("/login/"))
    assert "Something went wrong" in render_to_string("500.html")
