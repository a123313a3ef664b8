"""The rows that surveys keep for other people's jobs."""

import time
from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.clusters.view import ClusterView, Ending
from apps.control.reconciler.observed_jobs import record
from apps.engine.model import Outcome
from apps.engine.others import About, OtherJob
from apps.jobs.models import Job

TRAIN = About("u1", "Job", "ml/train", "train", "ml", "ada")


def train(*nodes, since_s=0, **about):
    size = len(nodes) or 2
    seats = tuple((node, 4) for node in nodes)
    return OtherJob("ml/train", "ml", size, 4 * size, None, seats, since_s, replace(TRAIN, **about))


@pytest.fixture
def survey(cluster):
    """Lets a minute pass, then records these jobs, and returns the newest row."""
    cluster.racks(4)

    def survey(*jobs, **endings):
        cluster.clock.shift(60)
        record(ClusterView((), jobs, endings=endings))
        return Job.objects.first()

    return survey


def runs(job):
    """Each attempt's nodes, and its start and end in seconds after the job was submitted."""

    def after(moment):
        return moment and (moment - job.submitted_at).total_seconds()

    return [(it.seen_on_names, after(it.started_at), after(it.ended_at)) for it in job.attempts.all()]


def test_a_job_waits_runs_and_ends_at_the_clusters_times(survey):
    began = time.time()
    job = survey(train(submitted_s=began, waits_on="suspended"))
    assert (job.origin, job.state, job.reason) == ("observed", "queued", "suspended")
    assert (job.external_name, job.owner_name, job.team.name) == ("ml/train", "ada", "ml")
    job = survey(train("a1", "a2", since_s=began + 100))
    assert (job.state, job.reason, job.claims.count()) == ("running", "", 0)
    job = survey(u1=Ending(Outcome.FAILED, began + 150, "BackoffLimitExceeded"))
    assert (job.state, job.reason, job.ran_s) == ("failed", "BackoffLimitExceeded", 50)
    assert (runs(job), Job.objects.count()) == ([(["a1", "a2"], 100, 150)], 1)


@pytest.mark.parametrize(("since_s", "restarted_s"), [(100, 100), (0, 120)], ids=["dated", "first start"])
def test_a_restart_between_two_surveys_is_a_new_attempt(survey, since_s, restarted_s):
    began = time.time()
    survey(train("a1", since_s=began))
    job = survey(train("a2", since_s=began + since_s, restarts=1))
    assert runs(job) == [(["a1"], 0, restarted_s), (["a2"], restarted_s, None)]


def test_a_restart_that_is_counted_late_is_not_a_second_one(survey):
    began = time.time()
    survey(train("a1", since_s=began))
    survey(train())
    survey(train("a2", since_s=began + 150))
    job = survey(train("a2", since_s=began + 150, restarts=1))
    assert runs(job) == [(["a1"], 0, 120), (["a2"], 150, None)]


def test_a_uid_that_returns_gets_its_row_back_and_its_absence_is_not_running_time(survey):
    first = train("a1", since_s=time.time())
    survey(first)
    assert survey().state == "ended"
    job = survey(first)
    assert (job.state, job.finished_at, job.reason, Job.objects.count()) == ("running", None, "", 1)
    assert runs(job) == [(["a1"], 0, 120), (["a1"], 180, None)]


def test_a_name_that_is_used_again_is_another_job(survey):
    survey(train("a1"))
    survey(train("a1", uid="u2"))
    assert [job.state for job in Job.objects.all()] == ["running", "ended"]


def test_an_ending_that_is_told_after_the_job_left_still_counts(survey):
    survey(train("a1"))
    left_at = survey().finished_at
    job = survey(u1=Ending(Outcome.SUCCEEDED))
    assert (job.state, job.reason, job.finished_at) == ("succeeded", "", left_at)


def test_pods_that_finish_one_by_one_leave_the_whole_job_in_its_history(survey):
    survey(train("a1", "a2", "a3"))
    assert survey(train("a3")).nodes == 1
    job = survey()
    assert (job.nodes, job.slice_nodes, job.gpus, runs(job)[0][0]) == (3, 3, 12, ["a1", "a2", "a3"])


def test_an_unchanged_job_costs_no_write(survey):
    jobs, endings = (train("a1"), train(uid="u2")), {"u3": Ending(Outcome.FAILED)}
    survey(*jobs, train(uid="u3"))
    survey(*jobs, **endings)
    with CaptureQueriesContext(connection) as queries:
        assert not record(ClusterView((), jobs, endings=endings))
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


@pytest.mark.parametrize("text", ["a\0b", "\ud800", "x" * 5000], ids=["NUL", "surrogate", "long"])
def test_odd_text_and_sizes_from_a_cluster_stop_no_survey(survey, text):
    odd = [
        OtherJob(text + end, text, 10**10, 10**11, 10**5, about=About(*[text + end] * 6, waits_on=text))
        for end in "12"
    ]
    job = survey(*odd)
    job.full_clean()
    assert (Job.objects.count(), record(ClusterView((), tuple(odd)))) == (2, False)
    survey(**{job.uid: Ending(Outcome.FAILED, why=text) for job in odd})
    assert [job.state for job in Job.objects.all()] == ["failed", "failed"]
