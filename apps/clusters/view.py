"""A cluster as its own scheduler sees it: from a live backend, or from saved output."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from apps.clusters.steering import Steering
from apps.engine.model import Outcome
from apps.engine.others import OtherJob


class Condition(StrEnum):
    """What the cluster says of a node."""

    READY = "ready"
    NOT_READY = "not_ready"
    DOWN = "down"
    OFF_FABRIC = "off_fabric"
    GONE = "gone"
    UNCOUNTED = "uncounted"


@dataclass(frozen=True, slots=True)
class Fault:
    """A fault that the cluster's own monitoring shows on a node."""

    name: str
    message: str
    since: str
    """When it began, in the cluster's own text. It tells this occurrence from the next."""
    xid: int | None = None


@dataclass(frozen=True, slots=True)
class NodeView:
    name: str
    domain: str | None
    """The rack label's whole value, or the Slurm block. None if it has none."""
    gpus: int
    condition: Condition = Condition.READY
    """`UNCOUNTED` if it is ready but we cannot tell which GPUs are free. Never off the fabric or gone."""
    blocked_by: str = ""
    """Why it can take none of our work, in words: another's cordon or drain, pods in the way, no pool."""
    faults: tuple[Fault, ...] = ()
    gpu_type: str = ""
    spine: str = ""
    alias: str = ""
    """What this node says that people call its rack."""


@dataclass(frozen=True, slots=True)
class Ending:
    """How someone else's job ended, as the cluster tells it."""

    outcome: Outcome
    at_s: float = 0
    """0 if it does not say."""
    why: str = ""
    job: OtherJob | None = None
    """The job as it last ran or waited, if the cluster still says. It may be one that no survey saw."""
    was_placed: bool = False
    """That last run was on the nodes that we gave it."""
    can_be_undone: bool = False
    """It was steered and failed, and would be run again if an alert blamed one of its nodes."""


@dataclass(frozen=True, slots=True)
class ClusterView:
    nodes: tuple[NodeView, ...]
    """Only those with GPUs or a domain."""
    jobs: tuple[OtherJob, ...] = ()
    """Those that use or want GPUs, and that this console did not launch."""
    warnings: tuple[str, ...] = ()
    """Sentences for the operator, such as that spares are unprotected."""
    endings: Mapping[str, Ending] = field(default_factory=dict)
    """How each job that has lately left `jobs` ended, by uid."""
    steering: Mapping[str, Steering] = field(default_factory=dict)
    """The terms of each job that we steer, by uid. Empty in observe mode."""
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict, compare=False)
    """The labels of each Kubernetes node, by its name."""
