"""Who is acting, and whether they may."""

from django.http import HttpRequest

from apps.accounts.models import Role, User
from apps.errors import Forbidden

Actor = User | str
"""A person, or the name of a part of the console that acts by itself."""


def user_of(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise Forbidden("sign in first")
    return request.user


def allows(actor: Actor, role: Role) -> bool:
    return isinstance(actor, str) or actor.has_role(role)


def require(actor: Actor, role: Role) -> None:
    if not allows(actor, role):
        raise Forbidden(f"this needs the {role} role")
