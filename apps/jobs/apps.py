from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate

from apps.jobs import last_ids


class JobsConfig(AppConfig):
    name = "apps.jobs"

    def ready(self) -> None:
        pre_migrate.connect(last_ids.note, sender=self)
        post_migrate.connect(last_ids.restore, sender=self)
