import pytest
from django.urls import reverse

from apps.accounts.models import Team, User
from apps.control.models import Plan, Policy
from apps.control.services import plans, policy
from apps.control.services.importing import import_fleet
from apps.fleet.aliases import set_alias
from apps.fleet.models import Rack
from apps.jobs.models import Job, Profile
from apps.webhooks.models import Webhook
from tests.cluster import ACTOR
from tests.console.conftest import Visitor, words
from tests.console.html_forms import form_at, forms_in


def admin_form(visitor, row):
    meta = row._meta
    return form_at(visitor, reverse(f"admin:{meta.app_label}_{meta.model_name}_change", args=[row.pk]))


def test_saving_an_email_undoes_nothing_that_was_done_meanwhile_even_after_an_error(admin):
    ada = Visitor("operator", team="vision").user
    form = admin_form(admin, ada)
    User.objects.filter(id=ada.id).update(role="viewer", is_active=False)
    ada.teams.clear()
    [form] = forms_in(form.send(admin, email="no address"))
    assert form.send(admin, email="ada@example.com").status_code == 302
    ada.refresh_from_db()
    assert (ada.email, ada.role, ada.is_active, ada.teams.count()) == ("ada@example.com", "viewer", False, 0)


def test_clearing_a_checkbox_or_a_list_is_an_edit(admin):
    ada = Visitor("operator", team="vision").user
    admin_form(admin, ada).send(admin, is_active=[], teams=[])
    ada.refresh_from_db()
    assert (ada.is_active, ada.teams.count()) == (False, 0)


@pytest.mark.parametrize(
    ("model", "stored", "meanwhile"),
    [
        (Team, {}, {"quota_gpus": 8}),
        (Profile, {"secrets": ["a"]}, {"secrets": ["b"]}),
        (Webhook, {"url": "https://hooks.example/in"}, {"is_active": False, "events": ["job.failed"]}),
    ],
)
def test_renaming_keeps_what_others_changed(admin, model, stored, meanwhile):
    form = admin_form(admin, model.objects.create(name="old", **stored))
    model.objects.update(**meanwhile)
    form.send(admin, name="new")
    assert model.objects.values("name", *meanwhile).get() == {"name": "new"} | meanwhile


@pytest.mark.parametrize("path", ["/manage/policy/", "/admin/control/policy/1/change/"])
def test_saving_the_policy_keeps_a_pause_and_others_settings(admin, path):
    policy.change(ACTOR, spare_nodes=1)
    form = form_at(admin, path)
    policy.change(ACTOR, paused=True, spare_nodes=3)
    form.send(admin, moves_at_once=7)
    assert Policy.objects.values_list("paused", "spare_nodes", "moves_at_once").get() == (True, 3, 7)


def test_an_alias_that_was_not_edited_stays_as_it_is_now(admin, cluster):
    cluster.racks(18)
    form = form_at(admin, f"/racks/{Rack.objects.get().id}/alias/")
    set_alias(Rack.objects.get(), ACTOR, "Hall 1")
    form.send(admin)
    assert Rack.objects.get().alias == "Hall 1"


def test_an_import_whose_changes_are_no_longer_those_shown_is_previewed_again(admin):
    one_rack = "BlockName=r01 Nodes=a[1-18]\n"
    [preview] = forms_in(admin.send("/import/", text=one_rack))
    import_fleet(b"BlockName=r07 Nodes=g[1-18]", ACTOR)
    refused = preview.send(admin)
    assert "The fleet has changed since your preview" in words(refused)
    assert "Racks removed: 1 r07" in words(refused)
    assert Rack.objects.get().name == "r07"
    forms_in(refused)[0].send(admin)
    assert Rack.objects.get().name == "r01"


def test_discard_leaves_a_plan_that_was_applied_meanwhile(admin, eights):
    plan = plans.propose(ACTOR)
    form = form_at(admin, f"/plans/{plan.id}/")
    plans.apply(plan, ACTOR)
    assert "is already running" in words(form.send(admin, form.button("Discard"), follow=True))
    assert Plan.objects.values_list("state", "abort_requested").get() == ("running", False)


def test_a_stale_plan_offers_a_new_preview_in_place_of_apply(admin, eights):
    path = f"/plans/{plans.propose(ACTOR).id}/"
    assert [it["id"] for it in form_at(admin, path).buttons if it.get("class") == "primary"] == ["apply"]
    for job in eights:
        job.cancel()
    assert [it["id"] for it in form_at(admin, path).buttons if it.get("class") == "primary"] == ["again"]
    assert "out of date, and cannot be applied: job" in admin.read(path)


def test_the_last_move_of_an_aborted_plan_is_followed_until_it_lands(admin, cluster, eights):
    for job in eights:
        job.linger()
    plan = plans.propose(ACTOR)
    plans.apply(plan, ACTOR)
    plans.abort(plan, ACTOR)
    cluster.settle()
    page = admin.get(f"/plans/{plan.id}/")
    assert page.context["plan"].state == "aborted"
    assert "under way" in words(page)
    assert "every 3s" in page.text

    cluster.wait(3600)
    page = admin.get(f"/plans/{plan.id}/")
    assert 'is-done">done' in page.text
    assert "every 3s" not in page.text
    assert admin.get(f"/api/v1/defrag-plans/{plan.id}/").json()["moves"][0]["step"] == "done"


def resubmitted(visitor, job, **edits):
    form = form_at(visitor, f"/jobs/{job.id}/resubmit/")
    typed = {name: edit(form.values[name]) for name, edit in edits.items()}
    assert form.send(visitor, form.button("Submit the job"), **typed).status_code == 302
    return Job.objects.latest("id")


def test_editing_one_variable_leaves_the_others_as_they_were(admin, cluster):
    others = {"KEY": "two\nB=lines\r\n", "QUOTED": '"a\\nb"', "SPACED": " é "}
    job = cluster.submit(1, env={"RATE": "1"} | others)
    copy = resubmitted(admin, job, env=lambda text: text.replace("RATE=1", "RATE=2"))
    assert copy.env == {"RATE": "2"} | others
    assert "Line 1 needs a JSON string" in words(admin.send("/jobs/new/", nodes=1, env='KEY:="open'))


@pytest.mark.parametrize(("asked", "expected"), [({"nodes": 2}, 16), ({"nodes": 4, "slice_nodes": 2}, 2)])
def test_a_default_slice_follows_a_new_size_and_a_chosen_one_stays(admin, cluster, asked, expected):
    cluster.racks(18)
    assert resubmitted(admin, cluster.submit(**asked), nodes=lambda _: 16).slice_nodes == expected


def test_enter_previews_a_job_and_starts_a_drain(admin, cluster):
    cluster.racks(18)
    assert "Would start now" in words(form_at(admin, "/jobs/new/").send(admin, nodes=1))
    drain = form_at(admin, f"/nodes/{cluster.equipment('a1').id}/drain/")
    assert "is draining" in words(drain.send(admin, follow=True))
    assert not Job.objects.exists()
