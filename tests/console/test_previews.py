from apps.accounts.models import Team
from apps.fleet.models import Hold
from tests.console.conftest import words


def test_a_drain_with_no_room_says_who_queues_and_who_would_fail(admin, cluster):
    cluster.racks(18)
    nimble, frail = (
        cluster.submit(2, movable=True, name="nimble"),
        cluster.submit(2, recovery="none", name="frail"),
    )
    path = f"/racks/{cluster.equipment('A').id}/drain/"
    page = admin.read(path)
    assert "1 job will stop and wait in the queue nimble" in page
    assert "If you stop the 1 unmovable job too 1 job will fail for good frail" in page
    assert "will be moved" not in page
    admin.send(path, evict="on", shown=frail.id)
    cluster.settle()
    assert (nimble.state, frail.state) == ("queued", "failed")


def test_a_reservation_is_previewed_and_no_window_starts_in_the_past(admin, cluster, eights):
    Team.objects.create(name="vision")
    rack = f"/racks/{cluster.equipment('A').id}"
    page = words(admin.send(f"{rack}/reserve/", team="vision", preview=""))
    assert "1 job will be moved eight-A" in page
    assert "Goes on in rack B" in page
    for verb in "reserve", "drain":
        assert "has passed" in words(
            admin.send(f"{rack}/{verb}/", team="vision", starts_at="2029-12-31T09:00")
        )
    assert not Hold.objects.standing().exists()


def test_a_job_larger_than_its_whole_quota_is_not_shown_as_next_in_line(admin, cluster):
    cluster.racks(4)
    Team.objects.create(name="vision", quota_gpus=8)
    page = words(admin.send("/jobs/new/", team="vision", nodes=3, preview="1"))
    assert "Larger than its team's quota" in page
    assert "in the queue" not in page
    assert "Would start now" in words(admin.send("/jobs/new/", team="vision", nodes=2, preview="1"))


def test_only_what_has_a_fault_is_repaired_and_a_failed_racks_nodes_offer_no_fail(admin, cluster):
    cluster.racks(4)
    node, rack = (f"/{it.kind}s/{it.id}/" for it in map(cluster.equipment, ["a1", "A"]))
    assert "has no fault of its own to repair" in words(admin.send(f"{node}repair/"))
    assert all(f"{node}fail/" in admin.get(page).text for page in (node, rack))
    cluster.fail("A")
    assert not any(f"{node}fail/" in admin.get(page).text for page in (node, rack))
    assert f"{rack}repair/" in admin.get(node).text
    assert "Its rack is down already" in admin.read(f"{node}fail/")


def test_the_policy_page_keeps_a_warning_beside_a_doubtful_setting(admin, cluster):
    cluster.racks(18)
    cluster.policy(brake_percent=500, spare_nodes=50)
    page = admin.read("/manage/policy/")
    assert "At 500% of the fleet the health brake can never engage" in page
    assert "No rack can keep 50 spares beside a slice of 8" in page
