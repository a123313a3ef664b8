from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0002_sizes"),
    ]

    operations = [
        migrations.AddField(
            model_name="node",
            name="failing_jobs",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="The jobs that got it flagged: they failed here, and ran well elsewhere.",
            ),
        ),
    ]
