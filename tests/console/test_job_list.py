import re
from datetime import timedelta
from html import unescape

import pytest
from django.utils import timezone

from apps.jobs.models import Job
from tests.console.conftest import Visitor


def listed(response):
    return [job.name for job in response.context["page"].jobs]


def make(number, name, **fields):
    Job.objects.bulk_create(
        Job(nodes=1, slice_nodes=1, gpus=4, name=f"{name}-{n}.", **fields) for n in range(number)
    )


@pytest.mark.parametrize("text", ["übung", "ÜBUNG (ж", "Ж.)"])
def test_a_search_ignores_case_in_any_script(admin, text):
    make(1, "Übung (Ж.)")
    make(1, "Ubung (Жx)")
    assert listed(admin.get("/jobs/", {"find": text})) == ["Übung (Ж.)-0."]


def test_each_filter_narrows_the_list_and_they_combine(cluster):
    cluster.racks(18, 18)
    visitor = Visitor("submitter", team="ml")
    alpha = cluster.submit(18, on="A", name="alpha", team="ml", movable=True)
    cluster.submit(18, name="beta%")
    visitor.send("/jobs/new/", nodes=1, name="gamma", preemptible="on")
    cluster.submit(1, name="delta").cancel()
    for query, names in {
        "": "delta gamma beta% alpha",
        "find=ALP": "alpha",
        "find=%25": "beta%",
        f"find=job+{alpha.id}": "alpha",
        "find=submitter": "gamma",
        f"find={10**30}": "",
        "state=unfinished": "gamma beta% alpha",
        "state=cancelled": "delta",
        "team=ml": "gamma alpha",
        "team=ml&state=running": "alpha",
        f"owner={visitor.user}": "gamma",
        "mine=1": "gamma",
        "mine=false": "delta beta% alpha",
        "rack=B": "beta%",
        "movable=true": "alpha",
        "preemptible=1": "gamma",
    }.items():
        assert listed(visitor.get(f"/jobs/?{query}")) == names.split(), query
    assert "Unfinished 2 Queued 1 Starting 0 Running 1" in visitor.read("/jobs/", team="ml", state="failed")


@pytest.mark.parametrize(
    "query", ["state=lost", "mine=perhaps", "before=x", "sort=name", "sort=size&after=3", "find=%00"]
)
def test_a_filter_that_cannot_be_read_is_refused_and_not_ignored(admin, query):
    assert admin.get(f"/jobs/?{query}").status_code == 400


def test_older_jobs_are_a_page_away_and_keep_the_filters(admin, cluster):
    cluster.racks(18)
    cluster.submit(18, name="runner")
    make(51, "waiter")
    first = admin.get("/jobs/", {"state": "queued"})
    last_id = first.context["page"].jobs[-1].id
    assert f'href="?state=queued&amp;before={last_id}"' in first.text
    older = admin.read("/jobs/", state="queued", before=last_id)
    assert "waiter-0. queued 1st 0 1 node 1st in the queue. It needs 1 node, and no node is idle." in older
    assert not {"Next", "runner", "waiter-1."} & set(older.split())


def test_a_refresh_sees_what_changed_but_does_not_search_the_past_again(admin, cluster):
    cluster.racks(18)
    job = cluster.submit(1, name="x-live")
    make(1, "x-old", state="cancelled", finished_at=timezone.now())
    make(1, "other", state="cancelled", finished_at=timezone.now())
    cluster.clock.shift(3600)
    path = "/jobs/?find=x-&state=cancelled"
    bookmark = admin.get(path).context["page"].bookmark
    job.cancel()
    Job.objects.filter(name="other-0.").update(name="x-renamed")  # Only a search of the past would see it.
    assert listed(admin.get(path, headers={"Bookmark": bookmark})) == ["x-old-0.", "x-live"]
    assert listed(admin.get(path, headers={"Bookmark": "torn"})) == ["x-renamed", "x-old-0.", "x-live"]


def walk(visitor, response, way):
    """The names on each page that following this link leads to, and the last response."""
    pages = [listed(response)]
    while link := re.search(f'rel="{way}" href="(.*?)"', response.text):
        response = visitor.get(f"/jobs/{unescape(link[1])}")
        pages.append(listed(response))
    return pages, response


@pytest.mark.parametrize(
    ("sort", "names"),
    [
        ("-id", "gf ed cb a"),
        ("submitted", "ga bc de f"),
        ("-priority", "cg fe da b"),
        ("size", "ab ce gd f"),
        ("queue", "ca de b"),
        ("-queue", "be da c"),
    ],
)
def test_each_sort_pages_both_ways(admin, cluster, monkeypatch, sort, names):
    monkeypatch.setattr("apps.console.job_list.JOBS_ON_A_PAGE", 2)
    monkeypatch.setattr("apps.console.job_list.KEYS_READ", 3)
    cluster.racks(18)
    ended = {"state": "succeeded", "finished_at": timezone.now()}
    special = {
        "b": {"priority": -1},
        "c": {"priority": 5},
        "d": {"gpus": 8},
        "f": {"gpus": 8} | ended,
        "g": ended | {"submitted_at": timezone.now() - timedelta(microseconds=1)},
    }
    for name in "abcdefg":
        Job.objects.create(**{"name": name, "nodes": 1, "slice_nodes": 1, "gpus": 4} | special.get(name, {}))
    onward, last = walk(admin, admin.get("/jobs/", {"sort": sort}), "next")
    assert ["".join(page) for page in onward] == names.split()
    assert walk(admin, last, "prev")[0] == onward[::-1]


def test_a_refresh_fills_the_place_of_a_job_that_has_left_the_page(admin, cluster):
    make(52, "old", state="succeeded", finished_at=timezone.now())
    make(2, "urgent", priority=9)
    cluster.clock.shift(3600)
    path = "/jobs/?sort=-priority"
    bookmark = admin.get(path).context["page"].bookmark
    Job.objects.filter(priority=9).update(priority=-9)
    assert listed(admin.get(path, headers={"Bookmark": bookmark})) == [f"old-{n}." for n in range(51, 1, -1)]
