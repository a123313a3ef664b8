"""Celery's entry points. Each may be lost or repeated."""

import time

from celery import shared_task

from apps.control.decider import deciding
from apps.control.models import Policy
from apps.control.reconciler import sync as syncing
from apps.control.services import plans, telling
from apps.health import flagging
from apps.health import triage as triaging
from apps.health.selectors import waiting
from apps.jobs.backend import is_cluster
from apps.loops import queues, turns
from apps.loops.wakeups import LoopName


@shared_task(name="recover")
def recover() -> None:
    _decide(LoopName.RECOVER)


@shared_task(name="defrag")
def defrag() -> None:
    _decide(LoopName.DEFRAG)


@shared_task(name="schedule")
def schedule() -> None:
    _decide(LoopName.SCHEDULE)


@shared_task(name="sync")
def sync() -> None:
    syncing.run()


@shared_task(name="triage")
def triage() -> None:
    if waiting().exists() and triaging.run(Policy.current().for_health(), turn_s=turns.TURN_S):
        queues.send("triage")


@shared_task(name="suggest")
def suggest() -> None:
    plans.suggest()


@shared_task(name="flag")
def flag() -> None:
    flagging.run(Policy.current().for_health())


@shared_task(name="tell")
def tell() -> None:
    if is_cluster():
        telling.run()


def _decide(loop: LoopName) -> None:
    """Take a turn at deciding. After a full one, signals do not wait for triage's place in the queue."""
    began_s = time.monotonic()
    deciding.run(loop)
    if time.monotonic() - began_s >= turns.TURN_S:
        triage.run()
