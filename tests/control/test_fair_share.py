import pytest

from apps.accounts.models import Team


@pytest.fixture(autouse=True)
def teams(cluster):
    cluster.racks(18)
    Team.objects.bulk_create([Team(name="vision"), Team(name="speech")])


def test_among_equal_priorities_the_team_that_used_less_goes_first(cluster):
    earlier = cluster.submit(18, team="vision")
    cluster.wait(3600)
    more, other = cluster.submit(18, team="vision"), cluster.submit(18, team="speech")
    earlier.exit(0)
    assert (more.state, other.state) == ("queued", "running")


def test_priority_outranks_fair_share(cluster):
    earlier = cluster.submit(18, team="vision")
    cluster.wait(3600)
    other, urgent = cluster.submit(18, team="speech"), cluster.submit(18, team="vision", priority=1)
    earlier.exit(0)
    assert (other.state, urgent.state) == ("queued", "running")


def test_old_use_fades(cluster):
    for team, hours, rest_hours in (("vision", 10, 24 * 7), ("speech", 1, 0)):
        job = cluster.submit(18, team=team)
        cluster.wait(hours * 3600)
        job.exit(0)
        cluster.wait(rest_hours * 3600)
    cluster.submit(18)
    speech, vision = cluster.submit(18, team="speech"), cluster.submit(18, team="vision")
    assert (vision.waiting.position, speech.waiting.position) == (1, 2)


def test_a_job_over_quota_waits_without_blocking_and_a_preemptible_one_runs(cluster):
    Team.objects.filter(name="vision").update(quota_gpus=16)
    first, over = cluster.submit(4, team="vision"), cluster.submit(1, team="vision")
    others = [cluster.submit(8, team="speech"), cluster.submit(4, team="vision", preemptible=True)]
    assert over.waiting.reason.startswith("team vision holds 16 GPUs of its quota of 16")
    assert [job.state for job in others] == ["running", "running"]
    first.exit(0)
    assert over.state == "running"
