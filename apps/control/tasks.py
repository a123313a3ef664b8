"""Celery's entry points. Each may be lost or repeated."""

from celery import shared_task

from apps.control.decider import deciding
from apps.control.models import Policy
from apps.control.reconciler import sync as syncing
from apps.control.services import plans, telling
from apps.health import flagging
from apps.health import triage as triaging
from apps.health.selectors import waiting
from apps.jobs.backend import is_cluster
from apps.loops.wakeups import LoopName


@shared_task(name="recover")
def recover() -> None:
    deciding.run(LoopName.RECOVER)


@shared_task(name="defrag")
def defrag() -> None:
    deciding.run(LoopName.DEFRAG)


@shared_task(name="schedule")
def schedule() -> None:
    deciding.run(LoopName.SCHEDULE)


@shared_task(name="sync")
def sync() -> None:
    syncing.run()


@shared_task(name="triage")
def triage() -> None:
    if waiting().exists():
        triaging.run(Policy.current().for_health())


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
