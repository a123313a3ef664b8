import pytest
from django.db import OperationalError, connection

from apps.accounts.throttling import Buckets
from apps.api import throttles
from apps.jobs.models import Job


@pytest.mark.parametrize(
    ("method", "route", "body", "code", "field"),
    [
        ("GET", "jobs/7/", "", 404, None),
        ("GET", "jobs", "", 404, None),
        ("DELETE", "jobs/", "", 405, None),
        ("POST", "jobs/", "{", 400, "body"),
        ("POST", "jobs/", " " * 5_000_000, 413, "body"),
        ("POST", "jobs/", '{"env": {"\\ud800": []}}', 400, "env"),
        ("POST", "profiles/", '{"name": "p", "secrets": ["\\ud800"]}', 400, "secrets"),
        ("POST", "jobs/?dry_run", '{"nodes": 1}', 400, "dry_run"),
        ("POST", "fleet/import/?dry_run=", "BlockName=r Nodes=n1", 400, "dry_run"),
        ("GET", "jobs/?state=done", "", 400, "state"),
        ("GET", "jobs/?ordering=run", "", 400, "ordering"),
        ("GET", "jobs/?limit=0", "", 400, "limit"),
        ("GET", "audit/?since=then", "", 400, "since"),
        ("GET", "policy/?limit=1", "", 400, "limit"),
        ("GET", "jobs/?" + "a&" * 2000, "", 400, "query"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_every_refusal_has_one_shape(api, method, route, body, code, field):
    response = api.generic(method, route, body, "application/json", HTTP_ACCEPT="text/html")
    assert (response.status_code, set(response.json())) == (code, {"detail", "errors"})
    assert list(response.json()["errors"]) == ([field] if field else [])


def test_a_form_is_told_to_be_json(api):
    response = api.post("jobs/", "nodes=1", content_type="application/x-www-form-urlencoded")
    assert (response.status_code, list(response.data["errors"])) == (415, ["Content-Type"])


def test_a_misspelt_parameter_is_refused_before_anything_is_done(api):
    refusal = api.post("jobs/?dryrun=1", {"nodes": 1}).data
    assert refusal["errors"] == {"dryrun": ["unknown parameter; did you mean dry_run?"]}
    assert not Job.objects.exists()


def test_a_flood_is_told_when_to_come_back(api, monkeypatch):
    monkeypatch.setattr(throttles, "buckets", Buckets(per_s=0.01, burst=1, most_callers=1))
    _, response = api.get("cluster/"), api.get("cluster/")
    assert (response.status_code, set(response.data)) == (429, {"detail", "errors"})
    assert int(response["Retry-After"]) > 0


def test_a_database_that_is_down_gives_503_and_no_address(api):
    def refuse(*_):
        raise OperationalError("connection to db.internal failed")

    with connection.execute_wrapper(refuse):
        response = api.get("jobs/")
    assert (response.status_code, response.data["errors"], response["Retry-After"]) == (503, {}, "5")
    assert "db.internal" not in response.data["detail"]
