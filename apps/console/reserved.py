"""How the map and the rack page word and mark a team's reservation."""

from typing import NamedTuple

from apps.engine.model import Node


class Reserved(NamedTuple):
    team: str
    is_now: bool

    @property
    def mark(self) -> str:
        """Return the CSS class of its diamond: solid now, and hollow while it is still to come."""
        return "reserved" if self.is_now else "reserved later"

    def __str__(self) -> str:
        return f"{'reserved' if self.is_now else 'will be reserved'} for {self.team}"


def reservation_of(node: Node) -> Reserved | None:
    """Return the node's reservation that is in force, or else its next one."""
    if node.reserved_for:
        return Reserved(node.reserved_for, is_now=True)
    if node.reservations:
        return Reserved(min(node.reservations, key=lambda it: it[1])[0], is_now=False)
    return None


def reservations_of(nodes: list[Node]) -> list[Reserved]:
    """Return each team that any of these nodes is or will be kept for, those in force first."""
    found = {Reserved(team, team == node.reserved_for) for node in nodes for team, _ in node.reservations}
    return sorted(found, key=lambda it: (not it.is_now, it.team))
