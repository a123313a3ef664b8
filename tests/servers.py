"""The outside programs that some tests need, each started privately and thrown away."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest
import redis

OTHER_NAMES = {"chromium": ["chromium-browser", "google-chrome"], "redis-server": ["valkey-server"]}
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


def require(program):
    """The program's path. Without it the test is skipped, or fails where everything should be installed."""
    # Debian keeps PostgreSQL's server programs off the PATH, and PgBouncer off all but root's.
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = os.pathsep.join([*os.get_exec_path(), *map(str, debian), "/usr/sbin"])
    for name in [program, *OTHER_NAMES.get(program, [])]:
        if found := shutil.which(name, path=path):
            return found
    return give_up(f"{program} is not installed")


def give_up(reason):
    """Skip the test, or fail it where everything should be installed."""
    (pytest.fail if os.environ.get("RACKCONSOLE_TEST_REQUIRE_ALL") == "1" else pytest.skip)(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(probe, timeout_s=90, every_s=0.1):
    """Poll until `probe()` gives something true, and return it. The timeout only stops a test that hangs."""
    result = within(timeout_s, probe, every_s)
    assert result, f"gave up waiting for {probe.__code__}"
    return result


def within(timeout_s, probe, every_s=0.1):
    """Poll until `probe()` gives something true or the time is up, and return the last that it gave."""
    deadline = time.monotonic() + timeout_s
    while not (result := probe()) and time.monotonic() < deadline:
        time.sleep(every_s)
    return result


@contextmanager
def private_postgres(*, durable=False):
    """Yield the URL of an empty database. Unless it is durable, a commit does not wait for the disk."""
    with postgres_server(durable=durable) as server:
        yield server.url


@contextmanager
def private_redis(port=None):
    """Yield the URL of an empty Redis."""
    with redis_server(port) as server:
        yield server.url


@contextmanager
def postgres_server(*, durable=False, inside=None, environment=None):
    initdb = Path(require("initdb")).resolve()
    port, password = free_port(), secrets.token_hex()
    url = f"postgresql://test:{password}@127.0.0.1:{port}/postgres"
    with tempfile.TemporaryDirectory(prefix="rackconsole-postgres-", dir=inside) as folder:
        Path(folder, "password").write_text(password)
        account = _account_for(folder)
        create = [initdb, "-D", "data", "-U", "test", "--pwfile=password", "-A", "password", "--no-sync"]
        create += ["--encoding=UTF8", "--no-locale"]
        subprocess.run(create, cwd=folder, check=True, stdout=subprocess.DEVNULL, **account)
        serve = [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        serve += [] if durable else ["-F"]
        options = account | {"env": os.environ | (environment or {})}
        with Server(url, serve, folder, lambda: psycopg.connect(url).close(), options) as server:
            yield server


@contextmanager
def private_pgbouncer(postgres_url):
    """Yield the URL of a transaction pool. It takes its sessions in turn, so a client meets each of them."""
    postgres, port = urlsplit(postgres_url), free_port()
    url = postgres_url.replace(f":{postgres.port}/", f":{port}/")
    settings = f"listen_addr=127.0.0.1 listen_port={port} unix_socket_dir= auth_type=plain auth_file=users"
    lines = ["[databases]", f"* = host=127.0.0.1 port={postgres.port}", "[pgbouncer]", *settings.split()]
    lines += ["pool_mode=transaction", "server_round_robin=1"]
    serve = [require("pgbouncer"), "pgbouncer.ini"]
    with tempfile.TemporaryDirectory(prefix="rackconsole-pgbouncer-") as folder:
        Path(folder, "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        Path(folder, "users").write_text(f'"{postgres.username}" "{postgres.password}"\n')
        with Server(url, serve, folder, lambda: psycopg.connect(url).close(), _account_for(folder)) as server:
            try:
                yield url
            finally:
                server.stop(signal.SIGKILL)  # INT would wait for open transactions.


def _account_for(folder):
    """Return Popen's arguments for a server that refuses to run as root, and give it the folder."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in folder, *Path(folder).iterdir():
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@contextmanager
def redis_server(port=None):
    port = port or free_port()
    url = f"redis://127.0.0.1:{port}/0"
    serve = [require("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory(prefix="rackconsole-redis-") as folder,
        redis.Redis.from_url(url) as client,
        Server(url, serve, folder, client.ping, {}) as server,
    ):
        yield server


class Server:
    """Can be stopped, and started again on the same port and folder."""

    def __init__(self, url, command, folder, connect, options):
        self.url = url
        self._command, self._folder, self._connect, self._options = command, folder, connect, options
        self._log = Path(folder, "log")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self._log.open("a") as log:
            self._process = subprocess.Popen(
                self._command, cwd=self._folder, stdout=log, stderr=log, **self._options
            )
        try:
            eventually(self._answers)
        except BaseException:
            self.stop()
            raise

    def stop(self, how=signal.SIGINT):
        """Unlike TERM, INT does not wait for PostgreSQL's clients."""
        self._process.send_signal(how)
        self._process.wait()

    def is_running(self):
        return self._process.poll() is None

    def _answers(self):
        assert self.is_running(), self._log.read_text()
        try:
            self._connect()
        except (psycopg.OperationalError, redis.ConnectionError):
            return False
        return True
