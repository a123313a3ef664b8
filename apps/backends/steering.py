"""What the console asks of a cluster whose own jobs it steers.

A steered job's launch is a rank's right to a node. Starting it pins what already exists and lets it go,
and stopping it asks the job's owner to take it back. It outlasts a pod: a replacement gets the same node.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from apps.backends.base import Fence, LaunchRef, LaunchStatus
from apps.engine.model import Cause


@dataclass(frozen=True, slots=True)
class SteeredLaunch:
    ref: LaunchRef
    has_run: bool
    """It has been reported as running."""
    created_s: float
    stop_cause: Cause | None
    """Set once it is to stop. With `Cause.ENDED` nothing is done to the job: it is only watched."""
    is_released: bool
    """We gave up waiting for it to stop. It is still watched, but nothing is pinned to it."""
    is_node_out: bool
    """Its node is failed, so nothing more may be pinned there."""
    is_misplaced: bool = False
    """It was reported as misplaced, which stops the whole attempt."""


@dataclass(frozen=True, slots=True)
class SteeredJob:
    uid: str
    kind: str
    external_name: str
    stop_cause: Cause | None
    """Set while the whole attempt is to stop. Otherwise only launches with a cause of their own are."""
    launches: tuple[SteeredLaunch, ...]
    """All that have not gone, in rank order."""
    slice_nodes: int = 1


class Steerer(Protocol):
    @property
    def has_news(self) -> bool:
        """Whether a job is known to have come since the last survey, so that the next should not wait."""

    def recall(self, launches: Mapping[str, Collection[int]]) -> None:
        """Learn, before a survey, the uid of each unfinished steered job and the ids of its live launches.

        This process may be new, and the database may be older than what is on the cluster.
        """

    def steer(self, jobs: Sequence[SteeredJob], fence: Fence) -> Mapping[int, LaunchStatus]:
        """Take the next steps to make the cluster match `jobs`, and return the launches' statuses by id.

        `jobs` are all the steered jobs that have launches, so it also undoes whatever it began for any
        other, such as a suspension. It is called about once a second. The process may die between any two
        writes, so what it needs to go on must be on the cluster. It calls `fence` before it writes.

        A launch that is left out is unchanged. One is gone only when nothing of it is on its node and
        nothing more will be pinned there: it was stopped; its job has ended, been suspended, shrunk or been
        let go; or no pod has come for it in a bounded time. Exit codes are not ours to judge, so it has none.
        """

    def let_go(self, uids: Sequence[str], fence: Fence) -> None:
        """Leave whatever of these jobs waits to the cluster's own scheduler. It follows each `steer`."""

    def explain(self, reasons: Mapping[str, str]) -> None:
        """Tell each job's owner on the cluster, by uid, why it waits. Empty means that it no longer does.

        It is called after each `steer`, with the reasons that are new or due to be repeated, if any.
        """
