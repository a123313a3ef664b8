"""What sync records of launches: when they really ended, and why they have not started."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.api.job_outputs import JobSerializer
from apps.backends.base import EndTime, LaunchStatus, Phase
from apps.backends.local import LocalBackend
from apps.control.decider.loading import load
from apps.control.reconciler import slow_starts
from apps.insight.attention import needs_attention
from apps.jobs.failures import first_failure
from apps.jobs.selectors import placements
from tests.backends.host import is_alive, until

RANK_5_FIRST = """
touch "up-$RACKCONSOLE_RANK"
until [ -e go ]; do sleep 0.05; done
[ "$RACKCONSOLE_RANK" = 5 ] && touch down && exit 3
until [ -e down ]; do sleep 0.05; done
sleep 0.5; exit 1
"""


def test_real_ranks_that_fail_while_nobody_looks_are_ordered_and_dated_by_their_ends(cluster, tmp_path):
    local = LocalBackend(tmp_path, run_commands=True)
    for call in "launch", "stop", "observe":
        setattr(cluster.backend, call, getattr(local, call))
    cluster.racks(18)
    job = cluster.submit(8, run=RANK_5_FIRST)
    (work,) = tmp_path.glob("jobs/*/work")
    (work / "go").touch()
    wrappers = [int(claim.read_text().split()[1]) for claim in tmp_path.glob("launches/*/claim")]
    until(lambda: not any(map(is_alive, wrappers)))
    cluster.clock.move_to((work / "down").stat().st_mtime + 3600)
    cluster.wait(0)

    failure = first_failure(job.row, 1)
    assert (failure.launch.rank, failure.tied_ranks, failure.later_ranks) == (5, [], [0, 1, 2, 3, 4, 6, 7])
    assert failure.launch.gone_at - failure.launch.ended_at > timedelta(minutes=59)


def test_a_clock_of_whole_seconds_leaves_a_tie_and_the_odd_exit_code_is_shown(cluster):
    cluster.racks(18)
    job, second = cluster.submit(4, run="train"), timezone.now().timestamp() // 1 - 5
    for launch, code, at_s in zip(job.launches, [1, 1, 3, 1], [second + 1, *[second] * 3], strict=True):
        cluster.backend.statuses[launch.id] = LaunchStatus(Phase.GONE, code, ended=EndTime(at_s, 1))
    cluster.settle()
    failure = first_failure(job.row, 1)
    assert (failure.launch.rank, failure.tied_ranks, failure.later_ranks) == (2, [1, 3], [0])


@pytest.fixture
def stuck(cluster):
    def launch(attempt, launches):
        for each in launches:
            cluster.backend.statuses.setdefault(each.id, LaunchStatus(Phase.PENDING, message="no private:1"))

    cluster.racks(18)
    cluster.backend.launch = launch
    return cluster.submit(2, run="train")


def reason_for(job, role):
    job.row.refresh_from_db()
    user, _ = User.objects.get_or_create(username=role, role=role)
    context = {"user": user, "placements": placements([job.row]), "waiting": {}}
    return JobSerializer(job.row, context=context).data["reason"]


def titles():
    return [item.title for item in needs_attention(load().state, 0)]


def test_a_slow_start_is_told_to_all_and_the_backends_words_only_to_readers(cluster, stuck):
    title = f"Job {stuck.id} is not starting"
    assert (stuck.reason, title in titles()) == ("", False)
    cluster.wait(61)
    assert title in titles()
    assert reason_for(stuck, Role.VIEWER) == slow_starts.NOT_STARTED
    assert reason_for(stuck, Role.OPERATOR).endswith("The backend said: no private:1")

    cluster.backend.statuses = dict.fromkeys(cluster.backend.statuses, LaunchStatus(Phase.RUNNING))
    cluster.settle()
    assert (stuck.state, stuck.reason, title in titles()) == ("running", "", False)


def test_a_launch_that_never_starts_fails_with_the_cause_but_not_for_our_outage(cluster, stuck, monkeypatch):
    monkeypatch.setattr(slow_starts, "GIVE_UP_AFTER", timedelta(seconds=70))
    cluster.wait(3600)
    assert stuck.state == "starting"
    for _ in range(8):
        cluster.wait(20)
    assert (stuck.state, stuck.on) == ("failed", [])
    assert reason_for(stuck, Role.OPERATOR).endswith("no private:1")
