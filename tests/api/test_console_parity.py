"""What the pages show, the API gives."""

from apps.reports import sampling
from tests.api.conftest import Api


def test_a_resubmit_copies_the_job_with_changes_for_its_team_only(api, cluster):
    route = f"jobs/{cluster.submit(8, slice_nodes=4, run='train', priority=3).id}/resubmit/"
    fields = ("nodes", "slice_nodes", "run", "priority", "owner")
    same, changed = api.post(route).data, api.post(route, {"gpus": 8, "priority": None}).data
    assert [same[name] for name in fields] == [8, 4, "train", 3, "boss"]
    assert [changed[name] for name in fields] == [2, 2, "train", 0, "boss"]
    assert Api("stranger", "submitter").post(f"{route}?dry_run=1").status_code == 403


def test_a_job_tells_of_its_first_failure_lost_work_and_history(api, cluster):
    job = cluster.submit(2, run="train", retries=1)
    route = f"jobs/{job.id}"
    assert api.get(f"{route}/failure/").data == {"failure": None, "last_lines": None}
    cluster.wait(600)
    job.saved()
    cluster.wait(90)
    job.exit(3, rank=1)
    first = api.get(f"{route}/failure/").data
    assert [first["failure"]["launch"][name] for name in ("attempt", "rank", "exit_code")] == [1, 1, 3]
    assert first["last_lines"] == "attempt 1 rank 1 on a2"
    assert api.get(f"{route}/timeline/").data["totals_s"] == {"running": 600, "lost": 90}
    assert api.get(f"{route}/history/?ordering=id&limit=1").data["results"][0]["action"] == "submitted"
    assert api.get(f"{route}/logs/download/?attempt=1").getvalue() == b"attempt 1 rank 0 on a1\n"
    viewer = Api("viewer", "viewer")
    private = [f"{route}/failure/", f"{route}/logs/download/", "audit/", "loops/", "profiles/"]
    assert {viewer.get(each).status_code for each in private} == {403}


def test_what_needs_attention_is_listed_with_its_subject(api, cluster):
    cluster.fail("a1")
    job = cluster.submit(54, slice_nodes=18)
    *_, failed, waiting = api.get("fleet/attention/").data["results"]
    assert (failed["title"], failed["kind"], failed["subject"]) == ("Node a1 has failed", "node", "a1")
    assert (waiting["kind"], waiting["subject"]) == ("job", str(job.id))
    assert waiting["cause"].startswith("it needs 3 slices of 18 nodes")


def test_a_rack_names_its_spares_and_a_node_its_gpus_and_ranks(api, cluster):
    cluster.submit(16, on="A")
    borrower = cluster.submit(gpus=2, on="A", preemptible=True).id
    loan = {"node": "a17", "jobs": [borrower], "grace_s": 30}
    assert api.get("racks/A/spares/").data == {"wanted": 2, "idle": ["a18"], "lent": [loan], "missing": 0}
    assert [gpu["job"] for gpu in api.get("nodes/a17/gpus/").data["results"]] == [borrower] * 2 + [None] * 2
    assert [launch["job"] for launch in api.get("nodes/a17/launches/").data["results"]] == [borrower]


def test_holds_are_listed_and_released_by_id(api, cluster):
    hold = cluster.hold("a1").id
    cluster.hold("B")
    assert [it["node"] for it in api.get("holds/?rack=A").data["results"]] == ["a1"]
    assert api.post(f"holds/{hold}/release/", {"reason": "done"}).data["released_at"]
    assert [it["rack"] for it in api.get("holds/").data["results"]] == ["B"]
    assert [it["id"] for it in api.get("holds/?standing=false").data["results"]] == [hold]
    for place in "nodes/a1", "racks/A":
        assert [it["action"] for it in api.get(f"{place}/history/").data["results"]] == ["released", "held"]


def test_a_plan_shows_its_racks_and_wins_what_the_fleet_was_promised(api, cluster):
    for rack in "ABC":
        cluster.submit(4, on=rack, movable=True)
    assert api.get("fleet/potential/").data == {"slices": 2, "moves": 2}
    plan = f"defrag-plans/{api.post('defrag-plans/', {'slice_nodes': 16}).data['id']}"
    racks = api.get(f"{plan}/racks/").data["results"]
    assert sum(cell["use"] == "room" for rack in racks for cell in rack["after"]) == 32
    assert api.get(f"{plan}/affected/").data["results"][0]["gpus"] == 32
    assert api.get("defrag-plans/?ran=1").data["results"] == []
    api.post(f"{plan}/apply/")
    cluster.settle()
    assert api.get("defrag-plans/record/").data["real_slices"] == 2


def test_reports_come_as_json_and_csv(api, cluster):
    assert api.get("reports/").status_code == 409
    cluster.submit(15, on="A")
    for _ in range(2):
        sampling.sample()
        cluster.clock.shift(60)
    assert api.get("reports/?period=day").data["fleet"]["gpu_hours"]["working"] == 1
    assert api.get("reports/tables/racks/").text.splitlines()[1].startswith('"A",1.2,')
    assert api.get("reports/trend/?rack=A").data["results"][0]["usable_ratio"] == 0.8333
