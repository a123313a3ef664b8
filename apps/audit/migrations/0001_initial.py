import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.CharField(help_text="A user, or a loop.", max_length=200)),
                ("action", models.CharField(max_length=40)),
                (
                    "kind",
                    models.CharField(
                        help_text="What the subject is: a job, node, rack, plan and so on.", max_length=20
                    ),
                ),
                ("subject", models.CharField(help_text="Its id or name.", max_length=200)),
                ("why", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["-id"],
                "indexes": [models.Index(fields=["kind", "subject"], name="audit_event_kind_560a74_idx")],
            },
        ),
    ]
