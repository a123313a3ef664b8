from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_limits_and_token_lifetimes"),
        ("jobs", "0006_mixed_fleets"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="attempt",
            name="seen_on",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="For an observed job, each node's name and its GPUs there.",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="external_id",
            field=models.CharField(blank=True, help_text="The cluster's UID for it.", max_length=400),
        ),
        migrations.AddField(
            model_name="job",
            name="external_name",
            field=models.CharField(
                blank=True, help_text="`namespace/name`, or Slurm's job id.", max_length=400
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="external_owner",
            field=models.CharField(
                blank=True, help_text="Its user on the cluster, if known.", max_length=200
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="origin",
            field=models.CharField(
                choices=[("console", "console"), ("observed", "observed")], default="console", max_length=10
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="seen",
            field=models.JSONField(
                blank=True, help_text="The `OtherJob` that the last survey found.", null=True
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="seen_digest",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AlterField(
            model_name="job",
            name="state",
            field=models.CharField(
                choices=[
                    ("queued", "Queued"),
                    ("starting", "Starting"),
                    ("running", "Running"),
                    ("stopping", "Stopping"),
                    ("succeeded", "Succeeded"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                    ("ended", "Ended, how is not known"),
                ],
                default="queued",
                max_length=10,
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("external_id",),
                name="one_job_for_each_uid",
            ),
        ),
    ]
