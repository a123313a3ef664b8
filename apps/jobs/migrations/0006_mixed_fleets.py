from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0005_launch_times"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="gpu_type",
            field=models.CharField(blank=True, max_length=100, verbose_name="GPU type"),
        ),
        migrations.AddField(
            model_name="job",
            name="kept_gpu_type",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="job",
            name="node_gpus",
            field=models.PositiveSmallIntegerField(
                default=0, help_text="What each node must have. 0 for any."
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="same_spine",
            field=models.BooleanField(default=False),
        ),
    ]
