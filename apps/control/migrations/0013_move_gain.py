import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("control", "0012_changes"),
    ]

    operations = [
        migrations.AddField(
            model_name="policy",
            name="move_gain_gpu_hours",
            field=models.PositiveIntegerField(
                default=40,
                help_text="Waiting that a move must save, once many jobs have been moved.",
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(2147483647),
                ],
            ),
        ),
    ]
