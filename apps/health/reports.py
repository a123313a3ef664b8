"""Turns alerts, kernel log lines and node conditions into `Report`s."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from apps.clusters.view import Fault
from apps.formats.xid import XidLine, is_grave, is_nonfatal
from apps.health.models import Alarm, Source

KINDS = {"fabric": Alarm.FABRIC, "fatal": Alarm.TAKE_OUT, "note": Alarm.RECORD}
"""What a sender can report besides an Xid."""

HOST_LABELS = ("node", "Hostname", "hostname")
LONGEST_HOST = 300
LONGEST_DETAIL = 1000


@dataclass(frozen=True, slots=True)
class Report:
    source: Source
    hosts: tuple[str, ...]
    """Names that the node may go by, the likeliest first."""
    kind: str = "xid"
    xid: int | None = None
    detail: str = ""
    at: datetime | None = None
    id: str = ""
    """Tells this occurrence from others, as `at` does."""
    labels: tuple[tuple[str, str], ...] = ()
    """Tells alerts apart that resolve separately, such as those of a node's four GPUs."""
    resolved: bool = False
    nonfatal: bool = False
    grave: bool = False
    """It is marked Fatal, or asks for a reset, a reboot or a drain."""


def from_kernel(host: str, line: XidLine) -> Report:
    text = _storable(line.text, LONGEST_DETAIL)
    identity = text if line.stamped else ""
    return Report(
        Source.EVENT,
        (host,),
        "xid",
        line.xid,
        text,
        line.at,
        identity,
        nonfatal=is_nonfatal(line.text),
        grave=is_grave(line.text),
    )


def from_fault(host: str, fault: Fault) -> Report:
    """Read a node condition. It has no time, since one that still stands is never old news."""
    return Report(
        Source.CONDITION,
        (host,),
        kind="fatal" if fault.xid is None else "xid",
        xid=fault.xid,
        detail=_storable(f"{fault.name}: {fault.message}".removesuffix(": "), LONGEST_DETAIL),
        id=f"since {fault.since}",
        labels=(("condition", fault.name),),
        nonfatal=is_nonfatal(fault.message),
        grave=True,
    )


def from_alert(alert: object) -> Report | None:
    """Read an Alertmanager alert. Returns None if it is malformed or names no host."""
    if not isinstance(alert, dict):
        return None
    labels, notes = _texts(alert.get("labels")), _texts(alert.get("annotations"))
    hosts = tuple(labels[name][:LONGEST_HOST] for name in HOST_LABELS if labels.get(name))
    if not hosts:
        return None
    codes = (labels.get(name, "") for name in ("xid", "err_code"))
    xid = next((int(code) for code in codes if re.fullmatch("[0-9]{1,4}", code)), None)
    detail = notes.get("summary") or labels.get("err_msg") or labels.get("alertname", "")
    return Report(
        Source.ALERTMANAGER,
        hosts,
        kind="xid" if xid is not None else labels["kind"] if labels.get("kind") in KINDS else "note",
        xid=xid,
        detail=detail,
        at=_start(alert.get("startsAt")),
        labels=tuple(sorted(labels.items())),
        resolved=alert.get("status") == "resolved",
        grave=labels.get("recovery") == "needed" or is_grave(detail),
    )


def _texts(mapping: object) -> dict[str, str]:
    items = mapping.items() if isinstance(mapping, dict) else ()
    return {
        name: _storable(str(value), LONGEST_DETAIL) for name, value in items if isinstance(value, str | int)
    }


def _storable(text: str, longest: int) -> str:
    """Truncate text, and replace the NULs and lone surrogates that a database cannot store."""
    return text[:longest].replace("\0", "?").encode(errors="replace").decode().strip()


def _start(text: object) -> datetime | None:
    with suppress(ValueError, OverflowError):
        at = datetime.fromisoformat(str(text))
        if at.year > 1:  # Go writes a time that was never set as year 1.
            return at.replace(tzinfo=at.tzinfo or UTC).astimezone(UTC)
    return None
