import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    operations = [
        migrations.CreateModel(
            name="SentForm",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("sent_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("is_answered", models.BooleanField(default=False)),
                (
                    "led_to",
                    models.TextField(blank=True, help_text="Empty until it is answered, and if it crashed."),
                ),
            ],
        ),
    ]
