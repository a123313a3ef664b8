from celery import shared_task

from apps.reports import sampling


@shared_task(name="sample")
def sample() -> None:
    sampling.sample()
