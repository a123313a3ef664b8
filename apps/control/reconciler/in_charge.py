"""Lets one console at a time manage a cluster, as each would take the other's launches for orphans.

The cluster holds a token from the console's database. It is replaced every minute, so that an old copy of
that database is another console too.
"""

import secrets
import socket
from collections.abc import Sequence
from datetime import UTC, datetime

from django.conf import settings
from django.utils import timezone

from apps.backends.base import BackendUnavailable
from apps.backends.charge import Charge, Manager, NoAccess
from apps.control.models import Survey
from apps.jobs import backend
from apps.words import in_utc

REPLACE_EVERY_S = 60
UNGUARDED = "Nothing keeps a second console from managing this cluster and deleting this one's pods."


class AnotherInCharge(BackendUnavailable):
    pass


def require_no_other() -> None:
    """Raise `AnotherInCharge` if one is known to be. It writes nothing, so any process may ask."""
    if charge := backend.get_charge():
        try:
            manager = charge.read()
        except (BackendUnavailable, NoAccess):  # The sync loop asks again before it writes.
            return
        _refuse_another(charge, manager, _tokens())


def take_or_keep() -> tuple[str, ...]:
    """Be the console in charge, or raise `AnotherInCharge`. Returns warnings. It needs the sync lease."""
    if not (charge := backend.get_charge()):
        return ()
    try:
        manager, now_s = charge.read(), timezone.now().timestamp()
        _refuse_another(charge, manager, tokens := _tokens())
        if manager is None or abs(now_s - manager.since_s) > REPLACE_EVERY_S:
            # A token is stored a turn before it is used, so losing the last commits locks nobody out.
            tokens = tokens or _add_token([])
            where = f"{settings.CONSOLE_URL} on {socket.gethostname()}"
            charge.write(Manager(tokens[-1], where, now_s), replacing=manager)
            _refuse_another(charge, charge.read(), _add_token(tokens))
    except NoAccess as remedy:
        return (f"{UNGUARDED} {remedy}",)
    return ()


def _refuse_another(charge: Charge, manager: Manager | None, tokens: Sequence[str]) -> None:
    if manager and manager.token not in tokens:
        raise AnotherInCharge(
            f"{Survey.DISPLACED}: {manager.where}, last seen at "
            f"{in_utc(datetime.fromtimestamp(manager.since_s, UTC))}. To replace it, or if this "
            f"database is a restored copy of its own, stop it and run `{charge.how_to_clear}`."
        )


def _tokens() -> list[str]:
    return Survey.objects.values_list("tokens", flat=True).first() or []


def _add_token(tokens: Sequence[str]) -> list[str]:
    kept = [*tokens[-2:], secrets.token_hex(16)]
    Survey.objects.update_or_create(id=1, defaults={"tokens": kept})
    return kept
