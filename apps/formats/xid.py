"""The Xid errors that NVIDIA's driver writes to the kernel log, as dmesg, syslog or the journal show them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

OFF_THE_BUS_XID = 79
RECOVERY_XID = 154
_LINES_OF_A_MESSAGE = 6
"""How far back the start of a message may be, with other drivers' lines in between."""
_GRAVE = re.compile(
    r"\bFatal +XC|action changed from .{1,60} to [^()]{0,12}\([^()]{0,30}(?i:reset|reboot|drain)"
)
_XID = re.compile(r"NVRM: Xid \([^()]{1,40}\): (?P<xid>[0-9]{1,4})(?:,|$)")
_CLOCK = re.compile(r"[0-9](?::[0-9]{2}:|\.[0-9]{3})")
_ZONED_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)")


@dataclass(frozen=True, slots=True)
class XidLine:
    xid: int
    text: str
    stamped: bool
    """It has a clock or an uptime, so its text tells it from a later error of the same kind."""
    at: datetime | None
    """Known only from a stamp with a time zone."""


def read_xids(data: bytes) -> list[XidLine]:
    """Return the Xid errors in a log, passing over its other lines. A GPU off the bus counts as Xid 79."""
    # A crash leaves runs of NULs in a log. Without its NULs, the driver's ASCII is the same in UTF-16 too.
    text = data.replace(b"\0", b"").decode("utf-8-sig", errors="ignore")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    errors = []
    for number, line in enumerate(lines):
        if found := _XID.search(line):
            errors.append(_xid_line(int(found["xid"]), line))
        elif "NVRM: " in line and "fallen off the bus" in line:
            errors += _off_the_bus(lines[max(0, number - _LINES_OF_A_MESSAGE) : number + 1])
    return errors


def is_grave(text: str) -> bool:
    """Return whether an error is marked Fatal, or its new recovery action is a reset, reboot or drain."""
    return _GRAVE.search(text) is not None


def is_nonfatal(text: str) -> bool:
    return " Nonfatal XC" in text


def _off_the_bus(lines: list[str]) -> list[XidLine]:
    """Read the message that ends in the last line, unless it only repeats the Xid before it."""
    ours = [line for line in lines if "NVRM: " in line]
    if "GPU has fallen" in ours[-1]:
        xids = [int(found["xid"]) for line in ours if (found := _XID.search(line))]
        return [] if OFF_THE_BUS_XID in xids else [_xid_line(OFF_THE_BUS_XID, ours[-1])]
    # In dmesg only the first of its three lines has a stamp.
    start = max((n for n, line in enumerate(ours) if "The NVIDIA GPU" in line), default=len(ours) - 1)
    rest = [line.partition("NVRM: ")[2] for line in ours[start + 1 :]]
    return [_xid_line(OFF_THE_BUS_XID, " ".join([ours[start], *rest]))]


def _xid_line(xid: int, line: str) -> XidLine:
    prefix = line.partition("NVRM: ")[0]
    return XidLine(xid, line, _CLOCK.search(prefix) is not None, _time(prefix))


def _time(prefix: str) -> datetime | None:
    if found := _ZONED_TIME.search(prefix):
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(found[0]).astimezone(UTC)
    return None
