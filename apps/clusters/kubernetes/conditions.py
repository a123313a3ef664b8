"""The node conditions by which NVSentinel and node-problem-detector report a fault."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from apps.clusters.view import Fault

XID_CONDITION = "SysLogsXIDError"
FAULT_CONDITIONS = (
    # NVSentinel sets these only for what it holds to be fatal. Its watches of heat, power, NVLink error
    # rates and DCGM itself are left out, as they also trip on nodes whose jobs run well.
    *(XID_CONDITION, "SysLogsSXIDError", "SysLogsGPUFallenOff", "GpuNvswitchFatalWatch"),
    *(f"Gpu{part}Watch" for part in ("Mem", "Pcie", "Inforom", "Sm", "Mcu", "Pmu", "Driver")),
    # node-problem-detector's. Its ReadonlyFilesystem is left out: any mount sets it, even one pod's volume.
    "KernelDeadlock",
)
_XID = re.compile(r"ErrorCode:([0-9]{1,4})\b")


def chosen(setting: str) -> tuple[str, ...]:
    """Return the condition types in a list with commas, where `default` and `none` stand for lists too."""
    lists = {"default": FAULT_CONDITIONS, "none": ()}
    words = setting.replace(",", " ").split() or ["default"]
    return tuple(name for word in words for name in lists.get(word, (word,)))


def faults_in(status: Mapping[str, Any], types: Collection[str]) -> Iterator[Fault]:
    """Yield a fault for each condition of these types that is true, or one for each Xid that it lists."""
    for entry in status.get("conditions") or ():
        if (name := entry.get("type")) in types and str(entry.get("status")) == "True":
            message = str(entry.get("message") or entry.get("reason") or "")
            since = str(entry.get("lastTransitionTime") or "")
            parts = message.split(";") if name == XID_CONDITION else []
            xids = {int(code): part.strip() for part in parts for code in _XID.findall(part)}
            yield from (Fault(name, part, since, xid) for xid, part in xids.items())
            if not xids:
                yield Fault(name, message, since)
