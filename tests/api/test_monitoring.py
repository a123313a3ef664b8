import subprocess
from math import inf

from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from prometheus_client.parser import text_string_to_metric_families

from apps.audit.models import Event
from apps.control.decider import deciding
from apps.control.models import Survey
from apps.control.services import plans
from apps.fleet.models import Rack
from apps.webhooks.models import Webhook
from tests.cluster import ACTOR
from tests.console.conftest import Visitor
from tests.servers import require


def run_every_loop(cluster):
    for loop in deciding.STEPS:
        deciding.run(loop)
    cluster.settle()


def samples(text):
    return {
        (sample.name.removeprefix("rackconsole_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_metrics_follow_the_fleet_and_pass_promtool(cluster):
    cluster.racks(18, 18)
    for rack in "AB":
        cluster.submit(8, on=rack, movable=True)
    plans.apply(plans.propose(ACTOR), ACTOR)
    cluster.settle()
    cluster.fail(cluster.submit(16).on[0])
    cluster.submit(8)
    run_every_loop(cluster)
    cluster.clock.shift(7)
    Rack.objects.filter(name="A").update(name='A"\\\n')
    Event.objects.all().delete()

    text = Visitor("viewer").get("/metrics", headers={"Accept": "text/plain;version=0.0.4"}).text
    found = samples(text)
    expected = {
        ("gpus", "working"): 128,
        ("gpus", "failed"): 4,
        ("rack_usable_ratio", 'A"\\\n'): 64 / 72,
        ("rack_fragmentation_ratio", "B"): 0,
        ("jobs", "queued"): 1,
        ("queued_gpus",): 32,
        ("oldest_queued_seconds",): 7,
        ("recoveries_total",): 1,
        ("moves_total",): 1,
        ("loop_age_seconds", "schedule"): 7,
        ("loop_age_seconds", "sample"): inf,
        ("loop_quiet", "schedule"): 0,
        ("cluster_quiet",): 0,
        ("displaced",): 0,
        ("failing_webhooks",): 0,
        ("up_to_date",): 1,
    }
    assert {key: found[key] for key in expected} == expected
    subprocess.run([require("promtool"), "check", "metrics"], input=text, text=True, check=True)


def test_the_figures_are_out_of_date_once_the_loops_stop(cluster):
    cluster.racks(2)
    run_every_loop(cluster)
    cluster.clock.shift(60)

    found = samples(Visitor("viewer").get("/metrics").text)

    assert (found["loop_quiet", "schedule"], found["up_to_date",]) == (1, 0)


def test_metrics_tell_of_a_lost_cluster_and_a_failing_webhook(cluster, settings):
    cluster.racks(2)
    run_every_loop(cluster)
    settings.BACKEND = "kubernetes"
    Survey.objects.update_or_create(defaults={"seen_at": None, "problem": f"{Survey.DISPLACED}: elsewhere"})
    Webhook.objects.create(name="chat", url="http://127.0.0.1/", problem="no answer")

    found = samples(Visitor("viewer").get("/metrics").text)

    expected = {"cluster_quiet": 1, "displaced": 1, "failing_webhooks": 1, "up_to_date": 0}
    assert {name: found[name,] for name in expected} == expected


def test_it_is_ready_only_with_a_migrated_database_and_live_without_one(db, client):
    def refuse(*_):
        raise OperationalError

    assert client.get("/readyz").status_code == 200
    with connection.execute_wrapper(refuse):
        assert (client.get("/livez").status_code, client.get("/readyz").status_code) == (200, 503)
    MigrationRecorder.Migration.objects.filter(app="jobs").delete()
    assert client.get("/readyz").json() == {"status": "the database has not been migrated"}
