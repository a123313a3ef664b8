"""Each estimate is compared with the start that follows, when every job takes all the time that it may."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts.models import Team
from apps.control.services.importing import import_fleet
from apps.health.models import Brake
from tests.cluster import ACTOR

HOUR = 3600


def hence(seconds):
    return timezone.now() + timedelta(seconds=seconds)


def check_starts_on_time(cluster, job, after_s, *, stopping=None):
    """`stopping` is a job that is stopped its grace before then, and uses all of it."""
    promised = job.waiting.estimated_start
    assert promised == hence(after_s)
    if stopping:
        stopping.linger()
        cluster.wait(after_s - stopping.grace_s)
    cluster.wait((promised - timezone.now()).total_seconds() - 1)
    assert not job.attempt
    cluster.wait(1)
    if stopping:
        stopping.exit(137)
    assert job.attempts.get().started_at == promised


def test_the_blockers_grace_counts(cluster):
    cluster.racks(18)
    blocker = cluster.submit(18, time_limit_s=HOUR, grace_s=600)
    check_starts_on_time(cluster, cluster.submit(18), HOUR + 600, stopping=blocker)


def test_a_quota_comes_free_with_the_teams_time_limits_and_others_pass_meanwhile(cluster):
    cluster.racks(18)
    Team.objects.create(name="vision", quota_gpus=16)
    blocker = cluster.submit(4, team="vision", time_limit_s=HOUR)
    first, second = (cluster.submit(4, team="vision", time_limit_s=HOUR) for _ in range(2))
    assert second.waiting.estimated_start == hence(2 * (HOUR + 120))
    check_starts_on_time(cluster, first, HOUR + 120, stopping=blocker)


@pytest.mark.parametrize("team", [None, "vision"])
def test_a_job_that_would_run_into_a_window_or_reservation_starts_after_it(cluster, team):
    cluster.racks(18)
    cluster.submit(18, time_limit_s=HOUR)
    team = team and Team.objects.create(name=team)
    cluster.hold("A", starts_at=hence(3 * HOUR), ends_at=hence(5 * HOUR), team=team)
    long, short = (cluster.submit(18, time_limit_s=limit_s) for limit_s in (9000, HOUR))
    assert short.waiting.estimated_start == hence(HOUR + 120)
    short.cancel()
    cluster.wait(HOUR)
    check_starts_on_time(cluster, long, 4 * HOUR)


def test_a_job_that_a_window_displaces_goes_first(cluster):
    cluster.racks(18, 18)
    cluster.submit(18, on="A", movable=True, time_limit_s=4 * HOUR)
    cluster.submit(18, time_limit_s=2 * HOUR)
    cluster.hold("A", starts_at=hence(HOUR + 180))
    job = cluster.submit(18)
    promised = job.waiting.estimated_start
    assert promised == hence(5 * HOUR + 240)
    for _ in range(5):
        assert not job.attempt
        cluster.wait(HOUR)
    assert job.attempts.get().started_at <= promised


def test_no_time_is_promised_while_paused_or_braked(cluster):
    cluster.racks(18)
    cluster.submit(18, time_limit_s=HOUR)
    job = cluster.submit(18)
    cluster.policy(paused=True)
    assert (job.waiting.estimated_start, "resume" in job.waiting.why_no_estimate) == (None, True)
    cluster.policy(paused=False)
    assert job.waiting.estimated_start
    Brake.objects.update_or_create(id=1, defaults={"engaged_at": timezone.now()})
    assert (job.waiting.estimated_start, "brake" in job.waiting.why_no_estimate) == (None, True)


def test_a_job_too_far_back_for_an_estimate_says_so(cluster, monkeypatch):
    monkeypatch.setattr("apps.engine.estimates.SHORT_QUEUE", 1)
    monkeypatch.setattr("apps.engine.estimates.MOST_WORK", 0)
    cluster.racks(18)
    _, front, back = (cluster.submit(18, time_limit_s=HOUR) for _ in range(3))
    assert front.waiting.estimated_start == hence(HOUR + 120)
    assert (back.waiting.estimated_start, "too long" in back.waiting.why_no_estimate) == (None, True)


def test_a_job_larger_than_its_whole_quota_says_so_and_delays_nobody(cluster):
    cluster.racks(18)
    Team.objects.create(name="vision", quota_gpus=16)
    cluster.submit(18, time_limit_s=HOUR)
    large, small = (cluster.submit(nodes, team="vision") for nodes in (16, 4))
    assert "needs 64 GPUs, more than team vision's whole quota of 16" in large.waiting.reason
    assert (large.waiting.estimated_start, small.waiting.estimated_start) == (None, hence(HOUR + 120))


def test_an_import_warns_of_the_waiting_jobs_that_it_strands_and_the_holds_that_it_drops(cluster):
    cluster.racks(18, 18)
    blocker = cluster.submit(4, on="A")
    stranded, smaller = cluster.submit(36, slice_nodes=18), cluster.submit(18)
    hold, file = cluster.hold("B", starts_at=hence(HOUR)), b"BlockName=A Nodes=a[1-18]"
    preview = import_fleet(file, ACTOR, dry_run=True)
    assert preview.warnings == [
        f"1 waiting job would no longer fit: {stranded.id}",
        f"it removes equipment that is held or reserved: B (hold {hold.id})",
    ]
    import_fleet(file, ACTOR, shown=preview.digest())
    blocker.cancel()
    assert (stranded.state, smaller.state) == ("queued", "running")
