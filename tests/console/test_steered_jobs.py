"""Steered jobs beside ours, wherever people meet them."""

from dataclasses import replace

import pytest

from apps.audit.services import history
from apps.control.services import telling
from apps.jobs.models import Claim, Job
from tests.api.conftest import Api
from tests.control.test_steering import only, site, two_eights  # noqa: F401

# ruff: noqa: F811


def test_its_page_offers_commands_and_assumes_no_retries(site, admin):
    job = site.send("train", 16)
    page = admin.read(f"/jobs/{job.id}/")
    assert "kubectl delete" in page
    assert "After a fault It starts again as a whole" in page
    assert [
        word for word in ("Retries", "Cancel job", "Resubmit", "Set priority", "Logs") if word in page
    ] == []


def test_a_running_job_says_why_a_newcomer_has_no_node(site, admin):
    job = site.send("pool", 16, replaces_ranks=True)
    other = site.send("other", 16)
    site.edit("pool", nodes=32, gpus=128, wanted_ranks=frozenset(range(16, 32)))
    telling.run()
    site.settle()
    why = "o node yet for ranks 16, 17, 18, 19 and 12 more: they need 16 idle nodes in one rack"
    assert site.told["pool"] == f"n{why}"
    for path in "/", "/jobs/", f"/jobs/{job.id}/":
        assert why in admin.read(path), path
    site.end(other.external_id)
    telling.run()
    site.settle()
    assert (len(job.on), site.told["pool"]) == (32, "")


def test_a_gang_that_is_not_whole_has_a_reason_but_no_place_or_estimate(site, admin):
    job = site.send("half", 32, 16, waits_on="only 5 of its 32 pods exist")
    for path in "/", "/jobs/", f"/jobs/{job.id}/":
        page = admin.read(path)
        assert "Only 5 of its 32 pods exist" in page, path
        assert [words for words in ("st in the queue", "no estimate", "more waiting") if words in page] == []


def test_a_drain_does_not_offer_to_stop_what_it_cannot(site, admin, cluster):
    fixed, movable = (site.send(str(it), 4, movable=it, only_nodes=only("a")) for it in (False, True))
    page = admin.read(f"/racks/{cluster.equipment('A').id}/drain/")
    assert "1 steered job will stay" in page
    assert "Stop the unmovable" not in page
    assert Api("boss", "admin").post("racks/A/drain/?dry_run=1").json() == {
        "movable": [movable.id],
        "unmovable": [],
        "staying": [fixed.id],
        "effects": [
            {"job": fixed.id, "fate": "not_ours", "racks": [], "makes_room": False},
            {"job": movable.id, "fate": "queues", "racks": [], "makes_room": False},
        ],
        "warnings": [],
    }


@pytest.mark.parametrize("nodes", [4, 54], ids=["running", "waiting"])
def test_one_that_is_set_aside_goes_to_its_cluster_unharmed(site, nodes):
    job = site.send("odd", nodes, 2)
    seats = tuple((node, 4) for node in job.on)
    site.jobs["odd"] = replace(site.jobs["odd"], seats=seats)
    site.settle()
    Job.objects.filter(id=job.id).update(outcome="garbage")
    site.send("next", 1)
    site.settle()
    assert (job.origin, job.state) == ("observed", "running" if seats else "queued")
    assert (site.released, site.stopped, Claim.objects.filter(job=job.id).exists()) == ({"odd"}, [], False)
    assert "its cluster's own scheduler places it" in history("job", job.id).first().why
