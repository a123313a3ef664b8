"""What the API answers with. The server may send more fields. Times are ISO 8601."""

from typing import Literal, NotRequired, TypedDict

FINISHED = frozenset({"succeeded", "failed", "cancelled", "ended"})
Kind = Literal["node", "rack"]


class Rank(TypedDict):
    rank: int
    node: str
    rack: str


class Attempt(TypedDict):
    number: int
    started_at: str | None
    ended_at: str | None
    cause: str
    why: str
    seen_on: list[str]


class Activity(TypedDict):
    status: str
    percent: float | None
    idle_since: str | None
    measured_gpu_hours: float
    idle_gpu_hours: float


class Whereabouts(TypedDict):
    """The pods, workload or Slurm job behind a job, and a command that looks at them."""

    kind: str
    name: str
    command: str


class Job(TypedDict):
    id: int
    name: str
    origin: str
    external_name: str
    owner: str | None
    team: str | None
    state: str
    reason: str
    nodes: int
    slice_nodes: int
    gpus: int
    gpu_type: str
    same_spine: bool
    priority: int
    movable: bool
    preemptible: bool
    time_limit_s: int | None
    submitted_at: str
    finished_at: str | None
    attempt: int
    attempts: list[Attempt]
    placement: list[Rank]
    queue_position: int | None
    estimated_start: str | None
    is_split: bool
    locality_is_guessed: bool
    activity: Activity | None
    on_cluster: NotRequired[Whereabouts | None]


class Launch(TypedDict):
    attempt: int
    rank: int
    node: str
    exit_code: int | None


class Failure(TypedDict):
    launch: Launch
    message: str
    tied_ranks: list[int]
    later_ranks: list[int]


class FirstFailure(TypedDict):
    failure: Failure | None
    last_lines: str | None
    """None also if the log cannot be read now."""


class Cluster(TypedDict):
    backend: str
    observes_only: bool
    seen_at: str | None
    problem: str


class Size(TypedDict):
    nodes: int
    slice_nodes: int
    gpus: int


class Outlook(TypedDict):
    """What submitting a job now would lead to."""

    starts_now: bool
    placement: list[Rank]
    reason: str
    queue_position: int | None
    estimated_start: str | None
    largest_job_now: Size | None
    warning: str


class Logs(TypedDict):
    text: str
    launch: int
    next_offset: int


class Output(TypedDict):
    """A piece of a rank's log."""

    attempt: int
    text: str


class Figures(TypedDict):
    usable_ratio: float
    fragmentation: float
    gpus: dict[str, int]
    idle_nodes: int
    slices: int


class GpuType(TypedDict):
    name: str
    gpus_per_node: int
    racks: int


class Rackless(Figures):
    nodes: int


class Fleet(Figures):
    in_no_rack: Rackless
    gpu_types: list[GpuType]
    racks: int
    nodes: int
    slice_nodes: int


class Hold(TypedDict):
    id: int
    team: str | None
    owner: str
    reason: str
    starts_at: str
    ends_at: str | None
    movable: NotRequired[list[int]]
    unmovable: NotRequired[list[int]]
    """Only a new reservation has these: other teams' jobs that will leave, and that will stay."""
    warnings: NotRequired[list[str]]
    """Only a new hold has these: what is allowed about it, but may not be meant."""


class Rack(Figures):
    name: str
    alias: str
    gpu_type: str
    spine: str
    health: str
    health_reason: str
    nodes: int
    holds: list[Hold]


class Node(TypedDict):
    name: str
    rack: str
    gpu_count: int
    health: str
    health_reason: str
    holds: list[Hold]
    jobs: list[int]


class Effect(TypedDict):
    job: int
    fate: str
    racks: list[str]
    makes_room: bool


class Preview(TypedDict):
    """What the scheduler did with a change on a copy of the fleet."""

    effects: list[Effect]
    warnings: list[str]


class Profile(TypedDict):
    name: str
    is_open_to_all: bool
    teams: list[str]
    options: dict[str, object]
    secrets: list[str]


class Team(TypedDict):
    name: str
    quota_gpus: int | None
    priority_limit: int | None


class User(TypedDict):
    username: str
    role: str
    teams: list[str]
    is_active: bool


class FleetChanges(TypedDict):
    dry_run: bool
    racks: int
    nodes: int
    gpus: int
    racks_added: list[str]
    racks_removed: list[str]
    racks_changed: list[str]
    nodes_added: list[str]
    nodes_removed: list[str]
    nodes_changed: list[str]
    notes: list[str]
    warnings: NotRequired[list[str]]


class Move(TypedDict):
    job: int | None
    other_job: str
    observed_job: int | None
    owner: str
    team: str
    command: str
    from_racks: list[str]
    to_racks: list[str]
    cost_gpu_hours: float
    step: str


class Plan(TypedDict):
    id: int
    state: str
    reason: str
    slice_nodes: int
    rack: str | None
    gpu_type: str
    is_advice: bool
    moves: list[Move]
    gain_slices: int
    gain_nodes: int
    cost_gpu_hours: float
    before: Figures | None
    after: Figures | None


class Replay(TypedDict):
    id: int
    state: Literal["running", "done", "failed"]
    progress: float
    since: str
    until: str
    movable_share: float
    error: str
    findings: dict[str, object] | None
