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
    name: str = ""
    """What its cluster calls the job: `namespace/name`, or Slurm's job id."""
    pod_suffix: str = ""
    """How its pod's name ends, if we launched it."""

    def may_be(self, user: str) -> bool:
        """Return whether the exporter may mean this rank. Controllers name pods after their workload."""
        if self.name:
            return user == self.name or user.startswith(f"{self.name}-")
        return bool(self.pod_suffix) and user.endswith(self.pod_suffix)


def share_out(
    readings: Sequence[Reading], holders: Sequence[Holder], node_gpus: int
) -> list[list[float] | None]:
    """Return the percents of each holder's measured GPUs on one node. None where they cannot be told."""
    readings = sorted(readings, key=lambda it: -it.percent)
    percents = [it.percent for it in readings]
    is_alone, is_complete = len(holders) == 1, len(readings) == node_gpus
    owners = [_named_owner(it, holders) for it in readings]

    def own(holder: Holder) -> list[float] | None:
        if holder.mask:
            return [it.percent for it in readings if holder.mask >> it.gpu & 1]
        if not readings or (is_alone and holder.gpus >= node_gpus):
            return percents
        if named := [percent for percent, owner in zip(percents, owners, strict=True) if owner is holder]:
            return named[: holder.gpus]
        # Alone, it has the busiest GPUs. Where nothing works, it does not matter which it has.
        if is_complete and (is_alone or percents[0] < IDLE_BELOW_PERCENT):
            return percents[: holder.gpus]
        return [] if is_alone else None

    return [own(holder) for holder in holders]


def _named_owner(reading: Reading, holders: Sequence[Holder]) -> Holder | None:
    """Return the holder that the GPU's labels name, if they fit one and no other."""
    fitting = [holder for holder in holders if any(map(holder.may_be, reading.users))]
    return fitting[0] if len(fitting) == 1 and all(map(fitting[0].may_be, reading.users)) else None
