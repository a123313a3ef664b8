"""Holds, maintenance windows and reservations, and what they make of their nodes at a given time."""

from collections.abc import Collection
from math import inf
from typing import NamedTuple

from apps.engine.model import Node


class Hold(NamedTuple):
    nodes: frozenset[Node]
    starts_s: float
    ends_s: float = inf
    team: str = ""
    """Whom the nodes are kept for, if it is a reservation."""
    drains: bool = False
    evicts: bool = False


def apply(holds: Collection[Hold], now_s: float) -> set[Node]:
    """Mark the holds' nodes as they stand at this time, and return those nodes."""
    nodes = {node for hold in holds for node in hold.nodes}
    for node in nodes:
        node.held, node.vacate_s, node.evict_s = bool(node.blocked_by), inf, inf
        node.reservations, node.reserved_for = (), ""
    for hold in holds:
        for node in hold.nodes if hold.ends_s > now_s else ():
            if hold.team:
                node.reservations += ((hold.team, hold.starts_s),)
                node.reserved_for = hold.team if hold.starts_s <= now_s else node.reserved_for
                continue
            node.held |= hold.starts_s <= now_s
            if hold.drains:
                node.vacate_s = min(node.vacate_s, hold.starts_s)
            if hold.evicts:
                node.evict_s = min(node.evict_s, hold.starts_s)
    return nodes
