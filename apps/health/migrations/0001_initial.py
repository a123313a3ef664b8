import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("fleet", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="XidRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "xid",
                    models.PositiveSmallIntegerField(
                        unique=True, validators=[django.core.validators.MaxValueValidator(9999)]
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("record", "record only"),
                            ("take_out", "take the node out at once"),
                            ("link_fault", "NVLink: this node is at fault"),
                            ("link_error", "NVLink: at fault if it is first, and nothing else explains it"),
                            ("link_echo", "NVLink: an echo of a fault elsewhere"),
                        ],
                        max_length=20,
                    ),
                ),
                ("note", models.CharField(blank=True, max_length=200)),
            ],
            options={
                "verbose_name": "Xid rule",
                "ordering": ["xid"],
            },
        ),
        migrations.CreateModel(
            name="Brake",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("engaged_at", models.DateTimeField(blank=True, null=True)),
                ("reason", models.TextField(blank=True)),
                (
                    "reset_after",
                    models.BigIntegerField(default=0, help_text="The last signal before the last reset."),
                ),
            ],
            options={
                "verbose_name_plural": "brake",
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="one_brake")],
            },
        ),
        migrations.CreateModel(
            name="Incident",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("cause", models.TextField()),
                ("action", models.TextField(help_text="What was done.")),
                ("jobs", models.JSONField(default=list, help_text="The ids of the jobs that were on it.")),
                ("opened_by", models.CharField(max_length=200)),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_by", models.CharField(blank=True, max_length=200)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "node",
                    models.ForeignKey(
                        blank=True,
                        help_text="Empty for a rack.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="incidents",
                        to="fleet.node",
                    ),
                ),
                (
                    "rack",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="incidents", to="fleet.rack"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Signal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="The same for every repeat of it.", max_length=64, unique=True
                    ),
                ),
                (
                    "series",
                    models.CharField(
                        db_index=True, help_text="The same each time the alarm returns.", max_length=64
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("alertmanager", "Alertmanager"),
                            ("event", "Event"),
                            ("backend", "Backend"),
                            ("operator", "Operator"),
                        ],
                        max_length=20,
                    ),
                ),
                ("host", models.CharField(blank=True, help_text="The name as it was sent.", max_length=300)),
                ("kind", models.CharField(max_length=100)),
                ("xid", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("detail", models.TextField(blank=True)),
                (
                    "alarm",
                    models.CharField(
                        choices=[
                            ("record", "Record"),
                            ("take_out", "Take Out"),
                            ("link_fault", "Link Fault"),
                            ("link_error", "Link Error"),
                            ("link_echo", "Link Echo"),
                            ("fabric", "Fabric"),
                            ("not_ready", "Not Ready"),
                        ],
                        max_length=20,
                    ),
                ),
                ("in_window", models.BooleanField(default=False, help_text="It came during maintenance.")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("acted", "Acted"),
                            ("noted", "Noted"),
                            ("cleared", "Cleared"),
                            ("late", "Late"),
                            ("unknown_node", "Unknown Node"),
                        ],
                        db_index=True,
                        max_length=20,
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("received_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("resolved_at", models.DateTimeField(blank=True, null=True)),
                (
                    "incident",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evidence",
                        to="health.incident",
                    ),
                ),
                (
                    "node",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="signals",
                        to="fleet.node",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.AddConstraint(
            model_name="incident",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)), fields=("node",), name="one_node_incident"
            ),
        ),
        migrations.AddConstraint(
            model_name="incident",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None), ("node", None)),
                fields=("rack",),
                name="one_rack_incident",
            ),
        ),
    ]
