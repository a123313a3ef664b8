"""API tokens. Only a digest is stored, so a token's secret can be shown just once."""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts.access import Actor, require
from apps.accounts.last_admin import keeping_an_admin
from apps.accounts.models import Role, Token, TokenState, User
from apps.accounts.saving import check_and_save
from apps.audit.services import record
from apps.errors import Conflict, Forbidden, Invalid

USE_NOTED_EVERY = timedelta(minutes=1)


class Paused(Forbidden):
    """The token is good, but its user must first sign in through the provider again."""


@transaction.atomic
def issue(
    user: User, actor: Actor, *, name: str = "", expires_at: datetime | None = None, via: Token | None = None
) -> tuple[Token, str]:
    """Make a token and return it with its secret. It cannot outlive `via`, the actor's own token."""
    _require_owner(user, actor)
    if isinstance(actor, User) and actor.issuer and actor != user:
        raise Forbidden(
            "with single sign-on you can make tokens only for yourself, as another's would outlast your "
            "access; run `rackconsole token` on the server"
        )
    if not user.is_active:
        raise Conflict(f"{user} is not active, so the token would not work")
    if not name.isprintable():
        raise Invalid("name", "has a character that cannot be shown")
    if expires_at and expires_at <= timezone.now():
        raise Invalid("expires_at", "must be in the future")
    if via and via.expires_at and not (expires_at and expires_at <= via.expires_at):
        raise Invalid("expires_at", f"must be no later than your own token's, {via.expires_at.isoformat()}")
    secret = f"rc_{secrets.token_urlsafe(32)}"
    token = Token(user=user, name=name, digest=_digest(secret), hint=secret[:8], expires_at=expires_at)
    check_and_save(token)
    expiry = f"expires at {expires_at.isoformat(timespec='seconds')}" if expires_at else "never expires"
    record(actor, "token_issued", "user", user.username, f"{token}, which {expiry}")
    return token, secret


def revoke(token: Token, actor: Actor) -> None:
    """Revoke a token, unless it is revoked already."""
    _require_owner(token.user, actor)
    with keeping_an_admin():
        if Token.objects.filter(id=token.id, revoked_at=None).update(revoked_at=timezone.now()):
            record(actor, "token_revoked", "user", token.user.username, str(token))
    token.refresh_from_db()


def use(secret: str) -> Token | None:
    """Return the active token with this secret, or raise `Paused`. Records its use once a minute at most."""
    token = next(iter(Token.objects.filter(digest=_digest(secret)).select_related("user").order_by()), None)
    if token is None or token.state != TokenState.ACTIVE or not token.user.is_active:
        return None
    if token.user.has_lapsed:
        raise Paused
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at >= USE_NOTED_EVERY:
        Token.objects.filter(id=token.id, last_used_at=token.last_used_at).update(last_used_at=now)
    return token


def visible_to(user: User) -> QuerySet[Token]:
    """Return the user's own tokens, or everyone's for an admin, newest first."""
    everyones = Token.objects.select_related("user").order_by("-id")
    return everyones if user.has_role(Role.ADMIN) else everyones.filter(user=user)


def _require_owner(user: User, actor: Actor) -> None:
    require(actor, Role.VIEWER if actor == user else Role.ADMIN)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
