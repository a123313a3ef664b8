import re

import pytest
from playwright.sync_api import expect

from apps.audit.models import Event
from apps.audit.services import event, history
from apps.console.forms.policy import PolicyForm
from apps.control import tasks
from apps.control.models import Policy
from apps.control.services import policy
from apps.errors import Invalid
from apps.health import intake
from apps.health.models import Brake, Incident, Source
from apps.health.reports import Report
from apps.loops.pulse import pulses
from tests.cluster import ACTOR
from tests.console.conftest import Visitor, serious_findings, words
from tests.console.html_forms import form_at


def as_shown():
    """What the policy form posts when nothing is touched."""
    return form_at(Visitor("admin"), "/manage/policy/").values


def storm(*hosts):
    reports = [Report(Source.EVENT, (host,), xid=79) for host in hosts]
    intake.receive(reports, ACTOR, Policy.current().for_health())


@pytest.fixture
def braked(cluster):
    cluster.racks(4, 4, 4)
    job = cluster.submit(1, on="A", name="victim")
    storm("a1", "a2", "a3", "b1", "b2", "b3", "c1", "c2", "c3")
    assert Brake.current().engaged
    return job


def test_operators_look_and_only_admins_change(braked):
    viewer, operator = Visitor("viewer"), Visitor("operator")
    for path in ("/manage/", "/manage/audit/"):
        assert (viewer.get(path).status_code, operator.get(path).status_code) == (403, 200)
    assert not re.search("/(pause|brake|policy|import|admin)/", operator.get("/manage/").text)
    for verb in ("pause", "resume", "brake", "policy"):
        assert operator.post(f"/manage/{verb}/", as_shown() | {"shown": braked.id}).status_code == 403


def test_the_switch_pauses_and_resumes(admin, cluster):
    cluster.racks(2)
    assert "Resume scheduling" in words(admin.send("/manage/pause/"))
    job = cluster.submit(1)
    assert job.state == "queued"
    admin.send("/manage/resume/")
    cluster.settle()
    assert job.state == "running"


def test_a_brake_reset_shows_whom_it_stops_and_covers_only_them(admin, braked):
    assert "may stop 1 job victim" in admin.read("/manage/brake/")
    assert "More jobs are affected" in words(admin.send("/manage/brake/"))
    assert not Incident.objects.exists()
    admin.send("/manage/brake/", shown=braked.id)
    assert (Brake.current().engaged, Incident.objects.count()) == (False, 9)


def test_each_loop_says_what_it_does(admin):
    assert [loop.name for loop, duty in admin.get("/manage/").context["loops"] if not duty] == []


def test_each_admin_tab_keeps_admin_marked_in_the_top_bar(admin):
    for path in ("/manage/policy/", "/manage/tokens/", "/manage/webhooks/", "/manage/audit/", "/import/"):
        assert 'aria-current="page">Admin<' in admin.get(path).text, path


def test_a_loop_is_quiet_once_it_has_missed_its_turns(admin, cluster):
    def quiet():
        return {loop.name for loop in pulses() if loop.is_quiet} & {"sync", "triage", "suggest"}

    assert quiet() == {"sync", "triage", "suggest"}
    tasks.triage.apply()
    cluster.wait(1)
    assert quiet() == set()  # The first turn of `suggest` has yet to come.
    tasks.suggest.apply()
    cluster.wait(60)
    assert quiet() == {"triage"}
    assert re.search("Triage .*? quiet 1 s 1 min 1 s ago", admin.read("/manage/"))


def test_the_policy_form_has_every_setting(db):
    assert {*PolicyForm(None, Policy()).fields, "id", "paused", "changed_at"} == {
        field.name for field in Policy._meta.fields
    }


def test_saving_audits_what_changed_wakes_the_loops_and_keeps_others_changes(
    admin, sent_tasks, django_capture_on_commit_callbacks
):
    form = as_shown()
    policy.change(ACTOR, flag_days=9, paused=True)
    with django_capture_on_commit_callbacks(execute=True):
        admin.post("/manage/policy/", form | {"spare_nodes": 1})
    saved = Policy.current()
    assert (saved.spare_nodes, saved.flag_days, saved.paused) == (1, 9, True)
    assert history("policy", saved)[0].why == "spare_nodes from 2 to 1"
    assert "schedule" in sent_tasks
    assert "Nothing was changed" in words(admin.send("/manage/policy/", **as_shown()))
    assert history("policy", saved).count() == 2


@pytest.mark.parametrize("value", ["0", "", "x", 10**30])
def test_a_bad_setting_saves_nothing_and_keeps_what_was_typed(admin, value):
    form = admin.send("/manage/policy/", **as_shown() | {"moves_at_once": value, "gather_s": 9}).context[
        "form"
    ]
    assert (list(form.errors), form["gather_s"].value()) == (["moves_at_once"], "9")
    with pytest.raises(Invalid, match="moves_at_once"):
        policy.change(ACTOR, gather_s=9, moves_at_once=value)
    assert Policy.current().gather_s == 5


def test_the_audit_log_filters_and_pages_without_counting(admin, cluster, django_assert_max_num_queries):
    Event.objects.bulk_create(event("ann", "held", "node", f"n{number}") for number in range(60))
    cluster.clock.shift(3600)
    event("<b>bo</b>", "failed", "job", "7").save()

    def found(**query):
        return [each.subject for each, _ in admin.get("/manage/audit/", query).context["rows"]]

    assert found(kind="job") == found(action="failed") == found(since="2030-01-01T00:30") == ["7"]
    assert found(subject="n3", until="2030-01-01T00:30") == ["n3"]
    with django_assert_max_num_queries(6) as queries:
        first = admin.get("/manage/audit/", {"actor": "ann"})
    assert not any("COUNT(" in query["sql"] for query in queries.captured_queries)
    assert found(actor="ann", before=first.context["older"]) == [f"n{number}" for number in range(9, -1, -1)]
    assert "<b>bo</b>" in admin.read("/manage/audit/", before=10**30)
    for bad in ({"since": "soon"}, {"until": "0001-01-01T00:00+09:00"}, {"actor": "a\0"}):
        assert list(admin.get("/manage/audit/", bad).context["form"].errors) == list(bad)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_an_admin_resets_the_brake_repairs_a_node_and_changes_the_policy(page, cluster, braked):
    page.goto("/manage/")
    assert serious_findings(page) == []
    page.get_by_role("link", name="Review and reset").click()
    page.get_by_role("button", name="Reset the brake").click()
    expect(page.get_by_text("The health brake is reset.")).to_be_visible()
    cluster.settle()

    page.goto("/incidents/")
    assert serious_findings(page) == []
    page.get_by_role("table").get_by_role("link", name="Node a1").click()
    expect(page.get_by_text("victim started again")).to_be_visible()
    assert serious_findings(page) == []
    page.get_by_role("link", name="Repair a1").click()
    page.get_by_role("button", name="Mark repaired").click()

    page.goto("/manage/policy/")
    page.get_by_label("Spares in a rack").fill("1")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved 1 change.")).to_be_visible()
    assert serious_findings(page) == []
    page.get_by_role("link", name="Audit log").click()
    expect(page.get_by_role("row", name="spare_nodes from 2 to 1")).to_be_visible()
    expect(page.get_by_role("row", name="repaired node a1")).to_be_visible()
    assert serious_findings(page) == []
