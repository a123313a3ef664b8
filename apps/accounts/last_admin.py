from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from django.db.models import Q, QuerySet

from apps.accounts.models import Role, Token, User, passwords_are_on
from apps.errors import Conflict

HAS_PASSWORD = ~Q(password__startswith=UNUSABLE_PASSWORD_PREFIX) & ~Q(password="")


def admins() -> QuerySet[User]:
    return User.objects.filter(role=Role.ADMIN, is_active=True)


@contextmanager
def keeping_an_admin() -> Iterator[None]:
    """Open a transaction that is undone if it shuts out the last admin. These run one at a time."""
    can_get_in = admins().filter(_has_a_way_in())
    with transaction.atomic():
        locked = list(admins().order_by("id").select_for_update(no_key=True))
        must_remain = can_get_in if can_get_in.exists() else admins()
        yield
        if locked and not must_remain.exists():
            raise Conflict("that would leave no admin with a password or a token that never expires")


def _has_a_way_in() -> Q:
    lasting_tokens = Token.objects.filter(revoked_at=None, expires_at=None)
    ways = Q(issuer="", id__in=lasting_tokens.values("user"))
    if passwords_are_on():
        ways |= HAS_PASSWORD
    if settings.SIGN_ON:
        ways |= Q(issuer=settings.SIGN_ON.issuer, vouched_at__isnull=False)
    return ways
