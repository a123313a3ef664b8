"""Works out whose GPU is whose. Where that cannot be told, nothing is guessed."""

from collections.abc import Sequence
from typing import NamedTuple

IDLE_BELOW_PERCENT = 1.0


class Reading(NamedTuple):
    """One GPU's mean activity over a round."""

    node_id: int
    gpu: int
    percent: float
    users: frozenset[str] = frozenset()
    """Who the exporter says had it: pods as `namespace/name`, or Slurm's job ids."""


class Holder(NamedTuple):
    """One rank of a running job, and the GPUs that it holds on a node."""

    job_id: int
    rank: int
    node_id: int
    gpus: int
    since_s: float = 0
    attempt: int = 1
    mask: int = 0
    """Which GPUs, if we chose the devices. A cluster chooses its own."""
    names: frozenset[str] = frozenset()
    """What `Reading.users` may call it."""


def share_out(
    readings: Sequence[Reading], holders: Sequence[Holder], node_gpus: int
) -> list[list[float] | None]:
    """Return the percents of each holder's measured GPUs on one node, or None if they cannot be told apart."""
    return [_own(holder, readings, node_gpus, is_alone=len(holders) == 1) for holder in holders]


def _own(holder: Holder, readings: Sequence[Reading], node_gpus: int, is_alone: bool) -> list[float] | None:
    if holder.mask:
        return [it.percent for it in readings if holder.mask >> it.gpu & 1]
    percents = sorted((it.percent for it in readings), reverse=True)
    if not readings or (is_alone and holder.gpus >= node_gpus):
        return percents[: holder.gpus]
    if named := [it.percent for it in readings if it.users and it.users <= holder.names]:
        return sorted(named, reverse=True)[: holder.gpus]
    if len(readings) < node_gpus:
        return [] if is_alone else None
    # Alone, it has the busiest GPUs. On a node where nothing works, it does not matter which it has.
    return percents[: holder.gpus] if is_alone or percents[0] < IDLE_BELOW_PERCENT else None
