"""How the console words figures, ages and refusals."""

from apps.engine.capacity import GpuClass

NO_RACK = "In no rack"

# In the order that bars are stacked: usable, then fragmented, then out of reach.
MEANINGS = {
    GpuClass.WORKING: "Owned by a job.",
    GpuClass.PLACEABLE: "Idle, where a whole slice of this size can start now.",
    GpuClass.SPARE: "Idle, and kept to repair a large slice in the same rack.",
    GpuClass.STRANDED: "Free, but in pieces too small for a slice of this size.",
    GpuClass.SPLIT: "Running a slice that spans racks, and so lacks NVLink.",
    GpuClass.HELD: "Unable to take work now: on hold, reserved, cordoned, suspect, or promised to a job.",
    GpuClass.FAILED: "On a failed node, or in a rack that is down.",
    GpuClass.UNKNOWN: "Without recent data, off the fabric, or in no rack.",
}


def sentence(words: object) -> str:
    text = str(words)
    return f"{text[:1].upper()}{text[1:]}{'' if text.endswith('.') else '.'}" if text else ""


def percent(ratio: float, places: int = 0) -> str:
    return f"{ratio:.{places}%}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h" if hours else f"{days} d"
    if hours:
        return f"{hours} h {minutes} min" if minutes else f"{hours} h"
    return f"{minutes} min" if minutes else f"{seconds} s"
