"""A fleet as a file describes it, whatever the file's format."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class NodeEntry:
    name: str
    gpus: int | None = None
    """None where the file does not say."""


@dataclass(frozen=True, slots=True)
class RackEntry:
    name: str
    nodes: tuple[NodeEntry, ...]


@dataclass(frozen=True, slots=True)
class Inventory:
    racks: tuple[RackEntry, ...]
    notes: tuple[str, ...] = ()
    """Sentences on how the file was read, such as which rows were left out."""

    @property
    def node_count(self) -> int:
        return sum(len(rack.nodes) for rack in self.racks)
