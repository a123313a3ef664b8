"""What the console asks of whatever runs its jobs.

Every call may be repeated, late or concurrent. Objects are named from our ids, so a repeat is harmless.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol, Self

from apps.backends.charge import Charge
from apps.clusters import names
from apps.clusters.view import ClusterView

if TYPE_CHECKING:
    from apps.backends.steering import Steerer

CANNOT_START = 126
"""The exit code of a rank that could not be started, as a shell would give it."""
STUCK_S = 600
"""How long a node may get nowhere with a launch before another node is tried."""
ORPHAN_GRACE_S = 10
"""How long a swept orphan has to stop before it is killed."""


class BackendUnavailable(Exception):
    """The backend did not answer. Nothing is concluded from it, and the call is made again later."""


@dataclass(frozen=True, slots=True)
class LaunchRef:
    """One rank on one node. `id` is never used twice."""

    id: int
    job_id: int
    attempt: int
    rank: int
    node: str


@dataclass(frozen=True, slots=True)
class RankSpec:
    rank: int
    node: str
    rack: str
    gpus: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class AttemptSpec:
    """One start of a whole job. Slurm needs all of it at once, so launches are asked for by attempt."""

    job_id: int
    attempt: int
    name: str
    slice_nodes: int
    ranks: tuple[RankSpec, ...]
    grace_s: int
    setup: str = ""
    run: str = ""
    workdir: str = ""
    image: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    profile: Mapping[str, Any] = field(default_factory=dict)
    """The options of an admin's template, as `check_profile` accepted them."""
    secrets: tuple[str, ...] = ()
    """By name. The profile allows each."""
    time_limit_s: int | None = None
    stamp: str = ""
    """Tells this job from one with the same id in a database that was replaced or restored."""
    console_url: str = ""
    job_token: str = field(default="", repr=False)
    """Lets this attempt's ranks report checkpoints and heartbeats to `console_url`."""
    is_node_check: bool = False
    """It must run in spite of our own cordon, which goes on keeping other work off its node."""

    @property
    def job_key(self) -> str:
        return names.job_key(self.job_id, self.stamp)


@dataclass(frozen=True, slots=True)
class JobRequest:
    """What a backend needs to know to refuse a job when it is submitted."""

    shares_node: bool
    recovery: str
    has_command: bool
    image: str
    profile: Mapping[str, Any] | None
    secrets: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class StopRequest:
    launch: LaunchRef
    grace_s: int
    """Time from TERM to KILL, counted from the first request. A later request can only shorten it."""


class Phase(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    GONE = "gone"


@dataclass(frozen=True, slots=True)
class EndTime:
    """When a rank really ended: at `at_s`, or less than `within_s` later, as clocks tick in steps."""

    at_s: float
    within_s: float

    @classmethod
    def of_file(cls, modified_s: float) -> Self:
        """Read a file's time, which moves with the kernel's tick, or on some file systems in seconds."""
        return cls(modified_s, 1 if modified_s.is_integer() else 0.01)


@dataclass(frozen=True, slots=True)
class LaunchStatus:
    phase: Phase
    exit_code: int | None = None
    """None for a launch that is gone means that it vanished, or was stopped before it began."""
    signalled: bool = False
    """Our stop reached it before it ended, so its exit code says nothing about its work."""
    message: str = ""
    """Why it is pending, or how it ended, in the backend's words. They may quote the job's private fields."""
    misplaced: str = ""
    """Why it is not where we put it, in words: its node was taken first, or it runs on another.

    In any phase, and only for ranks whose nodes are at fault. The whole attempt is then stopped and placed
    again. Anyone may read it, so it quotes nothing of the job's.
    """
    stop_refusal: str = ""
    """Why the cluster will not stop a steered job that has no fault. It then runs on."""
    ended: EndTime | None = field(default=None, compare=False)
    """None if the backend cannot tell. Ranks that ended alike are equal, whenever they did."""


STILL_RUNNING = LaunchStatus(Phase.RUNNING)
"""A launch that runs with nothing to report. The sync loop passes over this very object quickly."""


@dataclass(frozen=True, slots=True)
class LogChunk:
    text: str
    next_offset: int


Fence = Callable[[], None]


def unfenced() -> None:
    """Do nothing: the `fence` of a sweep whose caller cannot be replaced."""


class Backend(Protocol):
    def launch(self, attempt: AttemptSpec, launches: Sequence[LaunchRef]) -> None:
        """Start these ranks of the attempt, each at most once. One that cannot start is observed as gone."""

    def stop(self, requests: Sequence[StopRequest]) -> None:
        """Ask launches to stop. It is repeated until each is gone; one that had not begun never will."""

    def observe(self, launches: Collection[LaunchRef]) -> Mapping[int, LaunchStatus]:
        """Return each launch's status by its id. One that the backend never heard of is left out."""

    def sweep(self, launches: Collection[LaunchRef], fence: Fence = unfenced) -> None:
        """End whatever of ours is alive but not among `launches`, and tidy up after those that are gone.

        It calls `fence` between finding things and ending them. A caller that was frozen and has been
        replaced raises from there, since its successor's launches would look like orphans.
        """

    def logs(self, launch: LaunchRef, offset: int, limit: int) -> LogChunk:
        """Return up to `limit` bytes of output from `offset`. A negative offset counts from the end."""


class Cluster(Backend, Protocol):
    """A backend whose nodes we share with other people. In observe mode only `survey` is ever called."""

    @property
    def charge(self) -> Charge | None:
        """Where the cluster keeps which console manages it, if it has such a place."""

    @property
    def steerer(self) -> "Steerer | None":
        """Return what steers the cluster's own jobs, if it can have any."""

    def survey(self) -> ClusterView:
        """Return the whole cluster. It is called about every 2 s, and must be cheap if nothing changed."""

    def cordon(self, reasons: Mapping[str, str]) -> None:
        """Have exactly these nodes cordoned by us, after each survey. Others' cordons are left alone."""

    def check_profile(self, options: Mapping[str, Any]) -> None:
        """Raise `Invalid` for options that this backend does not know or cannot use. Makes no call."""

    def check_job(self, job: JobRequest) -> None:
        """Raise `Invalid` for a job that this backend cannot run. Makes no call."""
