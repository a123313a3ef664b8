"""The marks for what a GPU's class cannot show: holds, maintenance to come, and reservations."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from apps.console.reserved import reservation_of, reservations_of
from apps.engine.model import Node, Rack
from apps.insight.bookings import Booking
from apps.words import count

HELD, WINDOW = "held", "window"
LEGEND = {
    HELD: "On hold",
    WINDOW: "Maintenance to come",
    "reserved": "Reserved for a team now",
    "reserved later": "Reserved later",
}

Windows = dict[int, datetime]
"""When the next maintenance begins, by the node's id."""


class Mark(NamedTuple):
    shape: str
    """Its CSS classes, and its key in `LEGEND`."""
    words: str
    label: str
    """The text under a rack's drawing."""
    short_label: str


def next_windows(racks: Iterable[Rack], closures: Iterable[Booking]) -> Windows:
    """Find each node's next window. `closures` must have the earliest first."""
    nodes_of = defaultdict(list, {rack.id: rack.nodes for rack in racks})
    windows: Windows = {}
    for booking in closures:
        if booking.is_ahead:
            for node_id in [it.id for it in booking.nodes] or [it.id for it in nodes_of[booking.rack.id]]:
                windows.setdefault(node_id, booking.starts_at)
    return windows


def shape_of(node: Node, windows: Windows) -> str:
    """Return the one shape to draw beside a node, if any. What is in force goes before what is to come."""
    reserved = reservation_of(node)
    if node.held:
        return HELD
    if node.id in windows and not node.reserved_for:
        return WINDOW
    return reserved.mark if reserved else ""


def marks_of(rack: Rack, windows: Windows) -> list[Mark]:
    marks = []
    if held := sum(node.held for node in rack.nodes):
        words = "on hold" if held == len(rack.nodes) else f"{count(held, 'node')} on hold"
        marks.append(Mark(HELD, words, words.capitalize(), "Hold"))
    if due := sum(node.id in windows for node in rack.nodes):
        part = "" if due == len(rack.nodes) else f" on {count(due, 'node')}"
        marks.append(Mark(WINDOW, f"maintenance to come{part}", "Maintenance due", "Window"))
    for it in reservations_of(rack.nodes):
        marks.append(Mark(it.mark, str(it), f"{'For' if it.is_now else 'Later for'} {it.team}", it.team))
    return marks


def legend(marks: Iterable[Mark]) -> list[tuple[str, str]]:
    shapes = {mark.shape for mark in marks}
    return [(shape, meaning) for shape, meaning in LEGEND.items() if shape in shapes]
