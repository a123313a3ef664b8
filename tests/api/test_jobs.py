import pytest

from apps.jobs.models import Job


def test_a_job_is_placed_by_slice_and_its_logs_are_read_by_rank(api, cluster):
    cluster.submit(4, on="B")
    cluster.submit(2, on="C")
    created = api.post("jobs/", {"nodes": 32, "slice_nodes": 16, "run": "train"})
    assert (created.status_code, created.data["state"]) == (201, "queued")
    cluster.settle()
    job = api.get(f"jobs/{created.data['id']}/").data
    assert (job["state"], job["attempt"]) == ("running", 1)
    assert [place["rank"] for place in job["placement"]] == list(range(32))
    assert "".join(place["rack"] for place in job["placement"]) == "A" * 16 + "C" * 16
    assert api.get(f"jobs/{job['id']}/logs/?rank=16").data["text"] == "attempt 1 rank 16 on c3\n"
    assert api.get(f"jobs/{job['id']}/logs/?rank=32").status_code == 400


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        ({"nodes": 18}, (18, 18, 72)),
        ({"nodes": 48}, (48, 16, 192)),
        ({"gpus": 64}, (16, 16, 64)),
        ({"gpus": 3, "slice_nodes": None}, (1, 1, 3)),
    ],
)
def test_only_a_size_is_required(api, body, shape):
    job = api.post("jobs/", body).data
    assert (job["nodes"], job["slice_nodes"], job["gpus"]) == shape


@pytest.mark.parametrize(
    ("body", "field", "words"),
    [
        ({}, "nodes", "size"),
        ({"nodes": 0}, "nodes", "from 1"),
        ({"nodes": "many"}, "nodes", "integer"),
        ({"nodes": 10**30}, "nodes", "from 1"),
        ({"nodes": 20, "slice_nodes": 20}, "slice_nodes", "largest has 18"),
        ({"nodes": 20}, "slice_nodes", "1, 2, 4, 5, 10"),
        ({"gpus": 6}, "gpus", "multiple"),
        ({"gpus": 8, "nodes": 1}, "gpus", "one size"),
        ({"nodes": 1, "moveable": True}, "moveable", "did you mean movable?"),
        ({"nodes": 1, "env": {"A B": "1"}}, "env", "not a variable name"),
        ({"nodes": 1, "env": {"A": ["1"]}}, "env", "A: Not a valid string"),
        ({"nodes": 1, "run": "a\0b"}, "run", "NUL"),
        ({"nodes": 1, "recovery": "pray"}, "recovery", "restart, replace, none"),
        ({"nodes": 1, "team": "nobody"}, "team", "no team"),
    ],
)
def test_a_bad_job_is_refused_by_field_and_leaves_nothing(api, body, field, words):
    response = api.post("jobs/", body)
    assert response.status_code == 400
    assert words in response.data["errors"][field][0]
    assert not Job.objects.exists()


@pytest.mark.parametrize(
    "body", ["{", "[1]", "null", "[" * 100_000, '{"nodes": 1, "\\ud800": 1}'], ids=range(5)
)
def test_a_body_that_is_no_job_gets_400(api, body):
    response = api.post("jobs/", body, content_type="application/json")
    assert (response.status_code, set(response.json())) == (400, {"detail", "errors"})


def test_commands_are_refused_where_they_are_switched_off(api, settings):
    settings.LOCAL_COMMANDS = False
    assert "loopback" in api.post("jobs/", {"nodes": 1, "run": "id"}).data["errors"]["run"][0]
    assert api.post("jobs/", {"nodes": 1}).status_code == 201


def test_a_waiting_job_says_why(api, cluster):
    cluster.submit(48)
    job = api.get(f"jobs/{cluster.submit(4).id}/").data
    assert job["reason"].startswith("6 nodes are idle, but no rack has more than 2")
    assert job["queue_position"] == 1


def test_lists_page_newest_first(api):
    ids = [api.post("jobs/", {"nodes": 1}).data["id"] for _ in range(3)]
    first = api.get("jobs/?limit=2&state=queued").data
    second = api.get(first["next"].removeprefix("http://testserver")).data
    assert [job["id"] for job in first["results"] + second["results"]] == ids[::-1]
    assert second["next"] is None
    assert api.get("jobs/?cursor=cD14").status_code == 404


@pytest.mark.parametrize(
    ("codes", "problem"), [([0], "from 1 to 255"), ([256], "from 1 to 255"), ([3, 3], "twice")]
)
def test_exit_codes_to_recover_on_are_checked(api, cluster, codes, problem):
    cluster.racks(18)
    refusal = api.post("jobs/", {"nodes": 1, "recover_on_exit_codes": codes})

    assert refusal.status_code == 400
    assert problem in str(refusal.data)
