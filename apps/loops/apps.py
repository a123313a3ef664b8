from celery.signals import task_success
from django.apps import AppConfig


class LoopsConfig(AppConfig):
    name = "apps.loops"

    def ready(self) -> None:
        from apps.loops.pulse import on_task_success

        task_success.connect(on_task_success)
