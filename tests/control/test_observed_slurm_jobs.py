"""Slurm's jobs as rows: through requeues, ids that come round again, and runs that no survey saw."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.clusters.slurm.view import view_of
from apps.control.reconciler import observed_jobs
from apps.formats.fleet.topology import read_topology
from apps.insight.cluster import jobs_running_or_in_line
from apps.jobs.models import Job

pytestmark = pytest.mark.django_db

TOPOLOGY = read_topology("BlockName=A Nodes=a[1-2]")


def job(state, submitted=1000, **fields):
    ran = (
        {}
        if state == "PENDING"
        else {"nodes": "a1", "start_time": submitted + 10, "end_time": submitted + 70}
    )
    asks = {"job_id": 7, "user_name": "ada", "tres_per_node": "gres/gpu:4"}
    return asks | {"job_state": [state], "submit_time": submitted} | ran | fields


def survey(*jobs):
    observed_jobs.record(view_of(TOPOLOGY, None, {"jobs": list(jobs)}))
    return list(Job.objects.order_by("id").values_list("state", "attempt"))


def test_a_requeued_job_keeps_its_row_and_its_first_submit_time():
    survey(job("RUNNING"))
    assert survey(job("PENDING", restart_cnt=1, nodes="a1", job_state=["PENDING", "COMPLETING"])) == [
        ("queued", 1)
    ]
    assert survey(job("PENDING", 2000, restart_cnt=1)) == [("queued", 1)]
    assert survey(job("FAILED", 2000, restart_cnt=1)) == [("failed", 2)]
    assert survey(job("RUNNING", 3000, restart_cnt=2)) == [("running", 3)]
    assert Job.objects.get().submitted_at.timestamp() == 1000


@pytest.mark.parametrize(
    ("first", "second", "rows"),
    [
        (job("COMPLETED"), "RUNNING", [("succeeded", 1), ("running", 1)]),
        (job("RUNNING"), "PENDING", [("ended", 1), ("queued", 0)]),
        (job("RUNNING", restart_cnt=2), "FAILED", [("ended", 1), ("failed", 1)]),
    ],
)
def test_a_later_job_with_the_same_id_gets_a_row_of_its_own(first, second, rows):
    survey(first)
    assert survey(job(second, 9000)) == survey(job(second, 9000)) == rows


def test_a_job_that_came_and_went_between_surveys_is_written_once():
    assert survey(job("COMPLETED")) == [("succeeded", 1)]
    assert (Job.objects.get().ran_s, Job.objects.get().team.name) == (60, "ada")
    with CaptureQueriesContext(connection) as queries:
        survey(job("COMPLETED"))
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_an_ending_keeps_the_gpus_that_the_job_was_seen_to_have():
    survey(job("RUNNING", tres_per_node="gres/gpu:1", gres_detail=["gpu:4"]))
    assert survey(job("COMPLETED", tres_per_node="gres/gpu:1")) == [("succeeded", 1)]
    assert Job.objects.get().gpus == 4


def test_a_held_job_has_a_row_but_is_not_in_line(settings):
    settings.BACKEND = "slurm"
    held, limited = (
        job("PENDING", state_reason="JobHeldUser"),
        job("PENDING", job_id=8, state_reason="QOSGrpGRES"),
    )
    assert survey(held, limited) == [("queued", 0)] * 2
    assert [(it.name, it.is_blocked_by_racks) for it in jobs_running_or_in_line()] == [("8", False)]
