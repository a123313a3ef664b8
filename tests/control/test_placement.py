from apps.control.services.importing import import_fleet
from tests.cluster import ACTOR, names


def test_a_slice_skips_a_rack_that_is_too_full(cluster):
    cluster.racks(18, 18)
    cluster.submit(17, on="A")
    assert cluster.submit(2).racks == "BB"


def test_nothing_is_bound_when_only_a_split_would_fit(cluster):
    cluster.racks(18, 18)
    cluster.submit(17, on="A")
    cluster.submit(17, on="B")
    job = cluster.submit(2)
    assert (job.state, job.on, job.launches.count()) == ("queued", [], 0)
    assert job.waiting.reason.startswith("2 nodes are idle, but no rack has more than 1")


def test_slices_are_whole_even_where_the_total_would_fit_otherwise(cluster):
    cluster.racks(18, 18, 18)
    cluster.submit(4, on="B")
    cluster.submit(2, on="C")
    assert cluster.submit(32, slice_nodes=16).racks in ("A" * 16 + "C" * 16, "C" * 16 + "A" * 16)


def test_consecutive_ranks_share_a_rack_when_host_names_interleave(cluster):
    topology = b"""
        BlockName=A Nodes=h1,h4,h7,h10,h12
        BlockName=B Nodes=h2,h5,h8
        BlockName=C Nodes=h3,h6,h9,h11
    """
    import_fleet(topology, ACTOR)
    assert cluster.submit(8, slice_nodes=4).racks in ("AAAACCCC", "CCCCAAAA")


def test_jobs_of_a_few_gpus_share_nodes(cluster):
    cluster.racks(2)
    jobs = [cluster.submit(gpus=gpus) for gpus in (1, 2, 3, 1, 1, 1)]
    assert [job.on for job in jobs] == [["a1"], ["a1"], ["a2"], ["a1"], ["a2"], []]
    assert [attempt.ranks[0].gpus for attempt in cluster.backend.attempts] == [
        (0,),
        (1, 2),
        (0, 1, 2),
        (3,),
        (3,),
    ]


def test_a_held_node_takes_no_new_work_but_keeps_its_job(cluster):
    cluster.racks(18)
    running = cluster.submit(2)
    cluster.hold("a1")
    cluster.hold("a3")
    assert cluster.submit(2).on == names("a", 4, 5)
    assert (running.on, running.attempt) == (["a1", "a2"], 1)


def test_a_job_submitted_before_any_import_starts_after_it(cluster):
    job = cluster.submit(16)
    assert job.waiting.reason == "there are no racks yet"
    cluster.racks(18)
    cluster.settle()
    assert job.state == "running"
