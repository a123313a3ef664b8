"""Start the parts in order, serve until told to stop, and stop them in reverse."""

import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import connection
from waitress.server import create_server

from rackconsole import data_folder, environment, startup
from rackconsole.embedded import address

# How long a second Ctrl-C is ignored, so that it cannot cut the clean-up short.
CLEAN_UP_S = 20


@contextmanager
def until_signalled() -> Iterator[None]:
    """Run the block until Ctrl-C, TERM or a closed terminal, and then leave it quietly."""
    deaf_until = 0.0

    def interrupt(*_: object) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + CLEAN_UP_S
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Respect nohup.
        signal.signal(signal.SIGHUP, interrupt)
    with suppress(KeyboardInterrupt):
        yield


@contextmanager
def opened(host: str, port: int) -> Iterator[socket.socket]:
    """Take the data folder and the port, then load Django. The apps can be imported only after this."""
    folder = data_folder.create(environment.data_dir())
    taken = f"Another server is using {folder}. Stop it, or set RACKCONSOLE_DATA_DIR to another folder."
    with data_folder.lock(folder / "server.lock", if_taken=taken), address.listen(host, port) as listener:
        for name, value in address.default_settings(host, *listener.getsockname()[:2]).items():
            environment.set_default(name, value)
        startup.open_database()
        startup.refuse_a_second_console()
        if connection.vendor == "sqlite":
            from apps.loops import lease

            # Nobody else has this folder, so any lease was left by a server that was killed.
            lease.release_all()
        yield listener


def run(listener: socket.socket, details: dict[str, str]) -> None:
    from rackconsole import limits
    from rackconsole.embedded import workers
    from rackconsole.wsgi import application

    crashed = threading.Event()

    def on_crash() -> None:
        crashed.set()
        os.kill(os.getpid(), signal.SIGTERM)

    connection.close()
    scheme = settings.CONSOLE_URL.partition(":")[0]
    # Waitress stores a whole body before Django sees any of it, so it needs the limit too.
    web = create_server(
        application,
        sockets=[listener],
        threads=8,
        url_scheme=scheme,
        asyncore_use_poll=True,
        max_request_body_size=limits.LARGEST_BODY_BYTES + 1,
        # Otherwise it drops the proxy's headers, which Django trusts with HTTPS.
        clear_untrusted_proxy_headers=scheme != "https",
    )
    with suppress(KeyboardInterrupt), workers.running(on_crash):
        lines = [f"  {label + ':':<10}{value}" for label, value in details.items()]
        lines = [f"rackconsole is running at {settings.CONSOLE_URL}", *lines, "Ctrl-C stops it.\n"]
        print("\n".join(lines), end="", flush=True)  # One write, or a worker's log could land inside a line.
        web.run()
    if crashed.is_set():
        raise SystemExit(1)
