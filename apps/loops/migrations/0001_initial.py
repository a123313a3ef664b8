from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Lease",
            fields=[
                ("name", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("epoch", models.PositiveBigIntegerField(default=0)),
                ("expires_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Loop",
            fields=[
                ("name", models.CharField(max_length=20, primary_key=True, serialize=False)),
                (
                    "due",
                    models.BooleanField(
                        default=False, help_text="Something happened that it has not looked at yet."
                    ),
                ),
                ("ran_at", models.DateTimeField(null=True)),
                (
                    "resumed_at",
                    models.DateTimeField(help_text="When it first ran after its last outage.", null=True),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
    ]
