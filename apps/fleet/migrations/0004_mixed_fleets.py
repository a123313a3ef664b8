import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_limits_and_token_lifetimes"),
        ("fleet", "0003_blame"),
    ]

    operations = [
        migrations.AddField(
            model_name="hold",
            name="team",
            field=models.ForeignKey(
                blank=True,
                help_text="It is then a reservation: closed to all but this team.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="reservations",
                to="accounts.team",
            ),
        ),
        migrations.AddField(
            model_name="rack",
            name="alias",
            field=models.CharField(blank=True, help_text="The name that people use.", max_length=200),
        ),
        migrations.AddField(
            model_name="rack",
            name="gpu_type",
            field=models.CharField(blank=True, max_length=100, verbose_name="GPU type"),
        ),
        migrations.AddField(
            model_name="rack",
            name="spine",
            field=models.CharField(
                blank=True, help_text="The group of racks one network level up.", max_length=200
            ),
        ),
        migrations.AddField(
            model_name="sizes",
            name="by_type",
            field=models.JSONField(
                default=list, help_text="Each GPU type with the same three sizes, commonest first."
            ),
        ),
    ]
