"""What the engine reasons about.

Seats and whatever orders the queue change only through `State`, which keeps indexes of them.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from math import inf
from typing import Any, NamedTuple


class Health(StrEnum):
    HEALTHY = "healthy"
    SUSPECT = "suspect"
    UNKNOWN = "unknown"
    FAILED = "failed"


class Origin(StrEnum):
    """Who launches a job, and who picks its nodes."""

    CONSOLE = "console"
    STEERED = "steered"
    OBSERVED = "observed"


class Recovery(StrEnum):
    RESTART = "restart"
    REPLACE = "replace"
    NONE = "none"


class Cause(StrEnum):
    """Why we stop a launch. This, and not the exit code, decides what becomes of the job."""

    CANCEL = "cancel"
    TIME_LIMIT = "time_limit"
    ERROR = "error"
    STALL = "stall"
    FAULT = "fault"
    MAINTENANCE = "maintenance"
    PREEMPTION = "preemption"
    MOVE = "move"
    ENDED = "ended"
    """A steered job has ended on its cluster. Nothing is stopped: we only wait for its ranks to go."""


class Exit(StrEnum):
    """How a launch went."""

    OK = "ok"
    ERROR = "error"
    VANISHED = "vanished"
    STOPPED = "stopped"


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Seat(NamedTuple):
    """Where one rank sits: a node, and its GPUs there as a bit mask."""

    node: Node
    gpus: int


Seats = dict[int, Seat]
"""By rank. Replaced and never changed in place, so that actions and undo can keep them."""


class Window(NamedTuple):
    """When a node closes, and to whom. `Node` explains the fields."""

    vacate_s: float
    evict_s: float
    reservations: tuple[tuple[str, float], ...]

    def closes_s(self, job: Job) -> float:
        """Return when it closes to this job. A preemptible one may borrow another team's reservation."""
        if job.preemptible or not self.reservations:
            return self.vacate_s
        return min([self.vacate_s, *(from_s for team, from_s in self.reservations if team != job.team.name)])


class Avoided(NamedTuple):
    """A node that one job keeps off for a while, because a rank of it failed or would not start there."""

    node_id: int
    until_s: float
    why: str


def gpu_indexes(mask: int) -> list[int]:
    return [index for index in range(mask.bit_length()) if mask >> index & 1]


def gpu_mask(indexes: Iterable[int]) -> int:
    return sum(1 << index for index in indexes)


def job_by_gpu(claims: dict[Job, int]) -> dict[int, Job]:
    """Map each claimed GPU's index to its job. Where an observed job overlaps one of ours, ours wins."""
    ours_last = sorted(claims, key=lambda job: not job.is_observed)
    return {index: job for job in ours_last for index in gpu_indexes(claims[job])}


@dataclass(slots=True, eq=False, repr=False)
class Node:
    id: int
    name: str
    rack: Rack
    gpus: int
    health: Health = Health.HEALTHY
    held: bool = False
    blocked_by: str = ""
    """What holds it on the cluster's side, such as someone's cordon."""
    stuck: bool = False
    """A launch that we gave up waiting for may still be on its GPUs."""
    vacate_s: float = inf
    """When maintenance begins. Movable jobs leave ahead of it."""
    evict_s: float = inf
    """The same for unmovable jobs, where an operator confirmed that they leave too."""
    reservations: tuple[tuple[str, float], ...] = ()
    """Each team that it is or will be kept for, and from when."""
    reserved_for: str = ""
    """The team that it is kept for now."""
    flagged: bool = False
    """Jobs keep failing on it, so it is used last."""
    opened: bool = False
    """A running plan keeps it free."""
    owners: dict[Job, int] = field(default_factory=dict)
    next_owners: dict[Job, int] = field(default_factory=dict)
    whole: Seat = field(init=False)
    takes_work: bool = field(init=False, default=False)

    def __post_init__(self) -> None:
        self.whole = Seat(self, (1 << self.gpus) - 1)
        self.rack.nodes.append(self)

    def __repr__(self) -> str:
        return self.name

    @property
    def window(self) -> Window:
        return Window(self.vacate_s, self.evict_s, self.reservations)

    @property
    def is_sound(self) -> bool:
        return self.health is Health.HEALTHY and not (self.held or self.stuck)

    @property
    def free_gpus(self) -> int:
        """Return the mask of GPUs with neither an owner nor a next owner."""
        free = self.whole.gpus
        for gpus in (*self.owners.values(), *self.next_owners.values()):
            free &= ~gpus
        return free


@dataclass(slots=True, eq=False, repr=False)
class Rack:
    id: int
    name: str
    is_placeholder: bool = False
    """It stands for no rack, and lists the nodes whose domain is unknown."""
    gpu_type: str = ""
    spine: str = ""
    """The group of racks one network level up. Empty if that is not known."""
    alias: str = ""
    nodes: list[Node] = field(default_factory=list)
    idle: list[Node] = field(default_factory=list)
    vacating: list[Node] = field(default_factory=list)
    """Nodes that will be idle once a stop that is under way has ended."""
    usable: int = 0
    """Nodes that take work, busy or not."""
    memo: dict[Any, Any] = field(default_factory=dict)
    """Results derived from this rack alone. Emptied whenever it changes."""

    def __repr__(self) -> str:
        return self.alias or self.name


@dataclass(slots=True, eq=False)
class Team:
    name: str
    quota_gpus: float = inf
    recent_gpu_s: float = 0.0
    guaranteed_gpus: int = 0
    queue: list[Job] = field(default_factory=list)
    """Its guaranteed jobs that wait, in order. Kept only if it has a quota."""


@dataclass(slots=True, eq=False, repr=False)
class Job:
    id: int
    nodes: int
    slice_nodes: int
    gpus: int
    team: Team
    shares_node: bool = False
    gpu_type: str = ""
    """The type that it asked for, if any."""
    node_gpus: int = 0
    """The GPUs that each of its nodes must have, or 0 if it takes whole nodes of any size."""
    same_spine: bool = False
    origin: Origin = Origin.CONSOLE
    external_name: str = ""
    """What the cluster calls a job that we did not launch."""
    uneven_slices: tuple[tuple[Node, ...], ...] = ()
    """Each slice's nodes, for someone else's job whose slices one size cannot describe."""
    only_nodes: frozenset[str] | None = None
    """The names of the nodes that its own selectors allow, if it has any."""
    can_stop: bool = True
    """False for a steered job of a kind that has no harmless stop."""
    stands_as: tuple[float, float, int] | None = None
    """The recent use, submit time and id that it queues by, where its cluster orders the steered jobs."""
    waits_on: str = ""
    """Why a steered job could not start even if it had nodes. It stays out of the queue meanwhile."""
    outcome: Outcome | None = None
    """How a steered job has ended, once its cluster says so."""
    wanted_ranks: frozenset[int] = frozenset()
    """A running steered job's ranks that have a pod waiting for a node."""
    stop_refusal: str = ""
    """Why the cluster will not stop it as we asked."""
    stop_refused_s: float = -inf
    stays: bool = False
    """It refused a stop lately, so it is not asked again yet."""
    submitted_s: float = 0.0
    priority: int = 0
    movable: bool = False
    preemptible: bool = False
    grace_s: int = 120
    time_limit_s: float = inf
    recovery: Recovery = Recovery.RESTART
    holds_only: bool = False
    """It runs no command, so reaching its time limit is how it succeeds."""
    checked_node: Node | None = None
    """The repaired node that it is to test. It runs there or not at all."""

    retries_left: int = 0
    ran_s: float = 0.0
    """Over the attempts that have ended."""
    cancelled: bool = False
    ends_because: str = ""
    """Set once the running attempt is known to be its last."""
    displaced: bool = False
    """Sent back to the queue by a fault or maintenance, so it goes to the front."""
    moves: int = 0
    moved_s: float = -inf
    defrag_after_s: float = -inf
    """No plan is made for it before then, because someone aborted the last one."""
    stalls: int = 0
    fault_budget_until_s: float = -inf
    """When its ranks' vanishing or being misplaced stops counting against it."""
    avoided: tuple[Avoided, ...] = ()
    kept_gpu_type: str = ""
    """The type that it first ran on."""

    seats: Seats = field(default_factory=dict)
    next_seats: Seats = field(default_factory=dict)
    awaits_move: bool = False
    """Its next seats are a plan's destination, and its turn has not come."""

    attempt: int = 0
    running: bool = False
    """An attempt has begun and not ended. Between attempts, `seats` holds only those that it keeps."""
    started_s: float = 0.0
    passed_reservation: bool = False
    """This attempt passed a reservation on condition that it gives way."""
    checkpoint_s: float | None = None
    heartbeat_s: float | None = None
    idle_since_s: float | None = None
    """When its GPUs stopped working, if they have been idle for long."""
    misplaced: str = ""
    """Why the attempt is not where it was meant to be, if so."""
    misplaced_ranks: frozenset[int] = frozenset()
    cause: Cause | None = None
    """Why the whole attempt is being stopped."""
    leaving: dict[int, float] = field(default_factory=dict)
    """The ranks that were told to stop, each with the end of its grace."""
    exits: dict[int, Exit] = field(default_factory=dict)
    """The rank that failed first comes before the others that did."""
    awaits_alert: bool = False
    """Its owner has been told that it waits for a health signal to explain its error."""
    error_seen_s: float = inf
    """When we first saw one of its ranks exit with an error."""
    error_is_recoverable: bool = False
    """One of its ranks exited with a code that its owner listed as worth a restart."""

    def __repr__(self) -> str:
        return f"job {self.external_name or self.id}"

    @property
    def slices(self) -> int:
        return self.nodes // self.slice_nodes

    @property
    def is_steered(self) -> bool:
        return self.origin is Origin.STEERED

    @property
    def is_observed(self) -> bool:
        return self.origin is Origin.OBSERVED

    @property
    def racks(self) -> set[Rack]:
        """The racks where it has seats, or is promised some."""
        return {node.rack for seats in (self.seats, self.next_seats) for node, _ in seats.values()}

    @property
    def is_queued(self) -> bool:
        return not (self.seats or self.next_seats)

    @property
    def yields(self) -> bool:
        return self.movable or self.preemptible

    @property
    def time_left_s(self) -> float:
        """Return what is left of the time limit at the start of the running attempt, or of the next."""
        return self.time_limit_s - self.ran_s

    @property
    def ends_s(self) -> float:
        return self.started_s + self.time_limit_s - self.ran_s

    def slice_of(self, rank: int) -> range:
        first = rank - rank % self.slice_nodes
        return range(first, first + self.slice_nodes)


class Step(StrEnum):
    WAITING = "waiting"
    UNDER_WAY = "under_way"
    DONE = "done"
    SKIPPED = "skipped"


@dataclass(slots=True, eq=False)
class Move:
    job: Job
    attempt: int
    source: Seats
    seats: Seats
    """The job's whole next placement. Empty if it goes back to the queue."""
    cost_gpu_s: float
    step: Step = Step.WAITING


@dataclass(slots=True, eq=False)
class Plan:
    moves: list[Move]
    room: list[Node]
    """The nodes that it opens, slice after slice."""
    slice_nodes: int
    for_job: Job | None = None
    id: int | None = None
    abort_requested: bool = False
    automatic: bool = True
    """False if an operator applied it."""

    @property
    def cost_gpu_s(self) -> float:
        return sum(move.cost_gpu_s for move in self.moves)
