import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Node",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                (
                    "health",
                    models.CharField(
                        choices=[
                            ("healthy", "healthy"),
                            ("suspect", "suspect"),
                            ("unknown", "unknown"),
                            ("failed", "failed"),
                        ],
                        default="healthy",
                        max_length=10,
                    ),
                ),
                ("health_reason", models.TextField(blank=True)),
                ("health_since", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "needs_repair",
                    models.BooleanField(default=False, help_text="A signal or an operator took it out."),
                ),
                ("repaired_at", models.DateTimeField(blank=True, null=True)),
                ("retired", models.BooleanField(default=False)),
                ("gpu_count", models.PositiveSmallIntegerField(verbose_name="GPUs")),
                (
                    "condition",
                    models.CharField(
                        choices=[
                            ("ready", "ready"),
                            ("not_ready", "not ready"),
                            ("down", "down"),
                            ("off_fabric", "off fabric"),
                            ("gone", "gone"),
                        ],
                        default="ready",
                        max_length=10,
                    ),
                ),
                (
                    "blocked_by",
                    models.TextField(
                        blank=True, help_text="What keeps our work off it, on the cluster's side."
                    ),
                ),
                (
                    "relabelled_at",
                    models.DateTimeField(
                        blank=True, help_text="Since when its label is unlike its rack's.", null=True
                    ),
                ),
                ("installed_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Rack",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                (
                    "health",
                    models.CharField(
                        choices=[
                            ("healthy", "healthy"),
                            ("suspect", "suspect"),
                            ("unknown", "unknown"),
                            ("failed", "failed"),
                        ],
                        default="healthy",
                        max_length=10,
                    ),
                ),
                ("health_reason", models.TextField(blank=True)),
                ("health_since", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "needs_repair",
                    models.BooleanField(default=False, help_text="A signal or an operator took it out."),
                ),
                ("repaired_at", models.DateTimeField(blank=True, null=True)),
                ("retired", models.BooleanField(default=False)),
                (
                    "domain",
                    models.CharField(blank=True, help_text="What the cluster now calls it.", max_length=300),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Outage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "planned",
                    models.BooleanField(default=False, help_text="It began in a maintenance window."),
                ),
                (
                    "node",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="outages", to="fleet.node"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="node",
            name="rack",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="nodes", to="fleet.rack"
            ),
        ),
        migrations.CreateModel(
            name="Gpu",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.PositiveSmallIntegerField()),
                (
                    "node",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gpus",
                        to="fleet.node",
                    ),
                ),
            ],
            options={
                "verbose_name": "GPU",
                "constraints": [
                    models.UniqueConstraint(fields=("node", "index"), name="one_gpu_for_each_index")
                ],
            },
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("owner", models.CharField(max_length=200)),
                ("reason", models.TextField(blank=True)),
                ("starts_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ends_at", models.DateTimeField(blank=True, null=True)),
                (
                    "drains",
                    models.BooleanField(default=False, help_text="Movable jobs leave before it starts."),
                ),
                ("evicts", models.BooleanField(default=False, help_text="So do unmovable ones.")),
                ("released_at", models.DateTimeField(blank=True, null=True)),
                (
                    "node",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="holds",
                        to="fleet.node",
                    ),
                ),
                (
                    "rack",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="holds",
                        to="fleet.rack",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("node", None), ("rack", None), _connector="XOR"),
                        name="hold_on_a_node_or_a_rack",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("ends_at__gt", models.F("starts_at"))),
                        name="hold_ends_after_it_starts",
                    ),
                ],
            },
        ),
    ]
