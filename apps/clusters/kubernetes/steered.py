"""The workloads that have opted in to steering, as the steerer needs to know them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from apps.clusters.steering import Steering

GATE = "rackconsole/placement"
LAUNCH_ID, RANK = "rackconsole/launch-id", "rackconsole/rank"
"""The annotations that pinning writes on a pod: the launch's id, and the pod's `rank_mark`."""
ALONE = "alone"
SUSPENDED = "rackconsole/suspended"
"""The annotation on an owner that we suspended."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SteeredPod:
    """An unfinished pod that has our gate, or that we pinned."""

    namespace: str
    name: str
    uid: str
    resource_version: str
    rank: int | None = None
    """Its node's rank, which small pods share. None if the workload has no place for it."""
    rank_mark: str = ""
    """What to write in `RANK`. It keeps the pod in its place, whatever becomes of the others."""
    node: str = ""
    """Empty until it is bound."""
    pinned_launch: int | None = None
    is_terminating: bool = False
    is_running: bool = False
    why_unbound: str = ""
    """The scheduler's words, once it has tried and failed."""
    gates: tuple[str, ...] = ()
    affinity_terms: tuple[Mapping[str, Any], ...] = ()
    """Its required node affinity. Pinning must append its one `matchFields` entry to each term."""
    tolerations: tuple[Mapping[str, Any], ...] = ()

    @property
    def is_gated(self) -> bool:
        return GATE in self.gates

    @property
    def path(self) -> str:
        return f"/api/v1/namespaces/{self.namespace}/pods/{self.name}"


class Stop(Enum):
    SUSPEND = auto()
    EVICT = auto()
    NONE = auto()


class TopOwner(NamedTuple):
    """The object that a workload's user applied."""

    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str
    resource_version: str
    path: str
    suspend_field: tuple[str, ...]
    """Such as `("spec", "suspend")`. Empty if it has none."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SteeredWorkload:
    uid: str
    members: tuple[SteeredPod, ...]
    """In rank order. A rank may have a pod that is terminating beside its successor."""
    steering: Steering
    stop: Stop
    owner: TopOwner | None = None
    """Always there with `Stop.SUSPEND`. None for a pod that is placed alone, or an owner we cannot read."""
    is_suspended: bool = False
    is_suspended_by_us: bool = False
    has_ended: bool = False
    finished_ranks: frozenset[int] = frozenset()
    """No pod will come for these again."""
    starts_in_order: bool = False
    """Its later pods come only once the first runs, so pinning must not wait for them."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Steered:
    """All that one survey found to steer."""

    workloads: Mapping[str, SteeredWorkload] = field(default_factory=dict)
    """By uid."""
    to_release: tuple[SteeredPod, ...] = ()
    """Gated pods that need no place, such as launchers. Their gate is lifted, and nothing else is done."""
    suspended_by_us: Mapping[str, TopOwner] = field(default_factory=dict)
    """Every owner that has our annotation, by the uid of its workload, even one that has ended."""
    site_taints: frozenset[tuple[str, str, str]] = frozenset()
    """The key, value and effect of each. Pinning tolerates these, the pool's and `TOLERATED_TAINTS`."""
