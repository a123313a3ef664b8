"""Each part of a real cluster, and its console, goes away once. Spoiled evidence then fails each check."""

import os
import signal
import subprocess
from copy import deepcopy

import pytest

from benchmarks.chaos.clusters import checks, kubernetes, slurm
from benchmarks.chaos.clusters.cluster import Order
from benchmarks.chaos.clusters.evidence import Journal, Note, Outage
from benchmarks.chaos.clusters.run import SHORT, run
from tests.servers import eventually

pytestmark = pytest.mark.slow

CONSOLE_FAULTS = {"kill the console", "freeze the console"}


@pytest.mark.parametrize("running", [kubernetes.running, slurm.running], ids=["kubernetes", "slurm"])
def test_every_promise_holds_and_every_check_can_fail(running, tmp_path):
    with running(tmp_path) as cluster:
        kinds = CONSOLE_FAULTS | cluster.breakages.keys()
        seen = run(cluster, tmp_path, faults=len(kinds), seed=1, pace=SHORT)
        assert {name: lines for name, lines in checks.breaches(seen).items() if lines} == {}
        assert {fault.kind for fault in seen.faults} == kinds
        assert seen.outages

        # The console has gone, so the cluster really leaves this job waiting.
        stranded = cluster.submit(Order(nodes=1, gpus_on_each=4, lasts_s=1, is_movable=False))
        late = deepcopy(seen)
        late.leftovers, late.records = eventually(cluster.leftovers), cluster.records()
    for check in checks.no_job_lost, checks.nothing_left_gated_suspended_or_held:
        (breach,) = check(late)
        assert stranded.rpartition("/")[2] in breach

    assert {check for check, _ in SPOILERS} | {checks.nothing_left_gated_suspended_or_held} == set(
        checks.CHECKS
    )
    for check, spoil in SPOILERS:
        spoiled = deepcopy(seen)
        spoil(spoiled, next(it for it in seen.notes if it.what == "done" and it.job in seen.accepted))
        assert list(check(spoiled)), spoil.__name__


def test_a_rank_notes_that_it_is_doubled_and_exits_0_unfinished_on_term(tmp_path):
    journal = Journal(tmp_path / "ranks")
    command = [*journal.command.split(), "team/job", "0", "r1n1"]
    with subprocess.Popen([*command, "60"], start_new_session=True) as first:
        eventually(journal.notes)
        subprocess.run([*command, "0"], check=True)
        os.killpg(first.pid, signal.SIGTERM)
    assert first.returncode == 0
    assert [note.what for note in journal.notes()] == ["started", "doubled", "started", "done"]


def change_record(seen, job, **changes):
    seen.records[job] = seen.records[job]._replace(**changes)


def forget_it(seen, done):
    del seen.records[done.job]


def fail_it(seen, done):
    change_record(seen, done.job, state="failed")


def complete_it_twice(seen, done):
    change_record(seen, done.job, completed_s=seen.records[done.job].completed_s * 2)


def run_it_twice_at_once(seen, done):
    seen.notes.append(done._replace(what="doubled"))


def start_it_again(seen, done):
    seen.notes.append(done._replace(what="started", at_s=seen.records[done.job].completed_s[0] + 1))


def stop_it_short(seen, done):
    seen.notes = [it for it in seen.notes if (it.what, it.job, it.rank) != ("done", done.job, done.rank)]


def restart_it_for_another_jobs_node(seen, done):
    seen.outages, seen.moves = [Outage("r9n9", 0, done.at_s, has_died=True)], {}
    start_it_again(seen, done)


def move_it_without_consent(seen, done):
    seen.outages, seen.moves = [], seen.moves | {done.job: 9}
    seen.records = {done.job: seen.records[done.job]._replace(is_movable=False)}
    start_it_again(seen, done)


def fail_a_pod_on_a_live_node(seen, done):
    change_record(seen, done.job, failed_pods=len(seen.outages) + 1)


def put_a_rank_in_another_rack(seen, done):
    seen.notes += [Note("started", 0, done.job, 9, "r9n9"), Note("done", done.at_s, done.job, 9, "r9n9")]


def show_it_twice(seen, done):
    seen.shown.append((done.job, "steered", "succeeded"))


def show_it_running(seen, done):
    seen.shown = [(job, origin, "running" if job == done.job else state) for job, origin, state in seen.shown]


def come_back_late(seen, done):
    seen.faults[0] = seen.faults[0]._replace(back_after_s=31)


SPOILERS = [
    (checks.no_job_lost, forget_it),
    (checks.no_job_lost, fail_it),
    (checks.no_job_doubled, complete_it_twice),
    (checks.no_job_doubled, run_it_twice_at_once),
    (checks.no_job_doubled, start_it_again),
    (checks.no_job_finished_early, stop_it_short),
    (checks.no_job_stopped_without_cause, restart_it_for_another_jobs_node),
    (checks.no_job_stopped_without_cause, move_it_without_consent),
    (checks.no_job_stopped_without_cause, fail_a_pod_on_a_live_node),
    (checks.no_gang_split, put_a_rank_in_another_rack),
    (checks.console_agrees_with_the_cluster, show_it_twice),
    (checks.console_agrees_with_the_cluster, show_it_running),
    (checks.console_back_in_time, come_back_late),
]
