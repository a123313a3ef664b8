from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_limits_and_token_lifetimes"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="session_salt",
            field=models.CharField(
                blank=True, editable=False, help_text="Changing it ends every session.", max_length=32
            ),
        ),
    ]
