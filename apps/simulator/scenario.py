"""What happens to a fleet, whoever schedules it. Times are whole seconds from 0."""

from dataclasses import dataclass
from enum import StrEnum

HOUR_S = 3600
DAY_S = 24 * HOUR_S


@dataclass(frozen=True, slots=True)
class Submission:
    id: str
    submit_s: int
    nodes: int
    slice_nodes: int
    work_s: int
    """How long it really needs to run. Schedulers are never told."""
    limit_s: int
    """The owner's estimate of `work_s`, and never below it."""
    checkpoint_s: int
    movable: bool
    preemptible: bool


@dataclass(frozen=True, slots=True)
class Fault:
    node: int
    down_s: int
    up_s: int


@dataclass(frozen=True, slots=True)
class Scenario:
    name: str
    rack_sizes: tuple[int, ...]
    """Nodes are numbered from 0, rack after rack."""
    jobs: tuple[Submission, ...]
    faults: tuple[Fault, ...]
    horizon_s: int
    warmup_s: int = 0
    startup_s: int = 300
    save_s: int = 120
    spill_speed: float = 0.57


class Ending(StrEnum):
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"
    CUT_OFF = "cut off"


@dataclass(frozen=True, slots=True)
class Run:
    """One attempt of a job: a row of a schedule."""

    job: Submission
    start_s: int
    end_s: int
    nodes: tuple[int, ...]
    """In rank order."""
    ending: Ending
    kept_s: float
    """The work that it did and never lost."""
    speed: float
