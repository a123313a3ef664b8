"""A fleet as a file describes it, whatever the file's format."""

from dataclasses import dataclass, field

TRAITS = {"gpu_type": "GPU type", "spine": "spine", "alias": "alias"}
"""What a rack may have beside its nodes, and the words for each."""


@dataclass(frozen=True, slots=True)
class NodeEntry:
    name: str
    gpus: int | None = None
    """None where the file does not say."""


@dataclass(frozen=True, slots=True)
class RackEntry:
    name: str
    nodes: tuple[NodeEntry, ...]
    gpu_type: str | None = None
    """This, `spine` and `alias` are None where the file is silent, and empty where it gives a blank."""
    spine: str | None = None
    alias: str | None = None
    alias_line: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Inventory:
    racks: tuple[RackEntry, ...]
    notes: tuple[str, ...] = ()
    """Sentences on how the file was read, such as which rows were left out."""
    is_from_labels: bool = False
    nodes_in_no_rack: tuple[str, ...] = ()
    """The nodes of a catch-all block, whose domain is unknown."""

    @property
    def node_count(self) -> int:
        return sum(len(rack.nodes) for rack in self.racks)
