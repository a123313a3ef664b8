from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection
from django.utils import timezone

from apps.audit.models import Event
from apps.health.models import Downtime


def downtime(api):
    (only,) = api.incidents[-1]["downtime"]
    return only["outcome"], only["down_s"]


def test_a_job_is_down_from_the_first_signal_until_it_is_launched_again(api, cluster):
    job = cluster.submit(16)
    cluster.wait(100)
    api.event("a1", kind="fabric")
    cluster.wait(120)
    assert (job.attempt, downtime(api)) == (2, ("resumed", 120))
    cluster.wait(50)
    cluster.fail("a2")
    assert downtime(api) == ("resumed", 120)
    latest = api.get(f"incidents/{api.incidents[0]['id']}/").data["downtime"][0]
    assert (latest["job"], latest["recovery"], latest["down_s"]) == (job.id, "rank 1 takes spare a18", 0)


def test_a_job_is_not_down_before_it_started(api, cluster):
    cluster.wait(1000)
    cluster.submit(16)
    cluster.wait(10)
    api.event("a1", xid=79, time=(timezone.now() - timedelta(seconds=500)).isoformat())
    cluster.settle()
    assert downtime(api) == ("resumed", 10)


def test_a_job_with_nowhere_to_go_is_down_until_the_repair(api, cluster):
    cluster.submit(54, slice_nodes=18)
    cluster.fail("a1")
    cluster.wait(300)
    assert downtime(api) == ("down", 300)
    assert "first in the queue" in api.incidents[0]["downtime"][0]["recovery"]
    cluster.repair("a1")
    cluster.wait(300)
    assert downtime(api) == ("resumed", 300)


def test_a_job_that_replaces_ranks_is_down_until_they_are_replaced(api, cluster):
    job = cluster.submit(16, recovery="replace")
    job.linger()
    cluster.fail("a1")
    cluster.wait(7)
    job.exit(143, node__name="a1")
    assert (job.attempt, downtime(api)) == (1, ("resumed", 7))


def test_a_job_that_never_came_back_has_no_downtime(api, cluster):
    cluster.submit(16, recovery="none")
    cluster.fail("a1")
    assert downtime(api) == ("failed", None)


def test_a_stop_after_the_repair_is_not_blamed_on_the_incident(api, cluster):
    job = cluster.submit(16)
    cluster.policy(paused=True)
    cluster.fail("a1")
    cluster.repair("a1")
    assert downtime(api) == ("not_stopped", None)
    cluster.wait(60)
    job.cancel()
    assert downtime(api) == ("not_stopped", None)


def test_downtime_outlives_the_audit_log(api, cluster):
    cluster.submit(16)
    api.event("a1", kind="fabric")
    cluster.wait(120)
    Event.objects.all().delete()
    assert downtime(api) == ("resumed", 120)


def test_the_migration_finds_in_the_audit_log_what_is_now_stored(api, cluster):
    cluster.submit(16, on="A")
    cluster.submit(16, on="B", recovery="none")
    cluster.submit(18, on="C")
    cluster.policy(paused=True)
    cluster.fail("a1")
    cluster.repair("a1")
    cluster.policy(paused=False)
    for node in ("a2", "c1", "b1"):
        cluster.wait(60)
        cluster.fail(node)
    stored = api.incidents
    assert {each["downtime"][0]["outcome"] for each in stored} == {"not_stopped", "resumed", "down", "failed"}

    Downtime.objects.all().delete()
    migration = import_module("apps.health.migrations.0003_downtime_of_old_incidents")
    migration.store_downtime(apps, SimpleNamespace(connection=connection))
    assert api.incidents == stored
