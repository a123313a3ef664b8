"""Changes to users and teams, and the credentials that the command line gives out."""

import secrets
from datetime import timedelta
from itertools import chain, count
from typing import Any

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils import timezone

from apps.accounts import tokens
from apps.accounts.access import require
from apps.accounts.last_admin import HAS_PASSWORD, admins, keeping_an_admin
from apps.accounts.models import FailedSignIn, Role, Team, User, passwords_are_on
from apps.accounts.saving import check_and_save
from apps.audit.changes import recording
from apps.audit.services import record
from apps.errors import Conflict, Invalid

COMMAND_LINE = "command line"


def save_user(user: User, actor: User, **changes: Any) -> User:
    """Add or change a user. A new one has no password. `teams` is a list of names."""
    with keeping_an_admin():
        actor.refresh_from_db()  # They may have lost the role while they waited their turn.
        require(actor, Role.ADMIN)
        teams = changes.pop("teams", None)
        if user.pk:
            user = User.objects.select_for_update(no_key=True).get(pk=user.pk)
        else:
            user.set_unusable_password()
        if "role" in changes and changes["role"] != user.role:
            _require_ours_to_set(user, "role")
        if teams is not None and user.issuer and set(teams) != {team.name for team in user.teams.all()}:
            _require_ours_to_set(user, "teams")
        for name, value in changes.items():
            setattr(user, name, value)
        with recording(actor, "user", user):
            check_and_save(user)
            if teams is not None:
                user.teams.set(_teams(teams))
    return user


@transaction.atomic
def save_team(team: Team, actor: User, **changes: Any) -> Team:
    """Add or change a team. Jobs that are already over a new limit are left as they are."""
    require(actor, Role.ADMIN)
    is_new = team.pk is None
    for name, value in changes.items():
        setattr(team, name, value)
    with recording(actor, "team", team):
        check_and_save(team, None if is_new else list(changes))
    return team


@transaction.atomic
def change_password(user: User, password: str) -> None:
    """Change a user's own password. This ends their other sessions, and leaves their tokens."""
    _set_password(user, password)
    record(user, "password_changed", "user", user.username)


@transaction.atomic
def issue_token(
    username: str, role: str | None = None, *, name: str = "", lifetime: timedelta | None = None
) -> str:
    expires_at = timezone.now() + lifetime if lifetime else None
    return tokens.issue(_user(username, role), COMMAND_LINE, name=name, expires_at=expires_at)[1]


@transaction.atomic
def reset_password(username: str, role: str | None = None) -> str:
    """Give a local account a new password. Where passwords are off, this one works for a time."""
    user = _user(username, role)
    if not user.has_role(Role.VIEWER):
        raise Invalid("role", "a reporter cannot sign in, and needs only a token")
    password = secrets.token_urlsafe(12)
    _set_password(user, password)
    if not passwords_are_on():
        User.objects.filter(pk=user.pk).update(vouched_at=timezone.now())
    record(COMMAND_LINE, "password_reset", "user", user.username)
    return password


@transaction.atomic
def first_admin_login() -> tuple[str, str] | None:
    """Return an admin's name and new password, or None if no new one is needed. Promotes nobody."""
    if not passwords_are_on() or admins().filter(HAS_PASSWORD).exists():
        return None
    others = User.objects.exclude(id__in=admins().filter(issuer=""))
    names = chain(["admin"], (f"admin{number}" for number in count(2)))
    name = next(name for name in names if not others.filter(username=name).exists())
    return name, reset_password(name, Role.ADMIN)


def _set_password(user: User, password: str) -> None:
    if user.issuer:
        raise Conflict(f"{user} uses single sign-on and can have no password, so choose another name")
    user.password = make_password(password)
    user.save(update_fields=["password"])
    FailedSignIn.objects.filter(username=user.username).delete()


def _user(username: str, role: str | None) -> User:
    user = User.objects.filter(username=username).first()
    if user and role in (None, user.role):
        return user
    if user is None:
        user = User(username=username)
        user.set_unusable_password()
    _require_ours_to_set(user, "role")
    old = f"role from {user.role} to " if user.pk else "role: "
    user.role = role or Role.SUBMITTER
    check_and_save(user)
    record(COMMAND_LINE, "role_set", "user", user.username, f"{old}{user.role}")
    return user


def _require_ours_to_set(user: User, field: str) -> None:
    if field in user.fields_from_provider:
        raise Conflict(f"{user} uses single sign-on, so their groups at the provider set their {field}")


def _teams(names: list[str]) -> list[Team]:
    found = Team.objects.in_bulk(names, field_name="name")
    for name in names:
        if name not in found:
            raise Invalid("teams", f"there is no team {name!r}")
    return list(found.values())
