from typing import Any

from django.db import migrations, models


def mark_observed(apps: Any, schema_editor: Any) -> None:
    """Count the one row that observed jobs used to share as observed, in the fleet's history too."""
    theirs = apps.get_model("reports", "TeamSample").objects.filter(team="(other people's jobs)")
    theirs.update(observed=models.F("working"))
    fleet = apps.get_model("reports", "FleetSample").objects
    for length_s, start_s, left_s in theirs.values_list("length_s", "start_s", "working"):
        # An interval has a row for each slice size that it was sampled at.
        rows = fleet.filter(length_s=length_s, start_s=start_s)
        for slice_nodes, working_s in list(rows.values_list("slice_nodes", "working")):
            rows.filter(slice_nodes=slice_nodes).update(observed=min(left_s, working_s))
            left_s -= min(left_s, working_s)


class Migration(migrations.Migration):
    dependencies = [
        ("reports", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="UserSample",
            fields=[
                ("length_s", models.BigIntegerField()),
                ("start_s", models.BigIntegerField()),
                ("failed", models.BigIntegerField()),
                ("unknown", models.BigIntegerField()),
                ("split", models.BigIntegerField()),
                ("working", models.BigIntegerField()),
                ("held", models.BigIntegerField()),
                ("placeable", models.BigIntegerField()),
                ("spare", models.BigIntegerField()),
                ("stranded", models.BigIntegerField()),
                ("restart", models.BigIntegerField()),
                ("lost", models.BigIntegerField()),
                (
                    "observed",
                    models.BigIntegerField(
                        db_default=0,
                        help_text="The part of working that observed jobs did. Their losses are not known.",
                    ),
                ),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "length_s",
                        "start_s",
                        "username",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("username", models.CharField(blank=True, max_length=200)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="fleetsample",
            name="observed",
            field=models.BigIntegerField(
                db_default=0,
                help_text="The part of working that observed jobs did. Their losses are not known.",
            ),
        ),
        migrations.AddField(
            model_name="racksample",
            name="observed",
            field=models.BigIntegerField(
                db_default=0,
                help_text="The part of working that observed jobs did. Their losses are not known.",
            ),
        ),
        migrations.AddField(
            model_name="teamsample",
            name="observed",
            field=models.BigIntegerField(
                db_default=0,
                help_text="The part of working that observed jobs did. Their losses are not known.",
            ),
        ),
        migrations.RunPython(mark_observed, migrations.RunPython.noop),
    ]
