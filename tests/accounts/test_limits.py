import json
import re
import socket
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import resolve
from rest_framework.views import APIView

from apps.accounts import throttling
from apps.api import throttles
from apps.fleet.models import Node
from rackconsole.limits import BODY_BYTES, BODY_BYTES_BY_PATH, MIB
from tests.api.conftest import Api
from tests.console.conftest import PASSWORD, Visitor, words
from tests.harness import Console


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(throttling, "monotonic", lambda: now[0])
    # Earlier tests' sign-ins are on the real clock, and would lie far in this one's future.
    monkeypatch.setattr("apps.accounts.signing_in.guesses", throttling.Buckets(per_s=0.1, burst=50))
    return now


@pytest.fixture
def room_for_three(clock, monkeypatch):
    monkeypatch.setattr(throttles, "buckets", throttling.Buckets(per_s=0.5, burst=3, most_callers=10))
    monkeypatch.setattr("rackconsole.limits.pages", throttling.Buckets(per_s=0.5, burst=3))
    monkeypatch.setattr(APIView, "throttle_classes", [throttles.FloodThrottle])


def test_a_flood_is_told_when_to_come_back_and_holds_up_nobody_else(api, room_for_three, clock):
    assert [api.get("me/").status_code for _ in range(4)] == [200, 200, 200, 429]
    assert api.get("me/")["Retry-After"] == "2"
    assert Api("ada", "viewer").get("me/").status_code == 200
    clock[0] += 2
    assert [api.get("me/").status_code for _ in range(2)] == [200, 429]


def test_a_flood_of_wrong_tokens_does_not_block_a_good_one(api, client, room_for_three):
    wrong = [client.get("/api/v1/me/", headers={"Authorization": f"Bearer {n}"}) for n in range(4)]
    assert [response.status_code for response in wrong] == [401, 401, 401, 429]
    assert api.get("me/").status_code == 200


def test_a_flood_of_pages_holds_up_no_other_browser_of_the_same_user(admin, room_for_three):
    elsewhere = Client()
    elsewhere.force_login(admin.user)
    assert [admin.get("/account/").status_code for _ in range(4)] == [200, 200, 200, 429]
    assert "Too many requests Try again in 2 seconds." in words(admin.get("/admin/"))
    assert elsewhere.get("/account/").status_code == 200


def test_a_stranger_s_flood_holds_up_no_session_known_browser_or_token(api, admin, client, room_for_three):
    known = Client()
    known.post("/login/", {"username": admin.user.username, "password": PASSWORD})
    known.post("/logout/")
    assert [client.get("/login/").status_code for _ in range(3)] == [200, 200, 429]
    answers = known.get("/login/"), admin.get("/account/"), api.get("/metrics")
    assert [answer.status_code for answer in answers] == [200, 200, 200]


def test_200_requests_a_second_pass_for_good_and_callers_take_bounded_memory(clock):
    buckets = throttling.Buckets(throttles.REQUESTS_PER_S, throttles.BURST, most_callers=100)
    for number in range(20_000):
        clock[0] += 1 / 200
        assert buckets.admit("submitter") == buckets.admit(number) == 0
    assert len(buckets._empty_at) == 100


@pytest.mark.parametrize(
    "path", ["/api/v1/jobs/", "/login/", "/admin/login/", "/nowhere/", *BODY_BYTES_BY_PATH]
)
def test_a_body_that_is_too_large_is_refused_unread(client, path):
    response = client.post(path, CONTENT_LENGTH=str(BODY_BYTES_BY_PATH.get(path, BODY_BYTES) + 1))
    assert (response.status_code, "is larger than" in response.text) == (413, True)


def test_the_larger_limits_are_for_routes_that_exist():
    assert [resolve(path).url_name for path in BODY_BYTES_BY_PATH] == [
        "alertmanager",
        "events",
        "import",
        "import",
    ]


@pytest.mark.parametrize("route", ["jobs/", "health/events/", "tokens/"])
def test_deep_nesting_is_refused(api, route):
    response = api.post(route, "[" * 500_000 + "]" * 500_000, content_type="application/json")
    assert (response.status_code, response.data["detail"]) == (400, "body: is nested too deeply")


def test_only_an_admin_s_browser_may_send_a_large_file(admin, client):
    for browser, path in (client, "/import/"), (Visitor("operator"), "/api/v1/fleet/import/"):
        assert browser.post(path, CONTENT_LENGTH=str(BODY_BYTES + 1)).status_code == 413
    text = b"BlockName=r1 Nodes=n[1-18]\n#".ljust(BODY_BYTES + 1, b"x")
    preview = admin.send("/import/", file=SimpleUploadedFile("f", text))
    assert len(preview.content) < len(text) / 10
    admin.send("/import/", previewed=re.search('name="previewed" value="(.*?)"', preview.text)[1], apply="")
    assert Node.objects.count() == 18


@contextmanager
def waitress(console):
    console.start()
    yield urlsplit(console.url).port


@contextmanager
def gunicorn(console):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "gunicorn", "rackconsole.wsgi", "--threads=2"]
        command += [f"--bind=fd://{listener.fileno()}", "--no-control-socket"]
        env = console.env | {"DJANGO_SETTINGS_MODULE": "rackconsole.settings"}
        with subprocess.Popen(command, env=env, pass_fds=[listener.fileno()]) as process:
            try:
                yield listener.getsockname()[1]
            finally:
                process.terminate()


def post(port, path, chunks, headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        with suppress(ConnectionError):  # The server may answer and hang up while we are still sending.
            connection.request("POST", path, iter(chunks), headers)
        response = connection.getresponse()
        return response.status, response.read() if response.status < 400 else b""


@pytest.mark.slow
@pytest.mark.parametrize("server", [waitress, gunicorn])
def test_real_servers_read_small_chunked_bodies_and_refuse_huge_ones(tmp_path, server):
    with Console(tmp_path) as console:
        as_json = {"Content-Type": "application/json"}
        signed = as_json | {"Authorization": f"Bearer {console.token()}"}
        form = {"Content-Type": "multipart/form-data; boundary=x"}
        with server(console) as port:
            for path, headers in ("/api/v1/jobs/", as_json), ("/api/v1/jobs/", signed), ("/import/", form):
                assert post(port, path, [b"x" * MIB] * 20, headers)[0] == 413
                assert (
                    post(port, path, [b"x" * MIB] * 500, headers | {"Content-Length": str(500 * MIB)})[0]
                    == 413
                )
            status, body = post(port, "/api/v1/teams/", [b'{"name":', b'"vision"}'], signed)
            assert (status, json.loads(body)["name"]) == (201, "vision")
