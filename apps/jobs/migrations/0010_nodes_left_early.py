from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0009_steering"),
    ]

    operations = [
        migrations.AddField(
            model_name="attempt",
            name="left_nodes",
            field=models.JSONField(
                blank=True, default=dict, help_text="By name, the Unix time when it left each node early."
            ),
        ),
    ]
