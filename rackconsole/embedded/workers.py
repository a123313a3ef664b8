"""Real Celery workers and beat, as threads of this process."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from celery import Celery
from celery.beat import Service as Beat
from celery.worker import WorkController, state
from kombu.exceptions import OperationalError

from rackconsole.celery import QUEUES, app, create_app

# Any task may be cut short safely, so one that takes longer than this is not waited for.
STOP_TIMEOUT_S = 5

logger = logging.getLogger(__name__)


@contextmanager
def running(on_crash: Callable[[], None]) -> Iterator[None]:
    stopping = threading.Event()

    def start(name: str, run: Callable[[], None]) -> threading.Thread:
        def supervise() -> None:
            try:
                run()
            finally:
                if not stopping.is_set():
                    logger.critical("The %s thread has ended, so the server stops.", name)
                    on_crash()

        thread = threading.Thread(target=supervise, name=name, daemon=True)
        thread.start()
        return thread

    beat = Beat(app, scheduler_cls=app.conf.beat_scheduler)
    workers = {queue: _worker(queue) for queue in QUEUES}
    threads = []
    try:
        threads += [start(queue, partial(_work, worker)) for queue, worker in workers.items()]
        start("beat", beat.start)
        yield
    finally:
        stopping.set()
        beat.stop()
        _stop(threads)


def _worker(queue: str) -> WorkController:
    # An app listens on one set of queues, and a process has one event loop: so an app each, and no loop.
    own_app: Celery = create_app()
    return WorkController(
        app=own_app,
        hostname=f"{queue}@embedded",
        queues=[queue],
        pool_cls="solo",
        concurrency=1,
        use_eventloop=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )


def _work(worker: WorkController) -> None:
    worker.app.set_current()
    worker.start()


def _stop(workers: list[threading.Thread]) -> None:
    state.should_stop = 0  # type: ignore[assignment]  # An exit status; the stubs say None.
    deadline = time.monotonic() + STOP_TIMEOUT_S
    for worker in workers:
        # An idle worker sees the flag only after a message or two seconds, so send one that does nothing.
        with suppress(OperationalError):
            for _ in range(2):
                app.send_task("celery.accumulate", queue=worker.name)
    for worker in workers:
        worker.join(max(0, deadline - time.monotonic()))
