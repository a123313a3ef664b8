import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0008_steered_jobs"),
    ]

    operations = [
        migrations.CreateModel(
            name="NodeList",
            fields=[
                ("digest", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("names", models.JSONField()),
            ],
        ),
        migrations.AddField(
            model_name="job",
            name="can_stop",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="job",
            name="outcome",
            field=models.CharField(
                blank=True,
                choices=[("succeeded", "succeeded"), ("failed", "failed"), ("cancelled", "cancelled")],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="stop_refused_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="told",
            field=models.TextField(
                blank=True, help_text="The `reason` that its owner was last given on the cluster."
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="waits_on",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="job",
            name="wanted_ranks",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="launch",
            name="stop_refusal",
            field=models.TextField(blank=True),
        ),
        migrations.AlterField(
            model_name="attempt",
            name="cause",
            field=models.CharField(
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
                    ("ended", "ended"),
                ],
                help_text="Why we stopped it.",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="launch",
            name="cause",
            field=models.CharField(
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
                    ("ended", "ended"),
                ],
                help_text="Why we stopped it.",
                max_length=12,
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="only_nodes",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="jobs",
                to="jobs.nodelist",
            ),
        ),
    ]
