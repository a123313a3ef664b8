import pytest

from apps.accounts import services
from apps.accounts.models import Token, User
from apps.errors import Forbidden
from tests.api.conftest import Api


def test_the_last_admin_who_can_get_in_cannot_be_shut_out(api):
    api.post("users/", {"username": "no-way-in", "role": "admin"})
    api.post("tokens/", {"user": "no-way-in", "expires_at": "2030-02-01T00:00Z"})
    own = Token.objects.get(user__username="boss")
    assert api.patch("users/boss/", {"role": "operator"}).status_code == 409
    assert api.patch("users/boss/", {"is_active": False}).status_code == 409
    assert api.delete(f"tokens/{own.id}/").status_code == 409
    assert api.get("me/").data["role"] == "admin"

    services.reset_password("no-way-in")
    assert api.patch("users/boss/", {"role": "operator"}).status_code == 200
    assert api.patch("users/boss/", {"role": "admin"}).status_code == 403


def test_an_admin_demoted_during_a_request_cannot_promote_themselves_again(api):
    Api("ada", "admin")
    as_she_was = User.objects.get(username="ada")
    api.patch("users/ada/", {"role": "viewer"})
    with pytest.raises(Forbidden):
        services.save_user(as_she_was, as_she_was, role="admin")


def test_admins_cannot_shut_themselves_out_in_django_s_admin(admin):
    me, users = admin.user, "/admin/accounts/user/"
    admin.post(f"{users}{me.id}/change/", {"username": "renamed", "role": "viewer"})
    admin.post(f"{users}{me.id}/password/", {"usable_password": "false", "unset-password": "1"})
    admin.post(f"{users}{me.id}/delete/", {"post": "yes"})
    admin.post(users, {"action": "delete_selected", "_selected_action": me.id, "post": "yes"})
    me.refresh_from_db()
    assert (me.username, me.role, me.is_active, me.has_usable_password()) == ("renamed", "admin", True, True)


@pytest.mark.parametrize(
    ("existing", "chosen"),
    [
        ({"role": "viewer"}, "admin2"),
        ({"role": "admin", "is_active": False}, "admin2"),
        ({"role": "admin"}, "admin"),
    ],
)
def test_the_first_login_promotes_nobody_for_being_named_admin(db, client, existing, chosen):
    User.objects.create_user("admin", **existing)
    name, password = services.first_admin_login()
    assert name == chosen
    assert User.objects.filter(username="admin", **existing).exists()
    assert client.login(username=name, password=password)
    assert services.first_admin_login() is None
