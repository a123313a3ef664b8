from datetime import UTC, datetime

from apps.jobs.models import Job


def hour(number, minute=0):
    return datetime(2030, 1, 1, number, minute, tzinfo=UTC)


def test_waiting_jobs_have_a_place_and_an_estimated_start(api, cluster):
    for hours in (1, 5, 9):
        cluster.submit(18, time_limit_s=hours * 3600)
    waiting = [cluster.submit(18, time_limit_s=7200), cluster.submit(32), cluster.submit(48)]
    shown = [api.get(f"jobs/{job.id}/").data for job in waiting]
    assert [(job["queue_position"], job["estimated_start"]) for job in shown] == [
        (1, hour(1, 2)),
        (2, hour(5, 2)),
        (3, None),  # It waits for the 32, which has no time limit.
    ]


def test_a_dry_run_says_where_the_job_would_land_and_submits_nothing(api, cluster):
    outlook = api.post("jobs/?dry_run=1", {"nodes": 4}).data
    assert not Job.objects.exists()
    assert (outlook["starts_now"], outlook["estimated_start"]) == (True, hour(0))
    assert outlook["largest_job_now"]["nodes"] == 48
    assert [place["node"] for place in outlook["placement"]] == cluster.submit(4).on


def test_a_dry_run_says_why_it_would_wait_and_what_would_start_now(api, cluster):
    cluster.policy(defrag_mode="suggest")
    for rack, nodes in zip("ABC", (9, 10, 12), strict=True):
        cluster.submit(nodes // 2, on=rack, movable=True, time_limit_s=7200)
        cluster.submit(nodes - nodes // 2, on=rack, movable=True, time_limit_s=7200)
    outlook = api.post("jobs/?dry_run=1", {"nodes": 16}).data
    assert outlook["reason"] == (
        "23 nodes are idle, but no rack has more than 9; moving 2 jobs would open rack A, "
        "but automatic defragmentation is off"
    )
    assert (outlook["starts_now"], outlook["queue_position"], outlook["estimated_start"]) == (
        False,
        1,
        hour(2, 2),
    )
    assert outlook["largest_job_now"] == {"nodes": 9, "slice_nodes": 9, "gpus": 36, "shares_node": False}


def test_a_dry_run_that_would_preempt_stops_nobody(api, cluster):
    borrower = cluster.submit(48, preemptible=True)
    outlook = api.post("jobs/?dry_run=1", {"nodes": 16}).data
    cluster.settle()
    assert (outlook["reason"], len(outlook["placement"])) == (f"it waits for job {borrower.id} to leave", 16)
    assert borrower.state == "running"
