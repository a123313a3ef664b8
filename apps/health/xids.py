"""The table that says what each Xid means for the scheduler."""

from collections.abc import Mapping

from django.apps.registry import Apps
from django.db import transaction

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.audit.changes import record_change, stored_values
from apps.health.models import LINK_ALARMS, Alarm, Source, XidAction, XidRule
from apps.health.reports import KINDS, Report

ECHO_XID = 145
DEFAULTS = [
    (XidAction.RECORD, "the application's trouble", [8, 13, 31, 32, 94]),
    (XidAction.RECORD, "", [43, 63, 92, 121, 137, 157]),
    (XidAction.RECORD, "follows another error", [45]),
    (XidAction.AS_ASKED, "names the recovery that another error needs", [154]),
    (XidAction.TAKE_OUT, "", [46, 48, 62, 64, 79, 95, 110, 119, 120, 136, 140, 143, 151, 155, 156, 158, 159]),
    (XidAction.TAKE_OUT, "NVIDIA's sources disagree on this one", [109]),
    (XidAction.LINK_FAULT, "", [149]),
    (XidAction.LINK_ERROR, "", [74, 144, 146, 147, 148, 150]),
    (XidAction.LINK_ECHO, "", [ECHO_XID]),
]


def alarm_of(report: Report, actions: Mapping[int, str]) -> Alarm:
    """Return what a report amounts to, by its Xid's action in the table and by its own words."""
    if report.xid is None:
        return KINDS[report.kind]
    # A node condition is set only for a fatal error, so there an Xid with no rule is one.
    action = actions.get(report.xid, Alarm.TAKE_OUT if report.source == Source.CONDITION else Alarm.RECORD)
    if action == XidAction.AS_ASKED:
        return Alarm.TAKE_OUT if report.grave else Alarm.RECORD
    if report.nonfatal and action in LINK_ALARMS:
        return Alarm.LINK_ECHO
    if report.grave and report.xid == ECHO_XID and action == XidAction.LINK_ECHO:
        return Alarm.LINK_FAULT
    return Alarm(action)


def add_defaults(apps: Apps | None = None, **_: object) -> None:
    """Fill an empty table. One that is in use is the admin's, and only a data migration adds to it."""
    if apps and "health" not in apps.app_configs:  # Its tables are not there yet.
        return
    if XidRule.objects.exists():
        return
    rules = [XidRule(xid=xid, action=action, note=note) for action, note, xids in DEFAULTS for xid in xids]
    XidRule.objects.bulk_create(rules, ignore_conflicts=True)


@transaction.atomic
def set_rule(xid: int, actor: Actor, action: str, note: str = "") -> XidRule:
    require(actor, Role.ADMIN)
    before = stored_values(XidRule.objects.filter(xid=xid).first() or XidRule())
    rule, _ = XidRule.objects.update_or_create(xid=xid, defaults={"action": action, "note": note})
    record_change(actor, "Xid rule", rule, before)
    return rule
