import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("fleet", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200)),
                ("nodes", models.PositiveIntegerField()),
                ("slice_nodes", models.PositiveSmallIntegerField()),
                ("gpus", models.PositiveIntegerField(verbose_name="GPUs")),
                ("shares_node", models.BooleanField(default=False)),
                ("setup", models.TextField(blank=True)),
                ("run", models.TextField(blank=True)),
                ("env", models.JSONField(blank=True, default=dict)),
                ("workdir", models.CharField(blank=True, max_length=1000)),
                ("image", models.CharField(blank=True, max_length=500)),
                ("secrets", models.JSONField(blank=True, default=list)),
                ("time_limit_s", models.PositiveIntegerField(blank=True, null=True)),
                ("priority", models.IntegerField(default=0)),
                ("movable", models.BooleanField(default=False)),
                ("preemptible", models.BooleanField(default=False)),
                ("grace_s", models.PositiveIntegerField(default=120)),
                ("retries", models.PositiveSmallIntegerField(default=0)),
                (
                    "recovery",
                    models.CharField(
                        choices=[("restart", "restart"), ("replace", "replace"), ("none", "none")],
                        default="restart",
                        max_length=10,
                    ),
                ),
                ("submitted_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("cancel_requested", models.BooleanField(default=False)),
                (
                    "version",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="Raised by every edit, so that a decision made before it is not committed.",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("starting", "Starting"),
                            ("running", "Running"),
                            ("stopping", "Stopping"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("attempt", models.PositiveIntegerField(default=0)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("ran_s", models.FloatField(default=0, help_text="Over the attempts that have ended.")),
                ("retries_used", models.PositiveSmallIntegerField(default=0)),
                ("stalls", models.PositiveSmallIntegerField(default=0)),
                ("moves", models.PositiveIntegerField(default=0)),
                ("moved_at", models.DateTimeField(blank=True, null=True)),
                ("defrag_after", models.DateTimeField(blank=True, null=True)),
                ("forgiven_at", models.DateTimeField(blank=True, null=True)),
                ("displaced", models.BooleanField(default=False)),
                ("awaits_move", models.BooleanField(default=False)),
                ("ends_because", models.TextField(blank=True)),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="jobs",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="jobs",
                        to="accounts.team",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "let_in",
                    models.BooleanField(
                        default=False, help_text="It passed a reservation, and gives way to it."
                    ),
                ),
                ("checkpoint_at", models.DateTimeField(blank=True, null=True)),
                ("heartbeat_at", models.DateTimeField(blank=True, null=True)),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("cancel", "cancel"),
                            ("time_limit", "time limit"),
                            ("error", "error"),
                            ("stall", "stall"),
                            ("fault", "fault"),
                            ("maintenance", "maintenance"),
                            ("preemption", "preemption"),
                            ("move", "move"),
                        ],
                        help_text="Why we stopped it.",
                        max_length=12,
                    ),
                ),
                ("why", models.TextField(blank=True)),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempts",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Launch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rank", models.PositiveIntegerField()),
                ("gpu_mask", models.PositiveBigIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("stopping", "Stopping"),
                            ("gone", "Gone"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                (
                    "released",
                    models.BooleanField(
                        default=False,
                        help_text="Its job has moved on. If it is not gone, it is stuck and closes its node.",
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("cancel", "cancel"),
                            ("time_limit", "time limit"),
                            ("error", "error"),
                            ("stall", "stall"),
                            ("fault", "fault"),
                            ("maintenance", "maintenance"),
                            ("preemption", "preemption"),
                            ("move", "move"),
                        ],
                        help_text="Why we stopped it.",
                        max_length=12,
                    ),
                ),
                ("grace_s", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "stop_sent_at",
                    models.DateTimeField(blank=True, help_text="Its grace counts from here.", null=True),
                ),
                ("exit_code", models.IntegerField(blank=True, null=True)),
                (
                    "signalled",
                    models.BooleanField(default=False, help_text="Our stop reached it before it ended."),
                ),
                ("message", models.TextField(blank=True)),
                (
                    "misplaced",
                    models.TextField(blank=True, help_text="Why it is not where we put it, if so."),
                ),
                ("gone_at", models.DateTimeField(blank=True, null=True)),
                (
                    "attempt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="launches",
                        to="jobs.attempt",
                    ),
                ),
                (
                    "node",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="launches", to="fleet.node"
                    ),
                ),
                (
                    "rack",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="launches",
                        to="fleet.rack",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "launches",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.SlugField(
                        help_text="A job that names no profile gets the one called default.", unique=True
                    ),
                ),
                (
                    "options",
                    models.JSONField(
                        blank=True, default=dict, help_text="The backend's page in the docs lists them."
                    ),
                ),
                (
                    "secrets",
                    models.JSONField(
                        blank=True, default=list, help_text="The names of those that jobs may ask for."
                    ),
                ),
                (
                    "teams",
                    models.ManyToManyField(
                        blank=True,
                        help_text="With none, it is open to all.",
                        related_name="profiles",
                        to="accounts.team",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="job",
            name="profile",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="jobs",
                to="jobs.profile",
            ),
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rank", models.PositiveIntegerField()),
                ("is_next", models.BooleanField(default=False)),
                (
                    "gpu",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="claims",
                        to="fleet.gpu",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="claims", to="jobs.job"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("gpu", "is_next"), name="one_owner_and_one_next_owner")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(fields=("job", "number"), name="one_attempt_for_each_number"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)), fields=("job",), name="one_attempt_at_a_time"
            ),
        ),
        migrations.AddIndex(
            model_name="launch",
            index=models.Index(condition=models.Q(("gone_at", None)), fields=["state"], name="live_launches"),
        ),
        migrations.AddConstraint(
            model_name="launch",
            constraint=models.UniqueConstraint(
                condition=models.Q(("released", False)),
                fields=("attempt", "rank"),
                name="one_launch_for_each_rank",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("finished_at", None)), fields=["state"], name="unfinished_jobs"
            ),
        ),
    ]
