import pytest
from django.contrib import admin
from django.forms import model_to_dict
from django.urls import reverse

from apps.accounts.models import Team, User
from apps.audit.services import history
from apps.control.models import Policy


@pytest.fixture
def boss(cluster, client):
    client.force_login(User.objects.create(username="boss", role="admin"))
    return client


def test_every_model_has_a_list_and_a_page(cluster, boss):
    cluster.racks(18)
    cluster.submit(2)
    for model in admin.site._registry:
        route = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        assert boss.get(reverse(f"{route}_changelist")).status_code == 200
        if row := model.objects.first():
            assert boss.get(reverse(f"{route}_change", args=[row.pk])).status_code == 200


def test_a_job_cannot_be_edited_behind_the_loops(cluster, boss):
    job = cluster.submit(2)
    assert boss.post(reverse("admin:jobs_job_change", args=[job.id]), {"state": "failed"}).status_code == 403


def test_admin_actions_and_edits_are_audited(cluster, boss):
    cluster.racks(18)
    cluster.fail("a1")
    selected = {"action": "repair", "_selected_action": cluster.equipment("a1").id}
    boss.post(reverse("admin:fleet_node_changelist"), selected)
    boss.post(reverse("admin:accounts_team_add"), {"name": "vision", "quota_gpus": 8})
    assert (history("node", "a1")[0].actor, cluster.equipment("a1").health) == ("boss", "healthy")
    assert (history("team", "vision")[0].action, Team.objects.get().quota_gpus) == ("added", 8)


def test_an_admin_adds_a_user_a_profile_and_an_xid_rule(boss):
    team = Team.objects.create(name="vision")
    password = dict.fromkeys(["password1", "password2"], "a long enough password")
    forms = {
        "accounts_user": {"username": "ann", "role": "operator", "teams": team.id, **password},
        "jobs_profile": {"name": "training", "teams": team.id, "options": "{}", "secrets": "[]"},
        "health_xidrule": {"xid": 999, "action": "take_out"},
    }
    for model, fields in forms.items():
        assert boss.post(reverse(f"admin:{model}_add"), fields).status_code == 302, model
    assert (team.members.get().role, team.profiles.get().name) == ("operator", "training")
    assert history("Xid rule", "Xid 999")[0].action == "added"
    assert f'href="{reverse("console:admin")}"' in boss.get(reverse("admin:index")).text


def test_only_admins_get_in(cluster, client):
    client.force_login(User.objects.create(username="op", role="operator"))
    assert client.get(reverse("admin:index")).status_code == 302


def test_the_policy_is_changed_through_its_service(boss):
    settings = model_to_dict(Policy(), exclude=["paused"])
    boss.post(reverse("admin:control_policy_add"), settings | {"spare_nodes": 1})
    boss.post(reverse("admin:control_policy_change", args=[1]), settings | {"spare_nodes": 3})
    changes = [event.why for event in history("policy", Policy())]
    assert changes == ["spare_nodes from 1 to 3", "spare_nodes from 2 to 1"]


@pytest.mark.parametrize("limit", ["quota_gpus", "priority_limit"])
def test_a_limit_that_postgres_could_not_hold_is_refused(boss, limit):
    response = boss.post(reverse("admin:accounts_team_add"), {"name": "vision", limit: 2**31})
    assert "less than or equal to 2147483647" in response.text
