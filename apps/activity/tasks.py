import logging
import threading

from celery import shared_task
from django.conf import settings
from django.db import connection

from apps.activity import rounds
from apps.loops import outages

logger = logging.getLogger(__name__)
_under_way = threading.Lock()


@shared_task(name="activity")
def activity() -> None:
    """Start a round beside the worker, so that a slow Prometheus holds up no other task."""
    if settings.PROMETHEUS_URL and _under_way.acquire(blocking=False):
        threading.Thread(target=_run, name="activity", daemon=True).start()


def _run() -> None:
    try:
        rounds.run()
    except outages.DATABASE_TROUBLE as error:
        outages.warn("The loops are waiting for the database", error)
    except Exception:
        logger.exception("A round of GPU activity failed.")  # A thread's own report would hide no secrets.
    finally:
        _under_way.release()
        connection.close()
