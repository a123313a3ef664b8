from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from django.db.models import Q, QuerySet

from apps.accounts.models import Role, Token, User
from apps.errors import Conflict

HAS_PASSWORD = ~Q(password__startswith=UNUSABLE_PASSWORD_PREFIX) & ~Q(password="")


def admins() -> QuerySet[User]:
    return User.objects.filter(role=Role.ADMIN, is_active=True)


@contextmanager
def keeping_an_admin() -> Iterator[None]:
    """Open a transaction that is undone if it shuts out the last admin. These run one at a time."""
    lasting_tokens = Token.objects.filter(revoked_at=None, expires_at=None)
    can_get_in = admins().filter(HAS_PASSWORD | Q(id__in=lasting_tokens.values("user")))
    with transaction.atomic():
        locked = list(admins().order_by("id").select_for_update(no_key=True))
        must_remain = can_get_in if can_get_in.exists() else admins()
        yield
        if locked and not must_remain.exists():
            raise Conflict("that would leave no admin with a password or a token that never expires")
