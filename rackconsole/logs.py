"""How every process writes its log: to standard error, as JSON or as text, with secrets taken out."""

import json
import logging
import re
import sys
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote, urlsplit

from rackconsole import environment

HIDDEN = "[hidden]"
SHORTEST_SECRET = 8
"""Our own secrets are looked for only if they are this long, as shorter ones would match ordinary words."""

# We log no secrets ourselves, but an error may quote anything. Each pattern keeps only its first group.
SECRETS = [
    re.compile(pattern)
    for pattern in [
        r"(://[^\s/:@]*:)\S+(?=@)",  # A password in a URL.
        r"(https?://[^\s/?]+[/?])\S+",  # A webhook's secret is its path.
        r"(\bBearer )\S+",
        r"(\brc_)[\w-]{20,}",  # An API token.
        r"()(?<![\w-])[\w-]{20,}:[\w-]{43}(?![\w-])",  # A job's token, or anything else that Django signed.
        r"""(?i)((?:password|secret|token|_key)['"]?(?:=|(?<=['"]): ?))(?:'[^']*'|"[^"]*"|\S+)""",
        r"""(\benv['"]?(?:=|: ?))[{\[].*""",  # A job's environment.
        r"(Failing row contains |CONTEXT: +(?:JSON data|COPY)).*",  # PostgreSQL quotes what it refuses.
    ]
]


class TextFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._own_secrets = _own_secrets()

    def format(self, record: logging.LogRecord) -> str:
        return self.without_secrets(super().format(record))

    def without_secrets(self, text: str) -> str:
        for secret in self._own_secrets:
            text = text.replace(secret, HIDDEN)
        for pattern in SECRETS:
            text = pattern.sub(rf"\1{HIDDEN}", text)
        return text


class JsonFormatter(TextFormatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": self.without_secrets(record.getMessage()),
        }
        if record.exc_info:
            entry["traceback"] = self.without_secrets(self.formatException(record.exc_info))
        return json.dumps(entry)


def config() -> dict[str, Any]:
    """Return the logging settings, for `logging.config.dictConfig`."""
    level = environment.choice("RACKCONSOLE_LOG_LEVEL", ["debug", "info", "warning", "error"], "warning")
    usual_format = "text" if sys.stderr.isatty() else "json"
    is_json = environment.choice("RACKCONSOLE_LOG_FORMAT", ["json", "text"], usual_format) == "json"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": {"()": JsonFormatter if is_json else TextFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
        "root": {"handlers": ["stderr"], "level": level.upper()},
        "loggers": {
            # Neither a refused request nor one that waits for a thread is the server's trouble.
            "django.request": {"level": "ERROR"},
            "waitress.queue": {"level": "ERROR"},
            # It would quote whole pods.
            "kubernetes": {"level": "WARNING"},
        },
    }


def take_over_from_celery() -> None:
    """Keep Celery from setting handlers and levels, and log the warnings that a worker gives at its start."""
    from celery import signals

    for signal in (signals.celeryd_init, signals.setup_logging):
        signal.connect(_capture_warnings)


def _capture_warnings(**_: object) -> None:
    logging.captureWarnings(True)


def _own_secrets() -> list[str]:
    """Return the secrets in our settings, longest first since one may contain another."""
    urls = [
        environment.database_url(),
        urlsplit(environment.broker_url()),
        urlsplit(environment.prometheus_url()),
    ]
    secrets = {unquote(url.password) for url in urls if url and url.password}
    names = ("PGPASSWORD", "RACKCONSOLE_SECRET_KEY", "RACKCONSOLE_OIDC_CLIENT_SECRET")
    secrets |= {environment.text(name) for name in names}
    return sorted((secret for secret in secrets if len(secret) >= SHORTEST_SECRET), key=len, reverse=True)
