import os
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from apps.accounts.models import FailedSignIn, User
from apps.audit.models import Event
from apps.audit.services import event, history
from apps.backends.base import LogChunk
from apps.control.decider.loading import load
from apps.control.models import Plan
from apps.control.services import plans
from apps.fleet import holds
from apps.fleet.models import Hold
from apps.health.models import Incident, Signal
from apps.jobs.models import Job, SubmitKey
from apps.reports.models import TeamSample
from apps.reports.sampling import sample
from apps.reports.tiers import TOTAL
from apps.retention import batches
from apps.retention.tasks import prune
from apps.webhooks import outbox
from apps.webhooks.models import Delivery, Webhook
from tests.cluster import ACTOR
from tests.console.conftest import Visitor
from tests.health.conftest import Monitor, alert, nodes

YEAR = timedelta(days=366)


@pytest.fixture(autouse=True)
def racks(cluster, settings, tmp_path):
    settings.DATA_DIR, settings.SLURM_DIR = tmp_path, tmp_path / "slurm"
    cluster.racks(4, 4)


def prune_after(cluster, time):
    cluster.clock.shift(time)
    prune()


def finished(cluster, **spec):
    job = cluster.submit(1, **spec)
    job.exit(0)
    return job


def test_old_events_go_unless_their_job_or_incident_is_still_open(cluster):
    done, running, hit = finished(cluster), cluster.submit(1), cluster.submit(1)
    node = hit.on[0]
    cluster.fail(node)
    hit.exit(0)
    incident = Incident.objects.get()

    def remembered():
        return {job.id for job in (done, running, hit) if history("job", job.id)}

    prune_after(cluster, timedelta(days=364))
    assert remembered() == {done.id, running.id, hit.id}
    prune_after(cluster, timedelta(days=2))
    assert remembered() == {running.id, hit.id}
    assert history("incident", incident.id)
    assert incident.evidence.exists()

    cluster.repair(node)
    prune()
    assert remembered() == {running.id}
    assert not incident.evidence.exists()
    for page in [
        f"/jobs/{hit.id}/",
        f"/incidents/{incident.id}/",
        "/incidents/",
        f"/nodes/{incident.node_id}/",
    ]:
        assert Visitor("admin").read(page)


def test_zero_keeps_everything_but_what_has_expired(cluster, settings):
    settings.KEEP_HISTORY = settings.KEEP_LOGS = None
    finished(cluster), finished(cluster), Visitor("viewer")
    FailedSignIn.objects.create(username="old", until=timezone.now())
    events = Event.objects.count()
    cluster.clock.shift(YEAR)
    Visitor("viewer")
    FailedSignIn.objects.create(username="new", until=timezone.now() + timedelta(minutes=1))

    prune()

    assert (Event.objects.count(), Job.objects.count()) == (events, 2)
    assert (Session.objects.count(), FailedSignIn.objects.get().username) == (1, "new")


def test_ended_holds_discarded_plans_and_spent_keys_go(cluster):
    cluster.hold("a1", ends_at=timezone.now() + timedelta(hours=1))
    holds.release(cluster.hold("a2").node, ACTOR)
    standing = cluster.hold("a3")
    plans.abort(plans.propose(ACTOR), ACTOR)
    proposed = plans.propose(ACTOR)
    user, running = User.objects.create(), cluster.submit(1)
    for job in finished(cluster), running:
        SubmitKey.objects.create(user=user, key=job.id, job=job.row)

    prune_after(cluster, YEAR)

    assert (Hold.objects.get(), Plan.objects.get()) == (standing, proposed)
    assert SubmitKey.objects.get().job == running.row


def test_a_webhook_misses_nothing_and_hears_nothing_twice(cluster):
    webhook = Webhook.objects.create(name="chat", url="https://chat.example/", events=["job.succeeded"])
    finished(cluster)
    outbox.collect(webhook)
    Delivery.objects.update(ended_at=timezone.now())
    unheard = finished(cluster)

    prune_after(cluster, YEAR)
    assert Delivery.objects.count() == 1
    outbox.collect(webhook)
    prune()

    assert Delivery.objects.get().body["job"]["id"] == unheard.id
    assert not Event.objects.exists()


def test_an_alarm_that_still_fires_or_waits_is_kept(cluster):
    monitor, firing = Monitor("boss", "admin"), alert(node="a1", kind="note")
    monitor.alerts(firing)
    monitor.event("a2", kind="fabric")
    monitor.event("a3", kind="note")
    monitor.event("stranger", kind="fatal")

    prune_after(cluster, YEAR)

    assert sorted(Signal.objects.values_list("host", flat=True)) == ["a1", "a2"]
    assert monitor.alerts(firing)["repeated"] == 1


def test_pruning_never_makes_a_new_alarm_look_like_a_repeat(cluster):
    monitor = Monitor("boss", "admin")
    for node, then in [("b1", timedelta(0)), ("a1", YEAR), ("a1", timedelta(0))]:
        monitor.event(node, kind="fabric")
        monitor.event(node, kind="fabric", resolved=True)
        cluster.clock.shift(then)

    prune()

    assert not Signal.objects.filter(host="b1").exists()
    assert monitor.event("a1", kind="fabric")["new"] == 1
    cluster.wait(600)
    assert "a1" in nodes("failed")


def test_finished_jobs_go_when_asked_once_they_have_been_counted(cluster, settings):
    settings.KEEP_JOBS = timedelta(days=30)
    sample()
    running, old = cluster.submit(1), cluster.submit(1)
    Plan.objects.create(slice_nodes=4, for_job=old.row, started_at=timezone.now(), ended_at=timezone.now())
    cluster.wait(60)
    sample()
    old.exit(0)
    newest = finished(cluster)

    prune_after(cluster, YEAR)
    assert Job.objects.count() == 3
    sample()
    totals = list(TeamSample.objects.filter(length_s=TOTAL.length_s).values())
    prune()

    assert list(Job.objects.all()) == [newest.row, running.row]
    assert list(TeamSample.objects.filter(length_s=TOTAL.length_s).values()) == totals != []


def test_a_pass_stops_when_its_turn_is_over_and_the_next_goes_on(cluster, monkeypatch):
    monkeypatch.setattr(batches, "TURN_S", 0)
    Event.objects.all().delete()
    Event.objects.bulk_create(event(ACTOR, "held", "node", "a1") for _ in range(batches.ROWS + 7))

    prune_after(cluster, YEAR)
    assert Event.objects.count() == 7
    prune()
    assert not Event.objects.exists()


@pytest.mark.parametrize(
    "layout",
    ["ranks/launches/{launch}/log", "pod-logs/{job}-1-0-{launch}.log", "slurm/attempts/{job}-1/out/0.log"],
)
def test_logs_go_a_month_after_their_job_has_ended(cluster, settings, tmp_path, layout):
    old, running, recent = finished(cluster), cluster.submit(1), cluster.submit(1)
    names = [layout.format(job=job.id, launch=job.launches.get().id) for job in (old, running, recent)]
    names += [layout.format(job=999, launch=999), "ranks/jobs/1/work/checkpoint", "slurm/work/1-1"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for path in tmp_path.rglob("*"):
        os.utime(path, (timezone.now().timestamp(),) * 2)
    cluster.clock.shift(timedelta(days=29))
    recent.exit(0)
    settings.BACKEND, settings.MANAGES = "slurm", True

    prune()
    assert all((tmp_path / name).exists() for name in names)
    prune_after(cluster, timedelta(days=2))
    assert [(tmp_path / name).exists() for name in names] == [False, True, True, False, True, True]


def test_a_job_page_says_why_its_log_is_gone(cluster):
    job = finished(cluster, run="train")
    cluster.backend.logs = lambda *_: LogChunk("", 0)
    assert "has written nothing" in Visitor("admin").read(f"/jobs/{job.id}/")

    cluster.clock.shift(timedelta(days=31))

    assert "Logs are deleted 30 days after a job ends" in Visitor("admin").read(f"/jobs/{job.id}/")


def test_a_console_whose_signals_were_all_pruned_still_waits_for_alerts(cluster):
    Monitor("boss", "admin").event("a3", kind="note")
    prune_after(cluster, YEAR)
    assert (Signal.objects.exists(), load().state.expects_alerts) == (False, True)
