from tests.console.conftest import Visitor, words


def test_failing_a_node_first_shows_whom_it_stops(admin, cluster, eights):
    node = cluster.equipment("a1")
    path = f"/nodes/{node.id}/fail/"
    question = admin.read(path)
    assert "This stops 1 job. 1 job will be moved eight-A" in question
    assert cluster.equipment("a1").health == "healthy"

    page = words(admin.send(path, reason="Xid 79", shown=eights[0].id))
    cluster.settle()
    assert "a1 failed Xid 79" in page
    assert eights[0].attempt == 2

    admin.send(f"/nodes/{node.id}/repair/")
    assert cluster.equipment("a1").health == "healthy"


def test_a_job_that_started_since_the_question_is_asked_about_too(admin, cluster, eights):
    cluster.submit(2, on="A", name="newcomer")
    page = words(admin.send(f"/racks/{cluster.equipment('A').id}/fail/", shown=eights[0].id))
    assert "Other jobs have started here" in page
    assert "newcomer" in page
    assert cluster.equipment("A").health == "healthy"


def test_a_hold_shows_on_the_rack_until_it_is_released(admin, cluster, eights):
    rack = cluster.equipment("A")
    assert "The whole rack firmware" in words(admin.send(f"/racks/{rack.id}/hold/", reason="firmware"))
    release = f"/holds/{rack.holds.last().id}/release/"
    assert "Nobody is keeping work off" in words(Visitor("operator").send(release))
    assert "Nothing was changed" in words(admin.send(release))


def test_a_shared_node_lists_all_its_jobs(admin, cluster):
    cluster.racks(1)
    for name in "left", "right":
        cluster.submit(gpus=1, name=name)
    assert "a1 Working left right" in admin.read(f"/racks/{cluster.equipment('A').id}/")


def test_a_rack_names_its_spares_and_who_has_borrowed_them(admin, cluster):
    cluster.racks(18)
    path = f"/racks/{cluster.equipment('A').id}/"
    assert "None is kept" in admin.read(path)
    cluster.submit(16)
    cluster.submit(1, preemptible=True, name="sweep")
    assert "Spares 2 wanted a18 idle a17 lent To sweep, and back within 30 s" in admin.read(path)
    cluster.fail("a18")
    assert "1 missing" in admin.read(path)


def test_a_node_shows_each_gpu_and_what_ran_there(admin, cluster):
    cluster.racks(1)
    cluster.submit(gpus=1, name="over", run="false").exit(3)
    cluster.submit(gpus=2, name="pair")
    page = admin.read(f"/nodes/{cluster.equipment('a1').id}/")
    assert "GPU 1 Working" in page
    assert "GPU 2 Stranded" in page
    assert page.index("pair") < page.index("over 0 1") < page.index("Exit code 3")
