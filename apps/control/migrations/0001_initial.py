import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("fleet", "0001_initial"),
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Survey",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("seen_at", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True, help_text="Why the latest try failed, if it did.")),
                ("warnings", models.JSONField(default=list)),
                ("other_jobs", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Plan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("proposed", "Proposed"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("aborted", "Aborted"),
                        ],
                        db_index=True,
                        default="proposed",
                        max_length=10,
                    ),
                ),
                (
                    "reason",
                    models.TextField(blank=True, help_text="Why it was aborted, or why it has no moves."),
                ),
                ("slice_nodes", models.PositiveSmallIntegerField()),
                (
                    "slices_wanted",
                    models.PositiveIntegerField(
                        blank=True, help_text="Empty for all that can be.", null=True
                    ),
                ),
                ("room", models.JSONField(default=list, help_text="The ids of the nodes that it opens.")),
                (
                    "before",
                    models.JSONField(
                        blank=True, help_text="The fleet's figures when it was made.", null=True
                    ),
                ),
                ("after", models.JSONField(blank=True, help_text="The figures that it promises.", null=True)),
                (
                    "automatic",
                    models.BooleanField(default=False, help_text="The scheduler made it and started it."),
                ),
                (
                    "is_advice",
                    models.BooleanField(
                        default=False, help_text="It moves other people's jobs, so we cannot run it."
                    ),
                ),
                ("abort_requested", models.BooleanField(default=False)),
                ("created_by", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "for_job",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="plans",
                        to="jobs.job",
                    ),
                ),
                (
                    "rack",
                    models.ForeignKey(
                        blank=True,
                        help_text="The rack to empty.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="fleet.rack",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "paused",
                    models.BooleanField(
                        default=False,
                        help_text="Start, restart and move nothing automatically. Running jobs go on.",
                    ),
                ),
                (
                    "defrag_mode",
                    models.CharField(
                        choices=[("off", "off"), ("suggest", "suggest"), ("automatic", "automatic")],
                        default="automatic",
                        max_length=10,
                    ),
                ),
                (
                    "spare_nodes",
                    models.PositiveIntegerField(
                        default=2,
                        help_text="Nodes that a rack keeps for a large slice.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "large_slice_nodes",
                    models.PositiveIntegerField(
                        default=8,
                        help_text="The smallest slice that has spares.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "short_grace_s",
                    models.PositiveIntegerField(
                        default=30,
                        help_text="For preempted jobs, and for the survivors of a fault.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "stuck_after_s",
                    models.PositiveIntegerField(
                        default=60,
                        help_text="How long past its grace we wait for a rank.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "moves_at_once",
                    models.PositiveIntegerField(
                        default=16,
                        help_text="Jobs that plans may be stopping at one time.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "moves_per_job",
                    models.PositiveIntegerField(
                        default=3,
                        help_text="Moves in one job's life.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "move_cooldown_s",
                    models.PositiveIntegerField(
                        default=600,
                        help_text="Time between two moves of one job.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "restart_s",
                    models.PositiveIntegerField(
                        default=300,
                        help_text="What a restart is taken to cost.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "assumed_checkpoint_s",
                    models.PositiveIntegerField(
                        default=3600,
                        help_text="The age of a checkpoint never reported.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "backfill_depth",
                    models.PositiveIntegerField(
                        default=200,
                        help_text="Refusals after which a pass stops looking.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "stall_after_s",
                    models.PositiveIntegerField(
                        default=900,
                        help_text="Silence after which heartbeats mean a stall.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "stall_restarts",
                    models.PositiveIntegerField(
                        default=2,
                        help_text="Restarts of a stalled job before it fails.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "not_ready_s",
                    models.PositiveIntegerField(
                        default=120,
                        help_text="How long a node may be not ready, or its fabric unhealthy.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "gather_s",
                    models.PositiveIntegerField(
                        default=5,
                        help_text="The quiet after which a rack's NVLink errors are read together.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "brake_nodes",
                    models.PositiveIntegerField(
                        default=5,
                        help_text="Alarming nodes that never engage the brake.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "brake_percent",
                    models.PositiveIntegerField(
                        default=2,
                        help_text="The same as a share of the fleet. The larger holds.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "brake_window_s",
                    models.PositiveIntegerField(
                        default=300,
                        help_text="How long a node that was taken out counts as alarming.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "flag_failures",
                    models.PositiveIntegerField(
                        default=3,
                        help_text="Failures that get a node flagged.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                (
                    "flag_days",
                    models.PositiveIntegerField(
                        default=7,
                        help_text="How long a failure counts toward that.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                    ),
                ),
                ("changed_at", models.DateTimeField(auto_now=True, null=True)),
            ],
            options={
                "verbose_name_plural": "policy",
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="one_policy")],
            },
        ),
        migrations.CreateModel(
            name="Move",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "other_job",
                    models.TextField(blank=True, help_text="In place of `job`, the name of someone else's."),
                ),
                ("attempt", models.PositiveIntegerField()),
                ("source", models.JSONField()),
                ("destination", models.JSONField(help_text="Empty if the job returns to the queue.")),
                ("cost_gpu_s", models.FloatField()),
                (
                    "step",
                    models.CharField(
                        choices=[
                            ("waiting", "waiting"),
                            ("under_way", "under way"),
                            ("done", "done"),
                            ("skipped", "skipped"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "plan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="moves", to="control.plan"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("plan", "job"), name="one_move_for_each_job")
                ],
            },
        ),
    ]
