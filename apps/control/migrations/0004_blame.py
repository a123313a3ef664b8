import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("control", "0003_tally"),
    ]

    operations = [
        migrations.AddField(
            model_name="policy",
            name="alert_wait_s",
            field=models.PositiveIntegerField(
                default=45,
                help_text="How long after a rank's error a signal may explain it.",
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(2147483647),
                ],
            ),
        ),
    ]
