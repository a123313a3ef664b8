"""What is read from the jobs in a Slurm intake. tests/clusters has real Slurm."""

import pytest

from apps.clusters.slurm.marks import Mark, mark_of
from apps.clusters.slurm.steered import Intake, read_steered
from apps.engine.sizing import Hardware
from apps.formats.hostlist import expand, fold

NODES = [
    {"name": f"n{at}", "features": list(has), "gres": "gpu:4"}
    for at, has in enumerate(["a", "ab", "bc", "c"])
]
WAITING = {
    "job_id": 1,
    "job_state": ["PENDING"],
    "partition": "intake",
    "priority": 1,
    "tres_per_node": "gres/gpu:4",
}


def read(*jobs):
    records = [WAITING | {"job_id": number} | job for number, job in enumerate(jobs, start=1)]
    return read_steered(records, NODES, Hardware(), Intake("intake", "pool", 30, now_s=1000))


def terms(**job):
    (steering,) = read(job).steering.values()
    return steering


@pytest.mark.parametrize(
    ("job", "slice_nodes"),
    [
        ({"node_count": 18}, 18),
        ({"node_count": 32}, 16),
        ({"node_count": 36}, 18),
        ({"node_count": 32, "comment": "run 7,rackconsole:slice=8"}, 8),
        ({"node_count": 32, "comment": "rackconsole:slice=8", "segment_size": 4}, 4),
        (
            {
                "node_count": 8,
                "comment": "rackconsole:slice=4",
                "admin_comment": str(Mark(refused="Resources")),
            },
            8,
        ),
    ],
)
def test_slices(job, slice_nodes):
    assert (terms(**job).slice_nodes, terms(**job).waits_on) == (slice_nodes, "")


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ({"comment": "rackconsole:moveable"}, "bad option rackconsole:moveable"),
        ({"comment": "rackconsole:slice=5", "node_count": 32}, "bad option rackconsole:slice=5"),
        ({"comment": "rackconsole:slice=32", "node_count": 32}, "the largest rack has 18"),
        ({"priority": 0}, "it is held"),
        ({"eligible_time": 1001}, "BeginTime"),
    ],
)
def test_waits(job, words):
    assert words in terms(**job).waits_on


@pytest.mark.parametrize(
    ("job", "allowed"),
    [
        ({"features": "a&b"}, {"n1"}),
        ({"features": "(a&b)|c", "excluded_nodes": "n3"}, {"n1", "n2"}),
        ({"required_nodes": "n[2-3]"}, {"n2", "n3"}),
        ({"excluded_nodes": "n[1-3]", "admin_comment": str(Mark(exclude=""))}, None),
    ],
)
def test_nodes(job, allowed):
    assert terms(**job).only_nodes == allowed


@pytest.mark.parametrize(
    "job",
    [
        {"features": "[a*1&b*1]"},
        {"node_count": 19},
        {"node_count": 2, "required_nodes": "n1"},
        {"tres_per_node": ""},
    ],
)
def test_what_cannot_be_steered(job):
    assert (len(read(job).steering), len(read(job).unsteerable)) == (0, 1)


def test_a_limit_keeps_back_like_jobs_until_one_under_it_ends():
    refused = {"admin_comment": str(Mark(refused="QOSMaxJobsPerUserLimit", at_s=990))}
    jobs = (refused, {}, {"user_id": 7})
    assert [bool(it.waits_on) for it in read(*jobs).steering.values()] == [True, True, False]
    ended = {"job_state": ["COMPLETED"], "end_time": 995}
    assert not any(it.waits_on for it in read(*jobs, ended).steering.values())


def test_a_users_words_cannot_forge_a_mark_and_the_sites_are_kept():
    mark = Mark(words="{rackconsole stopping=1}", exclude="n[1-2]", sites_text='{"cost": 3}')
    found = mark_of({"admin_comment": str(mark)})
    assert (found.stopping, found.exclude, found.sites_text) == (0, "n[1-2]", '{"cost": 3}')


def test_a_folded_host_list_names_the_same_nodes():
    names = ["login", "a8", "a9", "a10", "a08", "a09", "a010", "r1n1", "r1n2", "r2n2"]
    assert sorted(expand(fold(names), 99)) == sorted(names)
    assert fold(f"n{number:04}" for number in range(5004)) == "n[0000-5003]"
