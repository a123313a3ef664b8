"""The settings of single sign-on. Reading them asks nothing of the provider, which may be down."""

import os
import re
from dataclasses import dataclass, field
from datetime import timedelta

from rackconsole import environment
from rackconsole.environment import CannotStart

PREFIX = "RACKCONSOLE_OIDC_"
ROLES = ["viewer", "submitter", "operator", "admin"]
LONGEST_TEAM_NAME = 100


@dataclass(frozen=True)
class SignOn:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    scopes: str
    groups_claim: str
    roles: list[tuple[str, str]]
    """Pairs of a group and the role that it gives."""
    teams: list[tuple[str, str]]
    default_role: str | None
    access_lasts: timedelta
    allows_passwords: bool


def variables() -> list[str]:
    """Return the names of the sign-on variables that are set."""
    return sorted(name for name in os.environ if name.startswith(PREFIX) and environment.text(name))


def read() -> SignOn | None:
    """Return the settings, or None if there are none. Stops the program if they are wrong or half set."""
    if not (given := variables()):
        return None
    for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET"):
        if not _text(name):
            raise CannotStart(f"{given[0]} is set, so single sign-on also needs {PREFIX}{name}.")
    roles = _pairs("ROLES", "role")
    for _, role in roles:
        if role not in ROLES:
            raise CannotStart(f"{PREFIX}ROLES may give {', '.join(ROLES)}, not {role!r}.")
    teams = _pairs("TEAMS", "team")
    if any(len(team) > LONGEST_TEAM_NAME for _, team in teams):
        raise CannotStart(f"{PREFIX}TEAMS names a team of over {LONGEST_TEAM_NAME} characters.")
    default_role = environment.choice(f"{PREFIX}DEFAULT_ROLE", ["none", *ROLES], "none")
    if not roles and default_role == "none":
        raise CannotStart(f"Set {PREFIX}ROLES or {PREFIX}DEFAULT_ROLE, or nobody can use single sign-on.")
    scopes = (_text("SCOPES") or "profile email").replace(",", " ").split()
    return SignOn(
        issuer=_issuer(),
        client_id=_text("CLIENT_ID"),
        client_secret=_text("CLIENT_SECRET"),
        scopes=" ".join(dict.fromkeys(["openid", *scopes])),
        groups_claim=_text("GROUPS_CLAIM") or "groups",
        roles=roles,
        teams=teams,
        default_role=None if default_role == "none" else default_role,
        access_lasts=_access_lasts(),
        allows_passwords=environment.flag(f"{PREFIX}PASSWORDS", default=True),
    )


def _text(name: str) -> str:
    return environment.text(PREFIX + name)


def _issuer() -> str:
    parts = environment.url(f"{PREFIX}ISSUER", ["https", "http"])
    if not parts or not parts.hostname or parts.username or parts.query or "/.well-known/" in parts.path:
        raise CannotStart(f"{PREFIX}ISSUER must be the issuer alone, such as https://id.example.com/staff.")
    if parts.scheme == "http" and not environment.is_loopback(parts.hostname):
        raise CannotStart(f"{PREFIX}ISSUER must start with https://, unless it is on loopback.")
    return _text("ISSUER")


def _pairs(name: str, what: str) -> list[tuple[str, str]]:
    pairs = []
    for entry in filter(str.strip, _text(name).split(",")):
        group, _, value = (part.strip() for part in entry.rpartition("="))
        if not group or not value:
            raise CannotStart(f"{PREFIX}{name} must be like group={what},group={what}, but has {entry!r}.")
        pairs.append((group, value))
    return pairs


def _access_lasts() -> timedelta:
    hours = _text("ACCESS_HOURS") or "24"
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?", hours) or not float(hours):
        raise CannotStart(f"{PREFIX}ACCESS_HOURS must be a number above 0 and below 10000, not {hours!r}.")
    return timedelta(hours=float(hours))
