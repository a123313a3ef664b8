from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("health", "0005_new_xids"),
    ]

    operations = [
        migrations.AddField(
            model_name="brake",
            name="has_old_signals",
            field=models.BooleanField(default=False, help_text="Some may have been pruned since."),
        ),
    ]
