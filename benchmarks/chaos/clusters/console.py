"""A real `rackconsole serve` that can be killed, frozen and replaced."""

import os
import signal
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import psycopg

from rackconsole.client import Client
from tests.harness import Console
from tests.servers import eventually, private_postgres

SYNCING = "sync pass"
UNDER_WAY = f"""
    SELECT 'launch' FROM jobs_launch WHERE gone_at IS NULL AND state = 'pending'
    UNION SELECT CASE cause WHEN 'fault' THEN 'recovery' ELSE cause END
    FROM jobs_launch WHERE gone_at IS NULL AND cause IN ('fault', 'move')
    UNION SELECT '{SYNCING}' FROM loops_lease WHERE name = 'sync' AND expires_at IS NOT NULL
"""
# Jobs last seconds here, so they may be moved often, and so many failures must not engage the brake.
POLICY = {"move_cooldown_s": 0, "moves_per_job": 3, "brake_nodes": 1000}


class Server:
    def __init__(self, stack: ExitStack, folder: Path, env: Mapping[str, str], postgres: str | None) -> None:
        self._folder, self._postgres = folder, postgres
        self._env = {**env, **({"DATABASE_URL": postgres} if postgres else {})}
        self._main, self._standby = (stack.enter_context(self._console(it)) for it in ("console", "standby"))
        for console in self._main, self._standby:
            stack.callback(self._stop, console)
        self._main.start()
        self.client = Client(self._main.url, self._main.token(), timeout_s=60, retry_s=0)
        self.client.request("PATCH", "policy/", POLICY)
        self._database = stack.enter_context(closing(self._connect()))
        self.breakages = {"kill the console": self._killed, "freeze the console": self._frozen}
        if postgres:
            self.breakages["freeze the console until another takes over"] = self._replaced

    def under_way(self) -> frozenset[str]:
        return frozenset(work for (work,) in self._rows(UNDER_WAY))

    def last_survey(self) -> object:
        return self._rows("SELECT seen_at FROM control_survey WHERE seen_at IS NOT NULL")

    @contextmanager
    def _killed(self) -> Iterator[None]:
        self._stop(self._main)
        yield
        self._main.start()

    @contextmanager
    def _frozen(self) -> Iterator[None]:
        os.killpg(self._main.process.pid, signal.SIGSTOP)
        yield
        os.killpg(self._main.process.pid, signal.SIGCONT)

    @contextmanager
    def _replaced(self) -> Iterator[None]:
        """Have a second server work on the same database, so that the first thaws with a stale picture."""
        with self._frozen():
            before = self.last_survey()
            self._standby.start()
            eventually(lambda: self.last_survey() != before)
            yield
        time.sleep(2)
        self._stop(self._standby, signal.SIGINT)

    def _stop(self, console: Console, how: signal.Signals = signal.SIGKILL) -> None:
        """Stop a server and keep its log, which the next start would overwrite."""
        if console.process:
            assert console.process.poll() is None, f"the console ended by itself:\n{console.output}"
            console.stop(how)
            console.process = None
            with (console.folder.with_suffix(".log")).open("a") as log:
                log.write(console.output)

    def _console(self, name: str) -> Console:
        (self._folder / name).mkdir()
        return Console(self._folder / name, **self._env)

    def _connect(self) -> Any:
        if self._postgres:
            return psycopg.connect(self._postgres, autocommit=True)
        (path,) = self._main.data_dir.glob("*.sqlite3")
        return sqlite3.connect(f"file:{path}?mode=ro", uri=True)

    def _rows(self, query: str) -> list[Any]:
        return self._database.execute(query).fetchall()


@contextmanager
def running(folder: Path, env: Mapping[str, str], *, on_postgres: bool) -> Iterator[Server]:
    with ExitStack() as stack:
        server = Server(stack, folder, env, stack.enter_context(private_postgres()) if on_postgres else None)
        eventually(server.last_survey)
        yield server
