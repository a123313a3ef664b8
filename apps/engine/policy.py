from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from apps.engine.model import Origin


class DefragMode(StrEnum):
    OFF = "off"
    SUGGEST = "suggest"
    AUTOMATIC = "automatic"


class Stoppable(Protocol):
    """A job, as the engine or the database has it."""

    @property
    def grace_s(self) -> int: ...
    @property
    def preemptible(self) -> bool: ...
    @property
    def origin(self) -> str: ...


@dataclass(frozen=True, slots=True)
class Policy:
    """What an admin can tune. The simulator's figures are for these defaults."""

    paused: bool = False
    defrag_mode: DefragMode = DefragMode.AUTOMATIC
    spare_nodes: int = 2
    large_slice_nodes: int = 8
    short_grace_s: int = 30
    stuck_after_s: int = 60
    moves_at_once: int = 16
    moves_per_job: int = 3
    move_cooldown_s: int = 600
    moves_per_100_jobs: int = 9
    restart_s: int = 300
    assumed_checkpoint_s: int = 3600
    backfill_depth: int = 200
    stall_after_s: int = 900
    stall_restarts: int = 2
    alert_wait_s: int = 45

    def grace_for(self, job: Stoppable, *, in_haste: bool = False) -> int:
        """Return the seconds from TERM to KILL. A preemptible job's nodes may be needed, so it gets few."""
        if job.origin == Origin.STEERED:  # Its cluster does the stopping, by the job's own terms.
            return job.grace_s
        return min(job.grace_s, self.short_grace_s) if in_haste or job.preemptible else job.grace_s
