from celery import shared_task

from apps.replays import running


@shared_task(name="replay")
def replay() -> None:
    running.start()
