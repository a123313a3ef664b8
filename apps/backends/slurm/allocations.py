"""Our allocations, as Slurm's queue has them."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from math import inf

from apps.backends.slurm import commands
from apps.clusters.slurm.records import Record, node_names, number, states, text

TOP_PRIORITY = 2**32 - 3
_ALIVE = frozenset({"PENDING", "RUNNING", "SUSPENDED"})


@dataclass(frozen=True, slots=True)
class Allocation:
    id: int
    name: str
    comment: str
    state: frozenset[str]
    reason: str
    nodes: frozenset[str]
    failed_node: str
    submitted_s: int
    time_limit_s: float

    @property
    def is_alive(self) -> bool:
        return bool(self.state & _ALIVE)

    @property
    def is_pending(self) -> bool:
        return "PENDING" in self.state

    @property
    def is_held(self) -> bool:
        """Whether it is still on the hold that we submit with. An administrator's has another reason."""
        return self.is_pending and self.reason == "JobHeldUser"

    @property
    def is_running(self) -> bool:
        return "RUNNING" in self.state and "CONFIGURING" not in self.state


@dataclass(frozen=True, slots=True)
class Owner:
    """What tells this console's jobs from the rest. Anyone can copy a comment, but not a user id."""

    mark: str
    uid: int

    def comment(self, stamp: str) -> str:
        return f"{self.mark}:{stamp}"

    def owns(self, job: Record) -> bool:
        return number(job, "user_id") == self.uid and text(job, "comment").startswith(self.comment(""))

    def allocations(self) -> dict[int, Allocation]:
        with commands.reading_output():
            ours = map(_allocation, filter(self.owns, commands.list_jobs_of(self.uid)))
            return {allocation.id: allocation for allocation in ours}


def put_first(slurm_id: int) -> None:
    """Give a pending allocation Slurm's highest priority, so that no older job gets its nodes."""
    with suppress(commands.CommandFailed):  # It has just started or ended, or it must take its turn.
        commands.run("scontrol", "update", f"JobId={slurm_id}", f"Priority={TOP_PRIORITY}")


def release(slurm_id: int) -> None:
    with suppress(commands.CommandFailed):  # Another caller released or cancelled it first.
        commands.run("scontrol", "release", str(slurm_id))


def ask_ranks_to_stop(slurm_ids: Collection[int]) -> None:
    """Send the allocations URG, which rank.sh turns into the trainer's TERM."""
    _scancel(slurm_ids, "--signal=URG")


def cancel(slurm_ids: Collection[int]) -> None:
    _scancel(slurm_ids)


def _scancel(slurm_ids: Collection[int], *options: str) -> None:
    if slurm_ids:
        with suppress(commands.CommandFailed):  # One has just ended. The others are dealt with regardless.
            commands.run("scancel", "--quiet", *options, *map(str, slurm_ids))


def _allocation(job: Record) -> Allocation:
    return Allocation(
        id=number(job, "job_id"),
        name=text(job, "name"),
        comment=text(job, "comment"),
        state=states(job, "job_state"),
        reason=text(job, "state_reason"),
        nodes=frozenset(node_names(job)),
        failed_node=text(job, "failed_node"),
        submitted_s=number(job, "submit_time"),
        time_limit_s=60 * number(job, "time_limit") or inf,
    )
