"""The Xid errors that NVIDIA's driver writes to the kernel log, as dmesg, syslog or the journal show them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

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
    nonfatal: bool
    """NVLink errors say so themselves."""


def read_xids(data: bytes) -> list[XidLine]:
    """Return the Xid errors in a log, passing over its other lines."""
    # A crash leaves runs of NULs in a log. Without its NULs, the driver's ASCII is the same in UTF-16 too.
    text = data.replace(b"\0", b"").decode("utf-8-sig", errors="ignore")
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [_xid_line(line, found) for line in lines if (found := _XID.search(line))]


def _xid_line(line: str, found: re.Match[str]) -> XidLine:
    prefix, message = line[: found.start()], line[found.end() :]
    stamped = _CLOCK.search(prefix) is not None
    return XidLine(int(found["xid"]), line, stamped, _time(prefix), " Nonfatal XC" in message)


def _time(prefix: str) -> datetime | None:
    if found := _ZONED_TIME.search(prefix):
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(found[0]).astimezone(UTC)
    return None
