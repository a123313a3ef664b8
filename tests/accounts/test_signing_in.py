import pytest
from django.test import Client

from apps.accounts.models import FailedSignIn, User
from apps.accounts.services import reset_password
from apps.accounts.signing_in import LOCKED_FOR, MOST_TRIES
from apps.accounts.throttling import Buckets
from apps.audit.models import Event
from tests.console.conftest import PASSWORD, Visitor, words


@pytest.fixture(autouse=True)
def people(cluster, monkeypatch):
    monkeypatch.setattr("apps.accounts.signing_in.guesses", Buckets(per_s=1, burst=100))
    for name in "ada", "bo":
        User.objects.create_user(name, password=PASSWORD, role="admin")


@pytest.fixture
def three_guesses(monkeypatch):
    monkeypatch.setattr("apps.accounts.signing_in.guesses", Buckets(per_s=0.001, burst=3))


def sign_in(name, password=PASSWORD, *, browser=None, at="/login/"):
    return (browser or Client()).post(at, {"username": name, "password": password})


def guess(name, times=MOST_TRIES, **how):
    assert {sign_in(name, "wrong", **how).status_code for _ in range(times)} == {200}


def test_wrong_passwords_at_either_login_lock_that_name_alone_for_a_while(cluster):
    guess("ada", MOST_TRIES - 1)
    guess("ada", 1, at="/admin/login/")
    for at in "/login/", "/admin/login/":
        refused = sign_in("ada", at=at)
        assert (refused.status_code, refused["Retry-After"]) == (429, "900")
    assert "again in 15 minutes" in words(refused)
    assert Event.objects.get(action="locked_out").subject == "ada"
    assert sign_in("bo").status_code == 302
    cluster.clock.shift(LOCKED_FOR)
    assert sign_in("ada").status_code == 302
    assert not FailedSignIn.objects.exists()


def test_a_name_that_does_not_exist_is_refused_alike():
    guess("nobody")
    assert sign_in("nobody").status_code == 429


def test_a_stranger_cannot_lock_someone_out_of_their_own_browser():
    hers, his = Client(), Client()
    for name, browser in ("ada", hers), ("bo", his):
        sign_in(name, browser=browser)
        browser.post("/logout/")
    guess("ada")
    assert sign_in("ada", browser=his).status_code == 429
    assert sign_in("ada", browser=hers).status_code == 302
    guess("ada", browser=hers)
    assert sign_in("ada", browser=hers).status_code == 429


def test_guesses_at_many_names_hold_up_only_new_browsers_at_that_address(three_guesses):
    hers = Client()
    assert {sign_in("ada", browser=each).status_code for each in (hers, Client(), Client(), Client())} == {
        302
    }
    assert [sign_in(name, "wrong").status_code for name in "wxyz"] == [200, 200, 200, 429]
    assert "Too many wrong passwords from this address" in words(sign_in("bo", browser=hers))
    assert sign_in("ada", browser=hers).status_code == 302
    assert sign_in("bo", browser=Client(REMOTE_ADDR="192.0.2.1")).status_code == 302


def test_tries_at_a_locked_name_do_not_hold_up_others_at_that_address(monkeypatch):
    monkeypatch.setattr("apps.accounts.signing_in.guesses", Buckets(per_s=0.001, burst=MOST_TRIES + 2))
    guess("ada")
    for _ in range(3):
        assert "Too many wrong passwords for this name" in words(sign_in("ada"))
    assert sign_in("bo").status_code == 302


def test_the_address_that_a_proxy_adds_counts_but_none_that_a_caller_claims(three_guesses, settings):
    def guess_from(forwarded):
        return sign_in(forwarded, "wrong", browser=Client(headers={"X-Forwarded-For": forwarded})).status_code

    assert [guess_from(f"192.0.2.{n}") for n in range(4)] == [200, 200, 200, 429]
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    assert [guess_from(f"192.0.2.{n}, 192.0.2.8") for n in range(4)] == [200, 200, 200, 429]
    assert guess_from("192.0.2.8, 192.0.2.9") == 200


def test_an_admin_or_the_command_line_unlocks_a_name(admin):
    guess("ada")
    admin.post(f"/admin/accounts/failedsignin/{FailedSignIn.objects.get().id}/delete/", {"post": "yes"})
    guess("ada")
    assert sign_in("ada", reset_password("ada")).status_code == 302


def test_a_reporter_cannot_sign_in():
    User.objects.filter(username="ada").update(role="reporter")
    assert sign_in("ada").status_code == 200


def test_changing_a_password_takes_the_old_one_and_ends_other_sessions():
    here, elsewhere = Visitor("viewer"), Client()
    elsewhere.force_login(here.user)
    new = dict.fromkeys(["new_password1", "new_password2"], "another long password")
    assert "entered incorrectly" in words(here.send("/account/", old_password="wrong", **new))
    assert "password is changed" in words(here.send("/account/", old_password=PASSWORD, **new))
    assert elsewhere.get("/account/").status_code == 302
    assert sign_in(here.user.username, new["new_password1"]).status_code == 302
    assert Event.objects.get(action="password_changed").actor == here.user.username
