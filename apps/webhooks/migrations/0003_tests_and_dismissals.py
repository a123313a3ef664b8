import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("webhooks", "0002_check_port"),
    ]

    operations = [
        migrations.AddField(
            model_name="delivery",
            name="is_dismissed",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="created_at",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="When it was last queued."
            ),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="event_id",
            field=models.BigIntegerField(help_text="Null for a test.", null=True),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(
                    models.Q(("problem", ""), _negated=True),
                    ("event_id__isnull", False),
                    ("is_dismissed", False),
                ),
                fields=["webhook"],
                name="undelivered_deliveries",
            ),
        ),
    ]
