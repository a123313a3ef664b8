"""Sets of nodes that know which of their members are free. Whoever is given one need not know its reasons."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from operator import attrgetter

from apps.engine.model import Node, Rack
from apps.engine.sizing import default_slice_nodes

MOST_SUBSETS_KEPT = 512
LONGEST_LOG = 4096
by_id = attrgetter("id")

Members = dict[Rack, frozenset[Node] | None]
"""The racks that have nodes in a set, in order of id, each with those nodes or None for all of them."""


@dataclass(slots=True)
class RackLog:
    """The racks that changed, in order. Each set catches up with it only when it is asked something."""

    racks: list[Rack] = field(default_factory=list)
    length: int = 0
    """Counting the entries that have been dropped."""

    def add(self, rack: Rack) -> None:
        if len(self.racks) == LONGEST_LOG:
            del self.racks[: LONGEST_LOG // 2]
        self.racks.append(rack)
        self.length += 1


@dataclass(slots=True)
class Census:
    """How many of a set's nodes are idle, soon will be, or are in service at all."""

    racks_by_idle: list[list[Rack]]
    racks_by_usable: Counter[int]
    idle_nodes: int = 0
    vacating_nodes: int = 0

    def slices_that_fit(self, slice_nodes: int) -> int:
        by_idle = self.racks_by_idle
        return sum(len(by_idle[idle]) * (idle // slice_nodes) for idle in range(slice_nodes, len(by_idle)))

    def slices_when_emptied(self, slice_nodes: int) -> int:
        return sum(usable // slice_nodes * racks for usable, racks in self.racks_by_usable.items())


class NodeSet:
    """A fixed set of nodes. Narrowing it the same way twice gives the same set, so jobs share its work."""

    def __init__(self, racks: Members, log: RackLog) -> None:
        self.racks = racks
        self.slice_nodes = default_slice_nodes(len(rack.nodes) for rack in racks if not rack.is_placeholder)
        self.gpu_types = frozenset(rack.gpu_type for rack in racks if not rack.is_placeholder)
        largest = max((len(rack.nodes) for rack in racks), default=0)
        self._census = Census([list(racks), *([] for _ in range(largest))], Counter({0: len(racks)}))
        self._counted = dict.fromkeys(racks, (0, 0, 0))
        self._log, self._read = log, -LONGEST_LOG - 1
        self._subsets: dict[Hashable, NodeSet] = {}

    def __contains__(self, node: Node) -> bool:
        members = self.racks.get(node.rack, ())
        return members is None or node in members

    def among(self, rack: Rack, nodes: list[Node]) -> list[Node]:
        """Keep those of a rack's nodes that are in the set."""
        members = self.racks.get(rack, ())
        return nodes if members is None else [node for node in nodes if node in members]

    def idle_in(self, rack: Rack) -> list[Node]:
        return self.among(rack, rack.idle)

    def in_service(self, rack: Rack) -> list[Node]:
        return [node for node in self.among(rack, rack.nodes) if node.takes_work]

    def without(self, *groups: frozenset[Node]) -> NodeSet:
        if not any(groups):
            return self
        key = frozenset(groups)
        return self._subsets.get(key) or self._less(key, frozenset().union(*groups))

    def only(self, *groups: frozenset[Node]) -> NodeSet:
        return self.where(("only", groups), lambda node: any(node in group for group in groups))

    def of_types(self, gpu_types: frozenset[str]) -> NodeSet:
        return self.where(("types", gpu_types), lambda node: node.rack.gpu_type in gpu_types)

    def under(self, spines: frozenset[str]) -> NodeSet:
        return self.where(("spines", spines), lambda node: node.rack.spine in spines)

    def where(self, key: Hashable, keeps: Callable[[Node], bool]) -> NodeSet:
        """Narrow the set by a test, whose answers must be the same whenever `key` is."""
        return self._subsets.get(key) or self._less(
            key, frozenset(node for rack in self.racks for node in rack.nodes if not keeps(node))
        )

    def census(self) -> Census:
        if behind := self._log.length - self._read:
            self._read = self._log.length
            for rack in self._log.racks[-behind:] if behind <= len(self._log.racks) else self.racks:
                if rack in self.racks:
                    self._count(rack)
        return self._census

    def _count(self, rack: Rack) -> None:
        if self.racks[rack] is None:
            counts = len(rack.idle), len(rack.vacating), rack.usable
        else:
            counts = len(self.idle_in(rack)), len(self.among(rack, rack.vacating)), len(self.in_service(rack))
        census, (idle, vacating, usable) = self._census, counts
        was_idle, was_vacating, was_usable = self._counted[rack]
        self._counted[rack] = counts
        if idle != was_idle:
            peers = census.racks_by_idle[was_idle]
            del peers[bisect_left(peers, rack.id, key=by_id)]
            insort(census.racks_by_idle[idle], rack, key=by_id)
        if usable != was_usable:
            census.racks_by_usable[was_usable] -= 1
            census.racks_by_usable[usable] += 1
        census.idle_nodes += idle - was_idle
        census.vacating_nodes += vacating - was_vacating

    def _less(self, key: Hashable, left_out: frozenset[Node]) -> NodeSet:
        racks = dict(self.racks)
        for rack in {node.rack for node in left_out} & racks.keys():
            racks[rack] = frozenset(self.among(rack, rack.nodes)) - left_out
            if not racks[rack]:
                del racks[rack]
        if len(self._subsets) == MOST_SUBSETS_KEPT:
            self._subsets.clear()
        subset = self._subsets[key] = self if racks == self.racks else NodeSet(racks, self._log)
        return subset
