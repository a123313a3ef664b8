from django.apps.registry import Apps
from django.db import migrations, models


def add_new_xids(apps: Apps, schema_editor: object) -> None:
    """Bring a table that is in use up to date, leaving alone each Xid that an admin has had a hand in."""
    rules = apps.get_model("health", "XidRule").objects
    if not rules.exists():  # A new one is filled after the migrations.
        return
    edited = set(
        apps.get_model("audit", "Event").objects.filter(kind="Xid rule").values_list("subject", flat=True)
    )
    for xid in 46, 151, 159:
        if f"Xid {xid}" not in edited:
            rules.get_or_create(xid=xid, defaults={"action": "take_out"})
    if "Xid 154" not in edited:
        as_shipped = rules.filter(
            xid=154, action="record", note="names the recovery that another error needs"
        )
        as_shipped.update(action="as_asked")


def drop_new_action(apps: Apps, schema_editor: object) -> None:
    apps.get_model("health", "XidRule").objects.filter(action="as_asked").update(action="record")


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0001_initial"),
        ("health", "0004_repair"),
    ]

    operations = [
        migrations.AlterField(
            model_name="signal",
            name="source",
            field=models.CharField(
                choices=[
                    ("alertmanager", "Alertmanager"),
                    ("event", "Event"),
                    ("backend", "Backend"),
                    ("operator", "Operator"),
                    ("condition", "Condition"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="xidrule",
            name="action",
            field=models.CharField(
                choices=[
                    ("record", "record only"),
                    ("take_out", "take the node out at once"),
                    ("link_fault", "NVLink: this node is at fault"),
                    ("link_error", "NVLink: at fault if it is first, and nothing else explains it"),
                    ("link_echo", "NVLink: an echo of a fault elsewhere"),
                    ("as_asked", "take the node out if the line asks for a reset, a reboot or a drain"),
                ],
                max_length=20,
            ),
        ),
        migrations.RunPython(add_new_xids, drop_new_action),
    ]
