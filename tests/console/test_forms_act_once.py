from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django.contrib import admin as django_admin
from django.db import connection, transaction
from django.test import Client, RequestFactory
from django.test.utils import CaptureQueriesContext
from django.urls import resolve, reverse
from playwright.sync_api import expect

from apps.accounts import tokens
from apps.accounts.models import FailedSignIn, Team, Token, User
from apps.accounts.throttling import Buckets
from apps.console import once
from apps.console.models import SentForm
from apps.control.models import Policy
from apps.control.services import plans
from apps.fleet.models import Hold
from apps.health.models import Brake, Incident, XidRule
from apps.jobs import services
from apps.jobs.models import Job, Profile
from apps.replays.services import replay_now
from apps.webhooks.models import Webhook
from tests.accounts.test_every_route import ROUTES
from tests.cluster import ACTOR
from tests.console.conftest import PASSWORD, Visitor, words
from tests.console.html_forms import form_at, forms_in

NEW_PASSWORD = "another long password"
TYPED = {
    **dict(name="new", username="new", nodes=1, team="vision", xid=998, action="take_out", alias="Hall 1"),
    **dict(text="BlockName=A Nodes=a[1-18]\nBlockName=B Nodes=b[1-18]", url="https://hooks.example/in"),
    **dict.fromkeys(["password1", "password2", "new_password1", "new_password2"], NEW_PASSWORD),
    **dict(old_password=PASSWORD),
}
"""What is typed in any empty field of this name. A new form may need more here before it can act."""
NEVER_OFFERED_HERE = {"console:logout", "console:resume", "console:break-node"}
"""Signing out ends the session. The others need a paused console, and the demo."""


@pytest.fixture
def paths(cluster, eights, admin, monkeypatch):
    """A page for each route of the console, and each page of Django's admin that may change something."""
    monkeypatch.setattr("rackconsole.limits.pages", Buckets(per_s=1, burst=10**6))
    Team.objects.create(name="vision")
    Profile.objects.create(name="training")
    webhook = Webhook.objects.create(name="chat", url=TYPED["url"])
    given_up = webhook.deliveries.create(
        event_id=1, body={"text": ""}, ended_at="2030-01-01T00:00Z", problem="404"
    )
    XidRule.objects.get_or_create(xid=79, defaults={"action": "take_out"})
    FailedSignIn.objects.create(username="guess", until="2031-01-01T00:00Z")
    Policy.objects.get_or_create(id=1)
    cluster.fail("b18")
    ids = {"job_id": eights[0].id, "hold_id": cluster.hold("a18").id, "plan_id": plans.propose(ACTOR).id}
    Brake.objects.update_or_create(id=1, defaults={"engaged_at": "2030-01-01T00:00Z"})
    ids |= {"rack_id": cluster.equipment("A").id, "node_id": cluster.equipment("a18").id}
    ids |= {"incident_id": Incident.objects.get().id, "token_id": tokens.issue(admin.user, ACTOR)[0].id}
    ids |= {"name": "chat", "delivery_id": given_up.id, "replay_id": replay_now(ACTOR).id}
    found = [
        route.template % (ids | {"target_id": ids[f"{kind}_id"], "verb": "hold", "table": "teams"})
        for route in ROUTES
        if route.name.startswith("console:") and route.name != "console:login"
        for kind in ["rack" if "rack" in route.name else "node"]
    ]
    request, other = RequestFactory().get("/"), Visitor("viewer").user
    request.user = admin.user
    for model, its_admin in django_admin.site._registry.items():
        route = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        row = other if model is User else model.objects.first()
        if row and its_admin.get_actions(request):
            found.append(reverse(f"{route}_changelist"))
        if its_admin.has_add_permission(request):
            found.append(reverse(f"{route}_add"))
        for verb in ("change", "delete"):
            if row and getattr(its_admin, f"has_{verb}_permission")(request, row):
                found.append(reverse(f"{route}_{verb}", args=[row.pk]))
    return [*found, reverse("admin:auth_user_password_change", args=[other.pk])]


def presses(form):
    """Yield each button that acts, with what to type first. In Django's lists, that is each action."""
    typed = {name: TYPED[name] for name, value in form.values.items() if name in TYPED and not value}
    if rows := form.choices.get("_selected_action"):
        for action in filter(None, form.choices["action"]):
            yield form.buttons[0], {"action": action, "_selected_action": rows[-1]}
        return
    for button in form.buttons:
        if button.get("name") not in ("preview", "_addanother", "_continue"):
            yield button, typed


def check_acts_once(visitor, form, button, typed):
    first = form.send(visitor, button, **typed)
    if not (led_to := first.get("Location") or first.get("Content-Location")):
        assert "errorlist" not in first.text, f"{form.action} needs more in TYPED: {words(first)}"
        for confirmation in forms_in(first):  # It was a preview, or asks whether one is sure.
            for press in presses(confirmation):
                check_acts_once(visitor, confirmation, *press)
        return
    with CaptureQueriesContext(connection) as queries:
        again = form.send(visitor, button, **typed)
    assert again.get("Location") == led_to, form.action
    others = [it["sql"] for it in queries if "console_sentform" not in it["sql"]]
    assert len(others) == 2, f"{form.action} did more than read its session and its user: {others}"


def test_every_form_acts_once_and_its_repeat_leads_to_the_same_page(admin, paths):
    only_take_posts, pressed, session = set(), set(), admin.cookies["sessionid"].value
    for path in paths:
        page = admin.get(path)
        if page.status_code == 405:
            only_take_posts.add(resolve(path).view_name)
        for form in forms_in(page) if page.status_code == 200 and "html" in page["Content-Type"] else ():
            if path.endswith("/change/"):
                assert "as_shown" in form.values or form.action != path, path
            for button, typed in presses(form):
                with transaction.atomic():
                    check_acts_once(admin, form, button, typed)
                    transaction.set_rollback(True)
                admin.cookies["sessionid"] = session  # A new password changes it.
                pressed.add(resolve(form.target(button)).view_name)
    assert only_take_posts - pressed == NEVER_OFFERED_HERE
    assert {"console:submit", "console:import", "admin:accounts_user_change"} < pressed


def test_only_the_same_form_with_the_same_values_is_a_repeat(admin, cluster):
    cluster.racks(18)
    form = form_at(admin, "/jobs/new/")
    submit = form.button("Submit the job")
    form.send(admin, submit, nodes=1)
    assert "nothing was done a second time" in words(form.send(admin, submit, nodes=1, follow=True))
    form.send(admin, submit, nodes=2)
    form_at(admin, "/jobs/new/").send(admin, submit, nodes=1)
    for _ in range(2):
        admin.post("/jobs/new/", {"nodes": 3})
    assert sorted(Job.objects.values_list("nodes", flat=True)) == [1, 1, 2, 3, 3]

    cluster.clock.shift(once.REMEMBERED_FOR * 1.1)
    admin.force_login(admin.user)
    form.send(admin, submit, nodes=4)
    assert SentForm.objects.count() == 1


def test_a_refused_form_may_be_sent_again_but_not_one_that_crashed(admin, cluster, monkeypatch):
    form = form_at(admin, "/jobs/new/")
    submit = form.button("Submit the job")
    assert "was not submitted" in words(form.send(admin, submit, nodes=1, gpu_type="", slice_nodes=99))
    assert not SentForm.objects.exists()

    cluster.racks(18)
    monkeypatch.setattr("apps.console.views.submitting.redirect", None)
    admin.raise_request_exception = False
    assert form.send(admin, submit, nodes=1).status_code == 500
    assert "may have taken effect" in words(form.send(admin, submit, nodes=1))
    assert Job.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_a_repeat_that_comes_while_the_first_is_acting_waits_for_it(admin, cluster, monkeypatch):
    cluster.racks(18)
    form, real_submit, one_waits = form_at(admin, "/jobs/new/"), services.submit, Event()
    monkeypatch.setattr(once, "sleep", lambda _: one_waits.set())
    monkeypatch.setattr(services, "submit", lambda *asked: one_waits.wait(10) and real_submit(*asked))

    def click(_):
        browser = Client()
        browser.cookies["sessionid"] = admin.cookies["sessionid"].value
        try:
            return form.send(browser, form.button("Submit the job"), nodes=1).url
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(click, range(2))) == [f"/jobs/{Job.objects.get().id}/"] * 2


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_clicks_keys_reloads_and_signing_in_again_in_a_browser(eights, page, admin, cluster):
    page.goto("/jobs/new/")
    nodes, run = page.get_by_label("Nodes", exact=True), page.get_by_label("Run", exact=True)
    nodes.fill("2")
    with page.expect_navigation():
        nodes.press("Enter")
    expect(page.get_by_text("Would start now", exact=True)).to_be_visible()
    assert Job.objects.count() == len(eights)

    page.context.clear_cookies(name="sessionid")
    run.fill("train\n--fast")
    page.get_by_label("Username").fill(admin.user.username)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_text("What you had typed is filled in again")).to_be_visible()
    expect(page.get_by_text("Would start now", exact=True)).to_be_visible()
    page.get_by_role("button", name="Submit the job").dblclick()
    page.wait_for_url(lambda url: "new" not in url)
    assert Job.objects.get(nodes=2).run == "train\n--fast"
    page.goto("/jobs/new/")
    expect(run).to_be_empty()

    page.goto(f"/nodes/{cluster.equipment('a1').id}/drain/")
    with page.expect_navigation():
        page.get_by_label("Until").press("Enter")
    assert not Hold.objects.standing().exists()
    page.get_by_label("Reason").fill("a loose cable")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Node a1 is draining.")).to_be_visible()
    assert Hold.objects.standing().get().reason == "a loose cable"

    page.goto("/account/")
    page.get_by_label("Name", exact=True).fill("laptop")
    page.get_by_role("button", name="Make a token").dblclick()
    expect(page.locator("#secret")).to_be_visible()
    page.reload()
    expect(page.get_by_text("nothing was done a second time")).to_be_visible()
    assert Token.objects.count() == 1
