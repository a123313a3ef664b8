"""The Celery app: which loop runs on which queue, and how often beat wakes it."""

from dataclasses import dataclass
from typing import Any

from celery import Celery, Task, beat, signals
from celery.exceptions import Ignore
from django.conf import settings
from django.core.signals import request_started
from django.db import close_old_connections
from django.db.backends.signals import connection_created

from apps.loops import outages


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


class WakeUp(Task):  # type: ignore[type-arg]
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self.run(*args, **kwargs)
        except outages.DATABASE_TROUBLE as error:
            outages.warn("The loops are waiting for the database", error)
            raise Ignore from None  # It did not succeed, and beat will send it again.


class Scheduler(beat.Scheduler):
    """A beat scheduler that keeps no file, and logs no traceback for a task that it cannot send."""

    def apply_async(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().apply_async(*args, **kwargs)
        except beat.SchedulingError as error:
            outages.warn("Beat is waiting for the broker", error)
            return None


def create_app() -> Celery:
    # Celery's Django fixup puts the working folder on sys.path, where any file could shadow a library.
    app: Celery = Celery("rackconsole", fixups=[], task_cls=f"{__name__}:WakeUp", set_as_current=False)
    is_wanted = {"demo": settings.DEMO, "activity": bool(settings.PROMETHEUS_URL)}
    app.conf.update(
        broker_url=settings.CELERY_BROKER_URL,
        broker_transport_options=FAIL_FAST,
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
            loop.task: {"task": loop.task, "schedule": loop.every_s, "options": {"expires": loop.every_s}}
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
def limit_stalls(**_: object) -> None:
    """Limit how long this process may stall in a transaction. Migrations and restores do not call it."""
    if settings.CELERY_BROKER_URL:
        connection_created.connect(outages.limit_stalls)


request_started.connect(limit_stalls)
app = create_app()
