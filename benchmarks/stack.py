"""Throwaway installations, with Django set up in this process too."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from statistics import quantiles

import psutil

from rackconsole import memory, startup
from tests.isolation import without_console_settings
from tests.servers import eventually, free_port, private_postgres, private_redis

PASSWORD = "benchmark"


@contextmanager
def installation() -> Iterator[None]:
    """Install on PostgreSQL and Redis for as long as the block lasts."""
    import django
    from django.core.management import call_command

    for name in os.environ.keys() - without_console_settings().keys():
        del os.environ[name]
    with (
        tempfile.TemporaryDirectory(prefix="rackconsole-benchmark-") as folder,
        private_postgres(durable=True) as database,
        private_redis() as broker,
    ):
        os.environ.update(
            DJANGO_SETTINGS_MODULE="rackconsole.settings",
            RACKCONSOLE_DATA_DIR=folder,
            DATABASE_URL=database,
            CELERY_BROKER_URL=broker,
            PYTHONWARNINGS="ignore:You're running the worker with superuser",
        )
        django.setup()
        call_command("migrate", verbosity=0)
        memory.tune()
        yield


@contextmanager
def sqlite_installation() -> Iterator[None]:
    """Install on SQLite for as long as the block lasts."""
    with tempfile.TemporaryDirectory(prefix="rackconsole-benchmark-") as folder:
        for name in ["DATABASE_URL", "CELERY_BROKER_URL"]:
            os.environ.pop(name, None)
        os.environ.update(RACKCONSOLE_DATA_DIR=folder, RACKCONSOLE_BACKEND="local")
        startup.open_database()
        memory.tune()
        yield


@contextmanager
def running(*arguments: str) -> Iterator[psutil.Popen]:
    """Run a Python module for as long as the block lasts."""
    with psutil.Popen([sys.executable, "-m", *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def web(application: str = "rackconsole.wsgi", workers: int = 2) -> Iterator[str]:
    """Run gunicorn for the block, and yield its URL."""
    port = free_port()
    options = ["--bind", f"127.0.0.1:{port}", "--workers", str(workers), "--log-level", "warning"]
    with running("gunicorn", application, *options) as server:
        eventually(server.net_connections)
        yield f"http://127.0.0.1:{port}"


@contextmanager
def loops() -> Iterator[None]:
    """Run a worker for each queue, and beat, for the block."""
    from rackconsole.celery import QUEUES

    with ExitStack() as stack:
        for role in [*(f"worker --pool solo --queues {queue}" for queue in QUEUES), "beat"]:
            stack.enter_context(running("celery", "--app", "rackconsole.worker", *role.split()))
        yield


def ask(url: str, route: str, token: str, body: object = None) -> dict:
    """GET an API route, or POST a body to it."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with closing(HTTPConnection(url.removeprefix("http://"))) as connection:
        method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, f"/api/v1/{route}", text, headers)
        answer = connection.getresponse()
        assert answer.status in (200, 201), answer.read()
        return json.load(answer)


def p95(samples: Sequence[float]) -> float:
    return quantiles(samples, n=20, method="inclusive")[-1]
