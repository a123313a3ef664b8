from django.apps.registry import Apps
from django.db import migrations, models


def keep_todays_costs(apps: Apps, _: object) -> None:
    """Give earlier attempts the policy of today, by which they were being shown."""
    policies = apps.get_model("control", "Policy")
    policy = policies.objects.first() or policies()
    apps.get_model("jobs", "Attempt").objects.update(
        restart_s=policy.restart_s, assumed_checkpoint_s=policy.assumed_checkpoint_s
    )


class Migration(migrations.Migration):
    dependencies = [("control", "0001_initial"), ("jobs", "0013_set_aside")]

    operations = [
        migrations.AddField(
            model_name="attempt",
            name="restart_s",
            field=models.PositiveIntegerField(default=0, help_text="The policy's, when it started."),
        ),
        migrations.AddField(
            model_name="attempt",
            name="assumed_checkpoint_s",
            field=models.PositiveIntegerField(default=0, help_text="The policy's, when it started."),
        ),
        migrations.AddField(
            model_name="attempt",
            name="first_checkpoint_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="launch",
            name="started_at",
            field=models.DateTimeField(blank=True, help_text="When it was decided on.", null=True),
        ),
        migrations.AddIndex(
            model_name="job", index=models.Index(fields=["priority", "id"], name="jobs_by_priority")
        ),
        migrations.AddIndex(model_name="job", index=models.Index(fields=["gpus", "id"], name="jobs_by_size")),
        migrations.AddIndex(
            model_name="job", index=models.Index(fields=["submitted_at", "id"], name="jobs_by_age")
        ),
        migrations.RunPython(keep_todays_costs, migrations.RunPython.noop),
    ]
