"""Stores the downtime of earlier incidents, which until now was read from the audit log each time."""

from typing import Any

from django.db import migrations

LAUNCHES = ("started", "replaced")
RECOVERY_STEPS = ("recovered", "requeued")
FOLLOWED = ("stopping", "stuck", *RECOVERY_STEPS, *LAUNCHES)


def store_downtime(apps: Any, schema_editor: Any) -> None:
    def rows(model: str) -> Any:
        return apps.get_model(model).objects.using(schema_editor.connection.alias)

    for incident in rows("health.Incident").exclude(jobs=[]):
        opened = rows("audit.Event").filter(kind="incident", subject=incident.id, action="opened").first()
        signals = incident.evidence.filter(outcome="acted").values_list("at", flat=True)
        for job in rows("jobs.Job").filter(id__in=incident.jobs if opened else []):
            starts = job.attempts.filter(started_at__lt=incident.opened_at).values_list(
                "started_at", flat=True
            )
            later = rows("audit.Event").filter(
                kind="job", subject=job.id, id__gt=opened.id, action__in=FOLLOWED
            )
            steps = _steps(list(later.order_by("id")), incident.ended_at)
            rows("health.Downtime").create(
                incident=incident,
                job=job,
                hit_at=max([min([incident.opened_at, *signals]), *starts]),
                stopped=bool(steps) or (job.state == "stopping" and not later),
                resumed_at=steps[-1].at if steps and steps[-1].action in LAUNCHES else None,
                recovery="; ".join(step.why for step in steps if step.action in RECOVERY_STEPS),
                steps=[(step.at.isoformat(), step.action, step.why) for step in steps],
            )


def _steps(events: list[Any], back_at: Any) -> list[Any]:
    """Keep the events up to the job's next launch, or none if it ran on until the hardware was back."""
    if events and back_at and events[0].action == "stopping" and events[0].at > back_at:
        return []
    launch = next((index for index, event in enumerate(events) if event.action in LAUNCHES), len(events))
    return events[: launch + 1]


class Migration(migrations.Migration):
    dependencies = [("health", "0002_downtime"), ("audit", "0002_index_by_subject")]
    operations = [migrations.RunPython(store_downtime, migrations.RunPython.noop)]
