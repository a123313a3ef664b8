"""Settings read from the environment. An empty variable counts as unset."""

import ipaddress
import os
import re
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

DEFAULT_PORT = 8000


class CannotStart(SystemExit):
    """Ends the process with one line and no traceback, whichever program was loading the settings."""

    def __init__(self, message: str) -> None:
        super().__init__(f"Error: {' '.join(message.split())}")


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def set_default(name: str, value: str) -> None:
    if not text(name):
        os.environ[name] = value


def choice(name: str, choices: list[str], default: str) -> str:
    value = text(name).lower() or default
    if value not in choices:
        raise CannotStart(f"{name} must be one of {', '.join(choices)}, not {text(name)!r}.")
    return value


def flag(name: str, default: bool = False) -> bool:
    yes, no = ["1", "true", "yes"], ["0", "false", "no"]
    return choice(name, yes + no, default="1" if default else "0") in yes


def days(name: str, default: int) -> timedelta | None:
    """Read a variable as a number of days. Returns None for 0, which means for ever."""
    if not re.fullmatch("[0-9]{1,5}", value := text(name) or str(default)):
        raise CannotStart(f"{name} must be a number of days up to 99999, or 0 for ever, not {value!r}.")
    return timedelta(days=int(value)) or None


def url(name: str, schemes: list[str], default: str = "") -> SplitResult | None:
    if not (value := text(name) or default):
        return None
    try:
        parts = urlsplit(value)
        _ = parts.port  # Raises unless it is a number.
        if parts.scheme in schemes:
            return parts
    except ValueError:
        pass
    # The value is not repeated, as it may hold a password.
    raise CannotStart(f"{name} must be a URL such as {schemes[0]}://HOST:PORT.")


def console_url() -> SplitResult:
    parts = url("RACKCONSOLE_URL", ["https", "http"], default=f"http://127.0.0.1:{DEFAULT_PORT}")
    if not parts or not parts.hostname or parts.username or parts.path.strip("/") or parts.query:
        raise CannotStart(
            "RACKCONSOLE_URL must be a scheme and host only, such as https://racks.example.com."
        )
    return parts


def broker_url() -> str:
    return text("CELERY_BROKER_URL") if url("CELERY_BROKER_URL", ["redis", "rediss"]) else ""


def prometheus_url() -> str:
    name = "RACKCONSOLE_PROMETHEUS_URL"
    if (parts := url(name, ["https", "http"])) and not parts.hostname:
        raise CannotStart(f"{name} must be a URL such as https://HOST:PORT.")
    return text(name)


def database_url() -> SplitResult | None:
    return url("DATABASE_URL", ["postgresql", "postgres"])


def postgres() -> dict[str, Any] | None:
    import dj_database_url

    if not database_url():
        return None
    try:
        database = dj_database_url.parse(text("DATABASE_URL"), conn_max_age=600, conn_health_checks=True)
    except ValueError:
        raise CannotStart("DATABASE_URL cannot be read. Percent-encode any special characters.") from None
    if not database.get("NAME"):
        raise CannotStart("DATABASE_URL must name a database, as in postgresql://HOST/NAME.")
    database["DISABLE_SERVER_SIDE_CURSORS"] = True  # Behind PgBouncer, one is lost with its session.
    return {**database, "OPTIONS": {"connect_timeout": 10, **database.get("OPTIONS", {})}}


def data_dir() -> Path:
    default = Path(text("XDG_DATA_HOME") or "~/.local/share", "rackconsole")
    return Path(os.environ.get("RACKCONSOLE_DATA_DIR") or default).expanduser().absolute()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
