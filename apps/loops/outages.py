"""Timeouts and warnings for a database or broker that goes away, and for peers that freeze."""

import logging
import time
from collections.abc import Callable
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
    if connection.vendor != "postgresql":
        return
    session = connection.connection
    # A pooler greets us with a process id of its own making, and lends us a session for one transaction.
    if session.execute("SELECT pg_backend_pid()").fetchone() == (session.info.backend_pid,):
        session.execute("; ".join(f"SET {name} = {STALL_MS}" for name in TIMEOUTS))
    elif _limit_transaction not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _limit_transaction)


def _limit_transaction(
    execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]
) -> Any:
    """Send the timeouts along with a transaction's first statement. They end when the transaction does.

    A COPY or an `executemany` cannot carry them, so neither may be what opens a transaction.
    """
    if many or context["connection"].connection.info.transaction_status.name != "IDLE":
        return execute(sql, params, many, context)
    limits = "".join(f"SET LOCAL {name} = {STALL_MS}; " for name in TIMEOUTS)
    result = execute(limits + sql, params, many, context)
    for _ in TIMEOUTS:
        context["cursor"].nextset()
    return result


def warn(what: str, error: BaseException) -> None:
    """Log a one-line warning, at most once in `REPEAT_AFTER_S`, since the loops retry every second."""
    now = time.monotonic()
    if what not in _warned_at or now - _warned_at[what] >= REPEAT_AFTER_S:
        _warned_at[what] = now
        logger.warning("%s: %s", what, str(error).partition("\n")[0])
