"""The Celery app: which loop runs on which queue, and how often beat wakes it."""

import time
from dataclasses import dataclass
from functools import cache
from typing import Any

from celery import Celery, Task, beat, signals
from celery.exceptions import Ignore
from django.conf import settings
from django.core.signals import request_started
from django.db import close_old_connections
from django.db.backends.signals import connection_created

from apps import clock
from apps.loops import outages, queues
from apps.loops.beside import Beside


@dataclass(frozen=True)
class Loop:
    task: str
    queue: str
    every_s: int


LOOPS = [
    Loop("sync", "backend", every_s=1),
    Loop("triage", "decisions", every_s=1),
    Loop("recover", "decisions", every_s=2),
    Loop("schedule", "decisions", every_s=5),
    Loop("defrag", "decisions", every_s=2),
    Loop("webhooks", "slow", every_s=2),
    Loop("tell", "slow", every_s=3),
    Loop("flag", "slow", every_s=5),
    Loop("suggest", "slow", every_s=60),
    Loop("sample", "slow", every_s=60),
    Loop("replay", "slow", every_s=2),
    Loop("activity", "slow", every_s=120),
    Loop("prune", "slow", every_s=600),
    Loop("demo", "slow", every_s=2),
]
QUEUES = sorted({loop.queue for loop in LOOPS})

# One process polls its own memory: this is the longest that a wake-up waits for an idle worker.
IN_MEMORY = {
    "broker_url": "memory://localhost",
    "broker_transport_options": {"polling_interval": 0.03},
}
# A request must not hang on a broker that is down. Beat repeats whatever was lost.
FAIL_FAST = {"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 1}
# Nor need Redis keep a wake-up until a worker has acknowledged it, which fails loudly in an outage.
UNACKNOWLEDGED = {"ack_emulation": False}


_beside = cache(Beside)


class WakeUp(Task):  # type: ignore[type-arg]
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._would_hold_up_other_queues():
            _beside().run(self)
            raise Ignore  # It has not succeeded yet.
        try:
            return self.run(*args, **kwargs)
        except outages.DATABASE_TROUBLE as error:
            outages.warn("The loops are waiting for the database", error)
            raise Ignore from None  # It did not succeed, and beat will send it again.

    def _would_hold_up_other_queues(self) -> bool:
        came_from = (self.request.delivery_info or {}).get("routing_key")
        return came_from == "slow" and len(self.app.amqp.queues.consume_from) > 1


class Scheduler(beat.Scheduler):
    """Wakes each loop at the start and then once in each period, by a clock that does not step."""

    def setup_schedule(self) -> None:
        super().setup_schedule()
        self._next_s = dict.fromkeys(self.app.conf.beat_schedule, time.monotonic())

    def tick(self, *_: Any, **__: Any) -> float:
        for task, entry in self.app.conf.beat_schedule.items():
            if (late_s := time.monotonic() - self._next_s[task]) >= 0:
                self._next_s[task] += (late_s // entry["schedule"] + 1) * entry["schedule"]
                queues.send(task)
        return min(self._next_s.values()) - time.monotonic()


def create_app() -> Celery:
    # Celery's Django fixup puts the working folder on sys.path, where any file could shadow a library.
    app: Celery = Celery("rackconsole", fixups=[], task_cls=f"{__name__}:WakeUp", set_as_current=False)
    is_wanted = {"demo": settings.DEMO, "activity": bool(settings.PROMETHEUS_URL)}
    app.conf.update(
        broker_url=settings.CELERY_BROKER_URL,
        broker_transport_options=FAIL_FAST | UNACKNOWLEDGED,
        broker_connection_max_retries=None,  # Workers do wait for it to come back.
        task_publish_retry=False,
        task_routes={loop.task: {"queue": loop.queue} for loop in LOOPS},
        task_ignore_result=True,
        result_expires=None,
        # Under a prefetch limit, a worker with no event loop stalls for seconds between tasks.
        worker_prefetch_multiplier=0,
        worker_cancel_long_running_tasks_on_connection_loss=True,  # Or Celery warns at each outage.
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        beat_scheduler="rackconsole.celery:Scheduler",
        beat_schedule={
            loop.task: {"task": loop.task, "schedule": loop.every_s}
            for loop in LOOPS
            if is_wanted.get(loop.task, True)
        },
    )
    app.autodiscover_tasks(
        [
            "apps.control",
            "apps.activity",
            "apps.reports",
            "apps.replays",
            "apps.webhooks",
            "apps.retention",
            "apps.demo",
        ]
    )
    if not settings.CELERY_BROKER_URL:
        app.conf.update(IN_MEMORY)
    return app


@signals.task_prerun.connect
@signals.task_postrun.connect
def drop_stale_connections(task: Any, **_: object) -> None:
    """Close broken or old database connections around each task, as Django does around each request."""
    if not task.request.is_eager:
        close_old_connections()


@signals.task_prerun.connect
def watch_the_clock(task: Any, **_: object) -> None:
    if not task.request.is_eager:
        clock.watch()


@signals.task_prerun.connect
def limit_stalls(**_: object) -> None:
    """Limit how long this process may stall in a transaction. Migrations and restores do not call it."""
    if settings.CELERY_BROKER_URL:
        connection_created.connect(outages.limit_stalls)


request_started.connect(limit_stalls)
app = create_app()
