from datetime import timedelta

import pytest

from rackconsole.environment import CannotStart

LEAST = {"ISSUER": "https://id.example.com/", "CLIENT_ID": "a", "CLIENT_SECRET": "hush", "ROLES": "ml=viewer"}


def test_the_least_settings_leave_passwords_on_and_strangers_out(configure, settings):
    configure(**LEAST, TEAMS=" cn=ml = vision, ", SCOPES="groups,email")
    read = settings.SIGN_ON
    assert (read.issuer, read.scopes) == ("https://id.example.com/", "openid groups email")
    assert (read.allows_passwords, read.default_role, read.access_lasts) == (True, None, timedelta(hours=24))
    assert read.teams == [("cn=ml", "vision")]
    assert "hush" not in repr(read)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ISSUER", ""),
        ("ISSUER", "id.example.com"),
        ("ISSUER", "http://id.example.com"),
        ("ISSUER", "https://id.example.com/.well-known/openid-configuration"),
        ("CLIENT_ID", ""),
        ("CLIENT_SECRET", " "),
        ("ROLES", ""),
        ("ROLES", "ml"),
        ("ROLES", "ml=root"),
        ("ROLES", "ml=reporter"),
        ("DEFAULT_ROLE", "reporter"),
        ("TEAMS", "ml="),
        ("TEAMS", f"ml={'x' * 101}"),
        ("ACCESS_HOURS", "0"),
        ("ACCESS_HOURS", "inf"),
        ("PASSWORDS", "maybe"),
    ],
)
def test_a_wrong_or_missing_setting_is_named(configure, name, value):
    with pytest.raises(CannotStart, match=f"RACKCONSOLE_OIDC_{name}"):
        configure(**LEAST | {name: value})


def test_passwords_cannot_be_switched_off_without_a_provider(configure):
    with pytest.raises(CannotStart, match=r"PASSWORDS is set, so .* needs RACKCONSOLE_OIDC_ISSUER"):
        configure(PASSWORDS="false")


def test_without_settings_there_is_no_sign_on(client, db):
    assert "single sign-on" not in client.get("/login/").text
    assert client.get("/login/sso/").status_code == client.get("/login/sso/callback/").status_code == 404
