from django.apps.registry import Apps
from django.db import migrations, models


def keep_open(apps: Apps, _: object) -> None:
    """A profile with no teams was open to all."""
    apps.get_model("jobs.Profile").objects.filter(teams=None).update(is_open_to_all=True)


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_limits_and_token_lifetimes"),
        ("jobs", "0014_attempt_costs_and_sorts"),
    ]

    operations = [
        migrations.AddField(
            model_name="profile",
            name="is_open_to_all",
            field=models.BooleanField(
                default=False,
                help_text="Every job may use it and its secrets. It then has no teams.",
                verbose_name="open to all",
            ),
        ),
        migrations.AlterField(
            model_name="profile",
            name="teams",
            field=models.ManyToManyField(
                blank=True,
                help_text="Those whose jobs may use it.",
                related_name="profiles",
                to="accounts.team",
            ),
        ),
        migrations.RunPython(keep_open, migrations.RunPython.noop),
    ]
