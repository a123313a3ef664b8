"""The table that says what each Xid means for the scheduler."""

from django.apps.registry import Apps
from django.db import transaction

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.audit.services import record
from apps.health.models import XidAction, XidRule

DEFAULTS = [
    (XidAction.RECORD, "the application's trouble", [8, 13, 31, 32, 94]),
    (XidAction.RECORD, "", [43, 63, 92, 121, 137, 157]),
    (XidAction.RECORD, "follows another error", [45]),
    (XidAction.RECORD, "names the recovery that another error needs", [154]),
    (XidAction.TAKE_OUT, "", [48, 62, 64, 79, 95, 110, 119, 120, 136, 140, 143, 155, 156, 158]),
    (XidAction.TAKE_OUT, "NVIDIA's sources disagree on this one", [109]),
    (XidAction.LINK_FAULT, "", [149]),
    (XidAction.LINK_ERROR, "", [74, 144, 146, 147, 148, 150]),
    (XidAction.LINK_ECHO, "", [145]),
]


def add_defaults(apps: Apps | None = None, **_: object) -> None:
    """Add the missing default rules after each migration. Those that an admin has changed stay."""
    if apps and "health" not in apps.app_configs:  # Its tables are not there yet.
        return
    rules = [XidRule(xid=xid, action=action, note=note) for action, note, xids in DEFAULTS for xid in xids]
    XidRule.objects.bulk_create(rules, ignore_conflicts=True)


@transaction.atomic
def set_rule(xid: int, actor: Actor, action: str, note: str = "") -> XidRule:
    require(actor, Role.ADMIN)
    rule, _ = XidRule.objects.update_or_create(xid=xid, defaults={"action": action, "note": note})
    record(actor, "changed", "Xid rule", rule, action)
    return rule
