import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0003_blame"),
        ("jobs", "0003_submit_keys"),
    ]

    operations = [
        migrations.AddField(
            model_name="attempt",
            name="failed_on",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                help_text="After the job's own error, the node of the rank that failed first.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="fleet.node",
            ),
        ),
        migrations.AddField(
            model_name="attempt",
            name="refundable_until",
            field=models.DateTimeField(
                blank=True,
                help_text="A fault on its nodes before then gives back the retry that it used.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="avoided",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="job",
            name="awaits_alert",
            field=models.BooleanField(default=False),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("failed_on__isnull", False)), fields=["ended_at"], name="failed_attempts"
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("refundable_until__isnull", False)),
                fields=["refundable_until"],
                name="retried_attempts",
            ),
        ),
    ]
