import pytest

from apps.accounts.models import Team, Token, User
from apps.accounts.services import issue_token
from tests.api.conftest import Api

READS = ["fleet/", "fleet/advice/", "racks/", "racks/A/", "nodes/", "nodes/a1/", "jobs/", "defrag-plans/"]
WRITES = {
    "jobs/": "submitter",
    "fleet/import/": "admin",
    "defrag-plans/": "operator",
    **{
        f"{target}/{verb}/": "operator"
        for target in ("nodes/a1", "racks/A")
        for verb in ("fail", "repair", "hold", "drain", "release")
    },
}
ROLES = ["viewer", "submitter", "operator", "admin"]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer ü"}])
def test_every_route_needs_a_token(api, client, headers):
    codes = {client.get(f"/api/v1/{route}", headers=headers).status_code for route in [*READS, "nowhere"]}
    codes |= {client.post(f"/api/v1/{route}", headers=headers).status_code for route in WRITES}
    assert codes == {401}


@pytest.mark.parametrize("role", ROLES)
def test_any_role_reads_but_writing_takes_a_role(api, role):
    person = Api("person", role)
    assert {person.get(route).status_code for route in READS} == {200}
    refused = {route for route in WRITES if person.post(route).status_code == 403}
    assert refused == {route for route, least in WRITES.items() if ROLES.index(role) < ROLES.index(least)}


def test_a_job_s_details_and_controls_are_for_its_team(api):
    owner, mate, stranger = (Api(name, "submitter") for name in ("owner", "mate", "stranger"))
    Team.objects.create(name="vision").members.set(User.objects.filter(username__in=["owner", "mate"]))
    job = f"jobs/{owner.post('jobs/', {'nodes': 1, 'env': {'KEY': 'secret'}}).data['id']}/"
    assert (mate.get(job).data["env"], stranger.get(job).data["env"]) == ({"KEY": "secret"}, None)
    assert stranger.post("jobs/", {"nodes": 1, "team": "vision"}).status_code == 403
    assert (stranger.get(f"{job}logs/").status_code, stranger.post(f"{job}cancel/").status_code) == (403, 403)
    assert mate.post(f"{job}cancel/").data["state"] == "cancelled"


def test_tokens_are_stored_hashed_and_die_with_their_user(api):
    token = issue_token("other")
    assert token not in str(list(Token.objects.values()))
    User.objects.update(is_active=False)
    assert api.get("fleet/").status_code == 401
