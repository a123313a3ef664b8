from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate


class ControlConfig(AppConfig):
    name = "apps.control"

    def ready(self) -> None:
        from apps.control.decider import triggers

        pre_migrate.connect(triggers.before_migrating, sender=self)
        post_migrate.connect(triggers.after_migrating, sender=self)
