from random import Random

from celery import shared_task

from apps.demo import live


@shared_task(name="demo")
def play_demo() -> None:
    live.tick(Random())
