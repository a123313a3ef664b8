"""What becomes of an account when the sign-on provider says who someone is, and which groups they are in."""

import re
from itertools import chain, count

from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils import timezone

from apps.accounts.models import Role, Team, User, folded
from apps.accounts.provider import Person
from apps.audit.changes import recording
from apps.audit.services import record
from apps.errors import Forbidden

ACTOR = "sign-on"
LONGEST_NAME = 140
"""The longest stem of a username. It leaves room for a number after it."""


def admit(person: Person) -> User:
    """Return the person's account, with the role and teams of their groups, or raise `Forbidden`."""
    try:
        outcome = _settle(person)
    except IntegrityError:  # Another first sign-in has just added this person, their name or their team.
        outcome = _settle(person)
    if isinstance(outcome, Forbidden):
        raise outcome
    return outcome


@transaction.atomic
def withdraw(user: User, why: str) -> None:
    """End a person's sessions, and pause their tokens until they next sign in."""
    User.objects.filter(pk=user.pk).update(vouched_at=None)
    record(ACTOR, "sign_in_refused", "user", user.username, why)


@transaction.atomic
def _settle(person: Person) -> User | Forbidden:
    """Bring the account into line. A refusal is returned, since raising it would undo what it ends."""
    assert settings.SIGN_ON
    identity = {"issuer": settings.SIGN_ON.issuer, "subject": person.subject}
    user = User.objects.select_for_update(no_key=True).filter(**identity).first()
    if user and not user.is_active:
        withdraw(user, "the account is deactivated")
        return Forbidden("your account in this console is deactivated")
    if not (role := _role(person.groups)):
        why = f"none of {len(person.groups)} groups gives a role"
        if user:
            withdraw(user, why)
            user.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
        else:
            record(
                ACTOR, "sign_in_refused", "user", _free_name(person.name), f"{why}, so no account was made"
            )
        return Forbidden("you are in no group that may use this console")
    if user is None:
        user = User(username=_free_name(person.name), **identity)
        user.set_unusable_password()
    with recording(ACTOR, "user", user):
        user.role, user.vouched_at = role, timezone.now()
        user.save()
        if mapped := settings.SIGN_ON.teams:
            user.teams.set([_team(name) for group, name in mapped if group in person.groups])
    record(user, "signed_in", "user", user.username, f"as {person.subject} at {user.issuer}")
    return user


def _role(groups: frozenset[str]) -> str | None:
    """Return the highest role that these groups give, or else the default."""
    assert settings.SIGN_ON
    given = [role for group, role in settings.SIGN_ON.roles if group in groups]
    return max(given, key=Role.values.index, default=settings.SIGN_ON.default_role)


def _free_name(wanted: str) -> str:
    """Return a valid name like this one that no account has, in any case."""
    stem = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(wanted))[:LONGEST_NAME].strip("-.") or "user"
    taken = {folded(name) for name in User.objects.values_list("username", flat=True)}
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in names if folded(name) not in taken)


def _team(name: str) -> Team:
    """Return the team of this name, or else the oldest that differs only in case, or else a new one."""
    alike = [team for team in Team.objects.order_by("id") if folded(team.name) == folded(name)]
    if alike:
        return min(alike, key=lambda team: team.name != name)
    team = Team(name=name)
    with recording(ACTOR, "team", team):
        team.save()
    return team
