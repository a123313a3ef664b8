from django.apps import AppConfig


class WiringConfig(AppConfig):
    name = "rackconsole"

    def ready(self) -> None:
        from rackconsole import alive, logs
        from rackconsole.celery import app

        # Services send tasks through `celery.current_app`, from any thread.
        app.set_default()
        logs.take_over_from_celery()
        alive.connect()
