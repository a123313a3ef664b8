import pytest

from apps.clusters.view import ClusterView, NodeView
from apps.control.models import Survey
from apps.control.reconciler.observing import record_view
from apps.engine.others import OtherJob
from apps.jobs.models import Job, Profile
from tests.cluster import names
from tests.console.conftest import Visitor, words


def running(name, *nodes):
    return OtherJob(name, "ml", len(nodes), 4 * len(nodes), seats=tuple((node, 4) for node in nodes))


@pytest.fixture
def observing(cluster, settings):
    settings.BACKEND, settings.MANAGES = "kubernetes", False


@pytest.fixture
def seen(observing):
    """Each rack has a 4 and half of a split job. One node is cordoned, and one has no rack."""
    nodes = [
        NodeView(name, rack, 4, blocked_by="cordoned by someone else" if name == "b18" else "")
        for rack in "AB"
        for name in names(rack.lower(), 1, 18)
    ]
    jobs = (
        running("ml/left", *names("a", 1, 4)),
        running("ml/<b>right", *names("b", 1, 4)),
        running("ml/wide", "a5", "b5"),
        OtherJob("ml/big", "ml", 16, 64),
        OtherJob("ml/huge", "ml", 64, 256),
    )
    record_view(ClusterView((*nodes, NodeView("stray", None, 4)), jobs, ("Spares are unprotected.",)))


def test_the_fleet_page_shows_other_peoples_work_and_what_is_wrong(admin, seen):
    page = admin.read("/")
    for part in (
        "Observing Kubernetes",
        "of 37 in 2 racks",
        "Jobs running 3 2 waiting",
        "<b>right",
        "ml/wide is split",
        "ml/big is blocked by racks It needs 16 nodes; 25 nodes are idle, but no rack has more than 13.",
        "Node b18 takes no new work Cordoned by someone else.",
        "In no rack: 1 node of unknown NVLink domain",
        "Spares are unprotected.",
    ):
        assert part in page


def test_rack_pages_name_jobs_cordons_and_the_nodes_in_no_rack(admin, cluster, seen):
    page = admin.read(f"/racks/{cluster.equipment('B').id}/")
    assert "b5 Split ml/wide" in page
    assert "b18 Held cordoned by someone else" in page
    assert "Drain" not in page
    page = admin.read(f"/racks/{cluster.equipment('stray').rack_id}/")
    assert "In no rack" in page
    assert "Fail rack" not in page


def test_a_cluster_with_no_rack_labels_still_has_its_pages(admin, observing):
    record_view(ClusterView((NodeView("stray", None, 4),)))
    assert "of 1 in 0 racks" in admin.read("/")
    assert "Defragment" in admin.read("/plans/")


def test_the_jobs_page_lists_them_and_picks_out_the_split_and_blocked(admin, seen):
    page = admin.read("/jobs/")
    for part in (
        "ml/wide running split 2 nodes It is split across racks A and B.",
        "ml/big queued 16 nodes It is blocked by rack boundaries: "
        "25 nodes are idle, but no rack has more than 13.",
        "is not blocked by rack boundaries",
        "ml/left running 4 nodes A",
    ):
        assert part in page

    def listed(query):
        return [job.name for job in admin.get(f"/jobs/?{query}").context["page"].jobs]

    assert listed("find=LEFT") == ["ml/left"]
    assert listed("rack=A") == ["ml/wide", "ml/left"]
    assert listed("troubled=1") == ["ml/big", "ml/wide"]
    assert listed("mine=1") == listed("origin=console") == []


def test_the_map_leads_to_a_page_that_claims_only_what_was_seen(admin, seen):
    url = f"/jobs/{Job.objects.get(name='ml/wide').id}/"
    assert f'href="{url}"' in admin.get("/").text
    page = admin.read(url)
    assert "It is split across racks A and B." in page
    assert "Seen on a5 and b5." in page
    assert not [word for word in ("guess", "Priority", "Time limit", "Retries") if word in page]


def test_a_plan_is_advice_with_nothing_to_apply(admin, seen):
    response = admin.send("/plans/", slice_nodes=16)
    assert "ml/left – – 4 nodes A B" in words(response)
    assert "Apply" not in words(response)
    assert "only observes" in words(admin.send(f"/plans/{response.context['plan'].id}/apply/"))


def test_what_cannot_work_is_not_offered_and_says_why_if_asked_for(admin, cluster, seen):
    assert not {"Submit", "Import"} & set(admin.read("/jobs/").split())
    for path in "/jobs/new/", "/import/", f"/racks/{cluster.equipment('A').id}/drain/":
        response = admin.get(path)
        assert response.status_code == 409
        assert "This console" in words(response)


def test_stale_data_says_since_when_and_why(admin, cluster, seen):
    assert "No news" not in admin.read("/")
    cluster.clock.shift(120)
    Survey.objects.update(problem="the API server timed out")
    for path in "/", "/jobs/":
        page = admin.read(path)
        assert "No news from Kubernetes since 2030-01-01 00:00:00 UTC" in page
        assert "The API server timed out." in page
    assert "No node is known to be in service." in admin.read("/")


def test_a_cluster_not_yet_heard_from_has_its_own_words(admin, observing):
    Survey.objects.create(problem="connection refused")
    page = admin.read("/")
    assert "Waiting to hear from Kubernetes" in page
    assert "Connection refused." in page
    record_view(ClusterView(()))
    assert "Kubernetes has no nodes with GPUs" in admin.read("/")


def test_the_submit_form_offers_the_profiles_that_are_open_to_the_user(cluster):
    visitor, outsider = Visitor("submitter", team="ml"), Visitor("submitter")
    Profile.objects.create(name="fast").teams.set(visitor.user.teams.all())
    assert "Profile" not in outsider.read("/jobs/new/")

    refused = visitor.send("/jobs/new/", nodes=1, profile="fast", secrets="hub, wandb")
    assert "does not allow 'hub'" in words(refused)
    assert "Profile fast" in words(visitor.send("/jobs/new/", nodes=1, profile="fast"))
    assert Job.objects.get().profile.name == "fast"
