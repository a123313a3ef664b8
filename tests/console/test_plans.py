import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from apps.accounts.models import Team
from apps.control.models import Plan
from apps.control.services import plans
from apps.jobs.models import Job
from tests.cluster import ACTOR
from tests.console.conftest import serious_findings, words


def preview(visitor):
    return f"/plans/{visitor.send('/plans/', slice_nodes=16).context['plan'].id}/"


def test_a_preview_shows_gain_and_cost_and_moves_nothing(admin, cluster, eights):
    page = admin.read(preview(admin))
    cluster.settle()
    assert "Move 1 job to open 1 slice of 16" in page
    assert "Usable GPUs 44.4% → 88.9%" in page
    assert "Cost 2.7 GPU-hours" in page
    assert [job.attempt for job in eights] == [1, 1]
    assert "proposed 1 slice of 16" in admin.read("/plans/")


def test_a_stale_plan_is_refused_in_words(admin, cluster, eights):
    plan = preview(admin)
    for job in eights:
        job.cancel()
    page = words(admin.send(f"{plan}apply/"))
    assert "no longer holds: job" in page
    assert "Preview again" in page


def test_a_running_plan_shows_its_progress_and_can_be_aborted(admin, cluster, eights):
    for job in eights:
        job.linger()
    plan = preview(admin)
    assert "0 of 1 done" in words(admin.send(f"{plan}apply/"))
    admin.send(f"{plan}abort/")
    cluster.settle()
    assert Plan.objects.get().state == "aborted"


def test_a_plan_with_no_moves_says_why_and_cannot_be_applied(admin, cluster):
    cluster.racks(18)
    page = admin.read(preview(admin))
    assert "18 nodes are idle and already hold 1 slice of 16; one more would take 32" in page
    assert "Apply" not in page


def test_a_slice_larger_than_any_rack_is_refused_beside_its_field(admin, eights):
    errors = admin.send("/plans/", slice_nodes=19).context["form"].errors
    assert "from 1 to 18" in errors["slice_nodes"][0]


def test_a_plan_can_aim_at_so_many_more_slices(admin, cluster):
    cluster.racks(18, 18, 18)
    for rack in "ABC":
        cluster.submit(4, on=rack, movable=True)
    assert "to open 2 slices of 16" in words(admin.send("/plans/", slice_nodes=16))
    assert "to open 1 slice of 16" in words(admin.send("/plans/", slice_nodes=16, slices=1))


def test_a_plan_can_aim_at_emptying_one_rack(admin, cluster, eights):
    page = words(admin.send("/plans/", slice_nodes=16, rack=cluster.equipment("B").id))
    assert "Move 1 job to empty rack B" in page
    assert "Rack B emptied" in admin.read("/plans/")


def test_a_preview_says_whom_it_affects(admin, cluster, eights):
    Job.objects.update(owner=admin.user, team=Team.objects.create(name="vision"), grace_s=90, name="<b>x")
    page = admin.read(preview(admin))
    assert "Team vision 1 job · 32 GPUs · 2.7 GPU-hours" in page
    assert f"<b>x {admin.user} vision 1 min 30 s 8 nodes" in page


def test_an_old_plans_map_reads_as_it_did(admin, cluster, eights):
    def drawn():
        return admin.get(plan).context["map"].racks

    plan = preview(admin)
    admin.send(f"{plan}apply/")
    cluster.settle()
    racks = drawn()
    assert [[(view.name, view.free_nodes) for view in rack.views] for rack in racks] == [
        [("Before", 10), ("After", 18)],
        [("Before", 10), ("After", 2)],
    ]
    eights[0].cancel()
    cluster.fail("a1", "b1")
    assert drawn() == racks
    assert "It gained what it promised" in admin.read(plan)


def test_a_spoiled_room_is_shown_beside_the_promise(admin, cluster, eights):
    for job in eights:
        job.linger()
    plan = preview(admin)
    admin.send(f"{plan}apply/")
    move = Plan.objects.get().moves.get()
    cluster.fail(*(f"{move.from_racks[0].lower()}{number}" for number in (16, 17, 18)))
    next(job for job in eights if job.id == move.job_id).exit(0, attempt__number=1)
    page = admin.read(plan)
    assert "It gained less than it promised Slices of 16 gained 0 1 promised" in page
    assert "Promised 18 free" in page
    assert "Real 15 free" in page
    listed = admin.read("/plans/", show="ran")
    assert "Slices gained 0 of 1 promised" in listed
    assert "done 1 slice of 16 0 slices" in listed
    assert "No plan is waiting" in admin.read("/plans/", show="proposed")
    assert admin.get("/plans/?show=nonsense").status_code == 400


def test_a_large_plan_is_drawn_in_strips_with_no_more_queries(admin, cluster):
    def visit(**target):
        plan = plans.propose(ACTOR, 16, **target)
        with CaptureQueriesContext(connection) as queries:
            tier = admin.get(f"/plans/{plan.id}/").context["map"].tier
            admin.get("/plans/")
        return tier, len(queries)

    cluster.racks(*[18] * 8)
    for rack in "ABCDEFGH":
        cluster.submit(8, on=rack, movable=True)
    (small, few), (large, many) = visit(slices=1), visit()
    assert (small, large, many) == ("as-cabinets", "as-strips", few)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_an_operator_follows_a_plan_to_its_real_gain_and_asks_what_if(page, cluster, eights):
    page.goto("/plans/")
    page.get_by_role("button", name="Preview a plan").click()
    page.locator(".spans .use-mover").first.hover()
    expect(page.locator(".followed")).to_have_count(3)
    page.get_by_role("button", name="Apply and move 1 job").click()
    expect(page.get_by_text("0 of 1 done")).to_be_visible()
    cluster.settle()
    expect(page.get_by_text("It gained what it promised")).to_be_visible()
    assert serious_findings(page) == []

    page.goto("/planning/")
    page.get_by_label("Racks").fill("128")
    page.get_by_label("Nodes down, in %").fill("0.3")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("Whole racks give")
    expect(page.locator("#advisor .annotation")).to_have_text(["Break-even 0.65%", "What if 0.3%"])
    assert serious_findings(page) == []
