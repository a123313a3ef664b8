import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("health", "0006_old_signals"),
        ("jobs", "0010_nodes_left_early"),
    ]

    operations = [
        migrations.CreateModel(
            name="ObservedHit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("external_name", models.TextField()),
                ("team", models.TextField(blank=True)),
                ("owner", models.TextField(blank=True)),
                ("nodes", models.JSONField(help_text="The names of the incident's nodes that it was on.")),
                (
                    "attempt",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.attempt",
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="observed_jobs",
                        to="health.incident",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
    ]
