"""Timeouts and warnings for a database or broker that goes away, and for peers that freeze."""

import logging
import time
from typing import Any

from django.db import InterfaceError, InternalError, OperationalError

logger = logging.getLogger(__name__)

DATABASE_TROUBLE = (OperationalError, InterfaceError, InternalError)
"""A lost session, a deadlock or a full disk: it may pass, and is no job's fault."""
STALL_MS = 10_000
TIMEOUTS = (
    "idle_in_transaction_session_timeout",
    "tcp_user_timeout",  # For a freeze in the middle of a long answer, when the session is not idle.
    "lock_timeout",
)
REPEAT_AFTER_S = 30

_warned_at: dict[str, float] = {}


def limit_stalls(connection: Any, **_: object) -> None:
    """Set PostgreSQL's timeouts, so that a frozen process cannot hold locks or block others for ever."""
    if connection.vendor == "postgresql":
        connection.connection.execute("; ".join(f"SET {name} = {STALL_MS}" for name in TIMEOUTS))


def warn(what: str, error: BaseException) -> None:
    """Log a one-line warning, at most once in `REPEAT_AFTER_S`, since the loops retry every second."""
    now = time.monotonic()
    if what not in _warned_at or now - _warned_at[what] >= REPEAT_AFTER_S:
        _warned_at[what] = now
        logger.warning("%s: %s", what, str(error).partition("\n")[0])
