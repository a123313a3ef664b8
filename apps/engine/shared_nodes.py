"""The nodes that small jobs share and that have room for another, in the order in which they are filled."""

from bisect import bisect_left, insort
from typing import NamedTuple

from apps.engine.model import Node, Rack
from apps.engine.node_sets import by_id


class Room(NamedTuple):
    """What a shared node offers."""

    all_yield: bool
    free_gpus: int


class SharedNodes:
    def __init__(self) -> None:
        self.groups: dict[Room, list[Node]] = {}
        """Each in order of id, and never empty."""
        self._rooms: dict[Node, Room] = {}

    def update(self, rack: Rack) -> None:
        for node in rack.nodes:
            if (room := _room_on(node)) == self._rooms.get(node):
                continue
            if was := self._rooms.pop(node, None):
                group = self.groups[was]
                del group[bisect_left(group, node.id, key=by_id)]
                if not group:
                    del self.groups[was]
            if room:
                self._rooms[node] = room
                insort(self.groups.setdefault(room, []), node, key=by_id)


def _room_on(node: Node) -> Room | None:
    for job in node.owners:
        if job.shares_node:
            free = node.free_gpus if node.takes_work else 0
            return Room(all(it.yields for it in node.owners), free.bit_count()) if free else None
    return None
