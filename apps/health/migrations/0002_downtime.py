import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("health", "0001_initial"),
        ("jobs", "0003_submit_keys"),
    ]

    operations = [
        migrations.CreateModel(
            name="Downtime",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "hit_at",
                    models.DateTimeField(
                        help_text="The first sign of the fault, or the attempt's start if later."
                    ),
                ),
                (
                    "stopped",
                    models.BooleanField(default=False, help_text="The incident kept it from running."),
                ),
                ("resumed_at", models.DateTimeField(blank=True, null=True)),
                ("recovery", models.TextField(blank=True, help_text="The steps that recovery chose for it.")),
                (
                    "steps",
                    models.JSONField(
                        default=list, help_text="The time, action and reason of each thing done to it."
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="downtime",
                        to="health.incident",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="jobs.job"
                    ),
                ),
            ],
            options={
                "ordering": ["job_id"],
                "constraints": [
                    models.UniqueConstraint(fields=("incident", "job"), name="one_downtime_for_each_job")
                ],
            },
        ),
    ]
