from django.apps import AppConfig
from django.db.models.signals import post_migrate


class HealthConfig(AppConfig):
    name = "apps.health"

    def ready(self) -> None:
        from apps.fleet import services as fleet
        from apps.health import incidents, xids

        post_migrate.connect(xids.add_defaults, sender=self)
        fleet.failed.connect(incidents.on_failed)
        fleet.repaired.connect(incidents.on_repaired)
