import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("control", "0008_plan_gpu_type"),
        ("jobs", "0010_nodes_left_early"),
    ]

    operations = [
        migrations.AddField(
            model_name="move",
            name="observed_job",
            field=models.ForeignKey(
                blank=True,
                help_text="Its row, until pruned.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="jobs.job",
            ),
        ),
    ]
