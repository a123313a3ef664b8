from datetime import timedelta

import pytest
from django.utils import timezone

from apps.jobs.models import Job


def add_job(number):
    ended = timezone.now() + timedelta(microseconds=number % 2) if number % 3 else None
    return Job.objects.create(nodes=1, slice_nodes=1, gpus=4, priority=number % 2, finished_at=ended)


def walk(api, url, link="next", between_pages=lambda: None):
    while url:
        page = api.get(url.removeprefix("http://testserver")).data
        yield page
        between_pages()
        url = page[link]


def column(pages, field="id"):
    return [row[field] for page in pages for row in page["results"]]


@pytest.mark.parametrize("ordering", ["id", "-priority", "submitted_at", "finished_at", "-finished_at"])
def test_paging_neither_skips_nor_repeats_under_ties_nulls_and_inserts(api, ordering):
    key = ordering.removeprefix("-")
    jobs = [add_job(number) for number in range(8)]
    jobs.sort(
        key=lambda job: (getattr(job, key) is None, getattr(job, key) or 0, job.id), reverse=key != ordering
    )
    ids, url = [job.id for job in jobs], f"jobs/?ordering={ordering}&limit=2"
    *pages, last = walk(api, url)
    assert column([*pages, last]) == ids
    assert column(walk(api, last["previous"], "previous")) == column(pages[::-1])
    seen = column(walk(api, url, between_pages=lambda: add_job(Job.objects.count())))
    assert [job_id for job_id in seen if job_id in ids] == ids
    assert len(set(seen)) == len(seen)


def test_a_cursor_serves_only_its_own_ordering(api):
    cursor = api.get("nodes/?limit=1").data["next"].removeprefix("http://testserver")
    assert list(api.get(f"{cursor}&ordering=name").data["errors"]) == ["cursor"]


def test_racks_sort_and_filter_by_their_figures(api, cluster):
    cluster.submit(4, on="B", name="small")
    assert column(walk(api, "racks/?ordering=-usable_ratio&limit=1"), "name") == ["C", "A", "B"]
    for query in "only=fragmented", "find=small":
        assert column(walk(api, f"racks/?{query}"), "name") == ["B"]


def test_jobs_and_the_audit_log_take_the_console_s_filters(api, cluster):
    theirs = cluster.submit(4, on="B", movable=True).id
    mine = api.post("jobs/", {"nodes": 1, "name": "Sweep"}).data["id"]
    for query, found in {"mine=1": mine, "find=swe": mine, "rack=B": theirs, "movable=true": theirs}.items():
        assert column(walk(api, f"jobs/?{query}")) == [found]
    assert column(walk(api, "audit/?actor=boss&kind=job"), "subject") == [str(mine)]
