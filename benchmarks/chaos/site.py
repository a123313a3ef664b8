"""A production installation whose every part can be killed and started again."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg.rows import namedtuple_row

from benchmarks.chaos.clock import private_clock
from benchmarks.chaos.disk import private_disk
from rackconsole.client import Client, ClientError
from tests.isolation import without_console_settings
from tests.servers import eventually, free_port, postgres_server, redis_server

WORKERS = 3
CELERY = ["celery", "--app", "rackconsole.worker"]


class Site:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        """Start the servers and migrate the database. Closing the stack removes them."""
        self.folder = folder
        self.console_clock, self.database_clock = (stack.enter_context(private_clock()) for _ in range(2))
        self.data_disk, self.database_disk = (stack.enter_context(private_disk()) for _ in range(2))
        self.postgres = stack.enter_context(
            postgres_server(inside=self.database_disk.path, environment=self.database_clock.environment)
        )
        self.redis = stack.enter_context(redis_server())
        self.address = f"127.0.0.1:{free_port()}"
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._started = 0
        self._connections: dict[int, psycopg.Connection[Any]] = {}
        self._environment = without_console_settings() | {
            **self.console_clock.environment,
            "DJANGO_SETTINGS_MODULE": "rackconsole.settings",
            "DATABASE_URL": self.postgres.url,
            "CELERY_BROKER_URL": self.redis.url,
            "RACKCONSOLE_DATA_DIR": str(self.data_disk.path / "data"),
            "RACKCONSOLE_LOCAL_COMMANDS": "1",
        }
        self._command("manage", "migrate")
        self._token = self._command("token", "chaos", "--role", "admin")

    def client(self) -> Client:
        return Client(f"http://{self.address}", self._token, timeout_s=30, retry_s=0)

    def start(self, role: str) -> str:
        """Start a process and return its name, which its sessions also have in pg_stat_activity."""
        arguments = {
            "web": ["gunicorn", "rackconsole.wsgi", "--bind", self.address, "--threads", "4"],
            "worker": [*CELERY, "worker", "--pool", "solo", "--queues", "decisions,backend,slow"],
            "beat": [*CELERY, "beat"],
        }[role]
        self._started += 1
        name = f"{role}-{self._started}"
        with self.log(name).open("w") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", *arguments],
                env=self._environment | {"PGAPPNAME": name},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return name

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def named(self, role: str) -> list[str]:
        return [name for name in list(self.processes) if name.startswith(role)]

    def signal(self, name: str, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, number)

    def kill(self, name: str) -> None:
        self.signal(name, signal.SIGKILL)
        self.processes.pop(name).wait()

    def answers(self) -> bool:
        with suppress(ClientError):
            return bool(self.client().fleet())
        return False

    def rows(self, query: str, *values: object) -> list[Any]:
        """Return a query's rows, or none while the database is down."""
        thread = threading.get_ident()
        for _ in range(2):  # The first try may only find that a restart has closed the connection.
            with suppress(psycopg.OperationalError):
                if thread not in self._connections or self._connections[thread].closed:
                    self._connections[thread] = psycopg.connect(
                        self.postgres.url, autocommit=True, row_factory=namedtuple_row
                    )
                return self._connections[thread].execute(query, values or None).fetchall()
        return []

    def close(self) -> None:
        for name in list(self.processes):
            self.kill(name)
        for connection in self._connections.values():
            connection.close()

    def _command(self, *arguments: str) -> str:
        command = [sys.executable, "-m", "rackconsole", *arguments]
        return subprocess.check_output(command, env=self._environment, text=True).strip()


@contextmanager
def running_site(folder: Path) -> Iterator[Site]:
    with ExitStack() as stack:
        site = Site(folder, stack)
        stack.callback(site.close)
        for role in ["web", "beat", *["worker"] * WORKERS]:
            site.start(role)
        eventually(site.answers)
        eventually(lambda: site.rows("SELECT 1 FROM loops_loop WHERE name = 'sync' AND ran_at IS NOT NULL"))
        yield site
