"""How the console words figures, ages and refusals."""

from itertools import pairwise

from apps.engine.capacity import GpuClass

NO_RACK = "In no rack"
UNITS_S = {"d": 86_400, "h": 3600, "min": 60, "s": 1}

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
    """Word a length of time in its two largest units, rounded to the smaller."""
    seconds = max(0, seconds)
    for (large, large_s), (small, small_s) in pairwise(UNITS_S.items()):
        if seconds >= large_s:
            # Rounding may carry into the next unit up, as 59 min 59.6 s does.
            if (rounded_s := round(seconds / small_s) * small_s) != seconds:
                return duration(rounded_s)
            wholes, rest_s = divmod(rounded_s, large_s)
            return f"{wholes} {large} {rest_s // small_s} {small}" if rest_s else f"{wholes} {large}"
    return f"{round(seconds)} s" if round(seconds) < 60 else "1 min"


def roughly(seconds: float) -> str:
    """Word an age or an estimate. Past ten minutes, seconds would only flicker, or claim too much."""
    return duration(seconds if seconds < 600 else round(seconds / 60) * 60)
