"""What the run needs of a cluster."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from benchmarks.chaos.clusters.evidence import Journal, Record, Stay

RACKS = 4
RACK_NODES = 5

Breakage = Callable[[], AbstractContextManager[object]]
"""Takes a part away for a `with` block, and has it working again when the block has ended."""


class Order(NamedTuple):
    nodes: int
    gpus_on_each: int
    lasts_s: float
    is_movable: bool


class Cluster(Protocol):
    """A cluster whose nodes are named `rRACKnNODE`. Its calls wait for a control plane that is away."""

    env: Mapping[str, str]
    """The settings of a console that steers it."""
    journal: Journal
    breakages: Mapping[str, Breakage]

    def submit(self, order: Order) -> str | None:
        """Send a job as its user would. Returns its name, or None if no answer came; it may run even so."""

    def dead(self, node: str) -> AbstractContextManager[object]:
        """Kill the node and its ranks, and bring it back after the block."""

    def tidy(self) -> set[str]:
        """Clear away what finished jobs have left, and return the unfinished ones."""

    def records(self) -> dict[str, Record]: ...

    def stays(self) -> list[Stay]: ...

    def leftovers(self) -> list[str]:
        """Describe whatever is gated, suspended, held, cordoned or drained."""


def rack_of(node: str) -> str:
    return node.partition("n")[0]
