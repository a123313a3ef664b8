from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("control", "0006_servers"),
    ]

    operations = [
        # Other people's jobs get rows at the next survey. Until then nothing may take their nodes for free.
        migrations.RunSQL("UPDATE control_survey SET seen_at = NULL", migrations.RunSQL.noop),
        migrations.RemoveField(
            model_name="survey",
            name="other_jobs",
        ),
    ]
