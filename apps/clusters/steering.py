"""What a job that has opted in to steering asks of us."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Steering:
    nodes: int
    """Its ranks, one to a node, by its declared size. `slice_nodes` divides it."""
    slice_nodes: int
    gpus: int
    shares_node: bool = False
    waits_on: str = ""
    """Why it could not start even if it had nodes, such as missing pods, a bad option or a hold. Public."""
    only_nodes: frozenset[str] | None = None
    """The nodes that its own selectors, tolerations and requests allow. None for all."""
    wanted_ranks: frozenset[int] = frozenset()
    """The ranks that are ready to be given a node now."""
    can_stop: bool = True
    """It has a stop that does it no harm. Without one it is placed, but never moved or recovered."""
    replaces_ranks: bool = False
    """After a fault only the lost ranks are stopped, and the others run on."""
    movable: bool = False
    preemptible: bool = False
    priority: int = 0
    turn: tuple[int, ...] | None = None
    """Set if its cluster orders the steered jobs among themselves: the lowest first, whatever its team."""
    grace_s: int = 30
    """How long its cluster gives it to stop."""
    time_limit_s: int | None = None
    """The time limit of each start. It only lets the job be backfilled: the cluster enforces it."""
