"""The next step for one steered job that has launches, from Slurm's record of it alone.

Its launches are gone only once it has ended or is back in the intake. Until then it could start on their
nodes by itself, so they stay its own.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from apps.backends.base import LaunchStatus, Phase
from apps.backends.slurm import commands, moving
from apps.backends.slurm.intake import let_run
from apps.backends.steering import SteeredLaunch
from apps.clusters.slurm import jobs as squeue
from apps.clusters.slurm.marks import Mark, mark_of
from apps.clusters.slurm.records import Record, node_names, number, states, text
from apps.clusters.slurm.steered import (
    Intake,
    deferral,
    is_in,
    is_pending,
    may_be_revived,
    refusal_words,
    was_requeued,
)
from apps.clusters.slurm.terms import FOR_NODES, can_requeue
from apps.engine.model import Cause
from apps.formats.hostlist import fold

REASON_SETTLES_S = 4
"""Slurm looks at a changed job within `batch_sched_delay`. Until then its reason is an old one."""
NODES_PATIENCE_S = 10
TURN_PATIENCE_S = 40
"""Behind another job in the pool, only backfill starts it, which by default runs every 30 s."""
SURVEYED_S = 3
BLAME_S = 5
"""Time for a survey to show the node whose loss made Slurm requeue it, so that it keeps its others."""

RECOVERED = "Slurm has already started it again, and its nodes are back in service"

PENDING, RUNNING = LaunchStatus(Phase.PENDING), LaunchStatus(Phase.RUNNING)


@dataclass(frozen=True, slots=True)
class Attempt:
    job: Record
    launches: Sequence[SteeredLaunch]
    intake: Intake
    every_node: Callable[[], Collection[str]]
    slice_nodes: int
    surveyed_s: float
    """When the last survey began, and so how old the news of its nodes may be."""

    @property
    def key(self) -> str:
        return key_of(self.launches[0])

    @property
    def nodes(self) -> set[str]:
        return {launch.ref.node for launch in self.launches}

    @property
    def cause(self) -> Cause | None:
        return next((launch.stop_cause for launch in self.launches if launch.stop_cause), None)

    @property
    def gone(self) -> LaunchStatus:
        return LaunchStatus(Phase.GONE, signalled=self.cause not in (None, Cause.ENDED))

    def step(self) -> LaunchStatus | None:
        """Act, and return the status of all its launches, or None if that is unchanged."""
        mark = mark_of(self.job)
        if squeue.is_running(self.job):
            return self._running(mark)
        if not is_pending(self.job):
            return self._ended(mark)
        if squeue.is_completing(self.job):
            return None
        if mark.pin == self.key and mark.refused:
            return self._refused(mark)
        if mark.pin == self.key and mark.is_pinned and was_requeued(self.job, mark):
            is_blamed = self.cause or self.intake.now_s >= number(self.job, "submit_time") + BLAME_S
            return self._give_back(mark.cleared()) if is_blamed else None
        is_over = any(launch.has_run or launch.is_released for launch in self.launches)
        is_ours = is_in(self.job, self.intake.partition) or (
            mark.is_pinned and is_in(self.job, self.intake.pool)
        )
        if self.cause or is_over or not is_ours or deferral(self.job, self.intake.now_s):
            return self._give_back(mark.cleared()) if mark.is_pinned else self.gone
        if is_in(self.job, self.intake.partition):
            return self._pin(mark)
        return self._pinned(mark) if mark.pin == self.key else self._give_back(mark.cleared())

    def _running(self, mark: Mark) -> LaunchStatus | None:
        # Slurm can start it again after a fault while the console is away.
        is_restarted = self.cause is Cause.FAULT and was_requeued(self.job, mark)
        has_recovered = is_restarted and not any(launch.is_node_out for launch in self.launches)
        is_given_up = has_recovered and any(launch.is_released for launch in self.launches)
        if mark.pin != self.key or is_given_up or not set(node_names(self.job)) <= self.nodes:
            if mark.pin:
                let_run(self.job)
            return self.gone
        if self.cause in (None, Cause.ENDED):
            moving.write_mark(self.job, replace(mark, stopping=0, restarts=number(self.job, "restart_cnt")))
            return None if "CONFIGURING" in states(self.job, "job_state") else RUNNING
        if has_recovered:
            return replace(RUNNING, stop_refusal=RECOVERED)
        if is_restarted and self.surveyed_s < number(self.job, "start_time") + 1:
            return None  # The next survey may show that its node is back.
        if not can_requeue(self.job):
            return replace(RUNNING, stop_refusal="Slurm may not requeue it")
        try:
            moving.requeue(self.job)
        except commands.CommandFailed as refusal:
            if self.cause is Cause.FAULT:
                raise
            return replace(RUNNING, stop_refusal=f"Slurm would not requeue it: {refusal}")
        return None

    def _ended(self, mark: Mark) -> LaunchStatus | None:
        """Wait for the survey to record the end. Gone any sooner, the job would be placed again."""
        is_at_fault = self.cause is Cause.FAULT and any(launch.is_node_out for launch in self.launches)
        if is_at_fault and mark.pin == self.key and may_be_revived(self.job):
            moving.revive(self.job)
            return None
        return self.gone if self.cause and not squeue.is_completing(self.job) else None

    def _pin(self, mark: Mark) -> LaunchStatus | None:
        # A node refuses a job whose credential was revoked in the same second.
        is_too_soon = (
            number(self.job, "restart_cnt") and self.intake.now_s < number(self.job, "submit_time") + 1
        )
        if is_too_soon or any(launch.is_node_out for launch in self.launches):
            return None
        is_resumed = mark.pin == self.key and self.intake.now_s < mark.at_s + NODES_PATIENCE_S
        pinned = replace(
            mark.cleared(f"placed on {fold(self.nodes)}"),
            exclude=text(self.job, "excluded_nodes") if mark.exclude is None else mark.exclude,
            pin=self.key,
            nodes=len(self.nodes),
            slice_nodes=self.slice_nodes,
            restarts=number(self.job, "restart_cnt"),
            at_s=mark.at_s if is_resumed else int(self.intake.now_s),
        )
        job = moving.write_mark(self.job, pinned)
        try:
            moving.pin(job, self.intake.pool, moving.all_but(self.nodes, self.every_node()))
        except commands.CommandFailed as refusal:
            return replace(self, job=job)._refuse(pinned, str(refusal).partition(" for job")[0])
        return PENDING

    def _pinned(self, mark: Mark) -> LaunchStatus:
        reason = text(self.job, "state_reason")
        patience_s = NODES_PATIENCE_S if FOR_NODES.match(reason) else REASON_SETTLES_S
        if reason in ("Priority", "None", "PartitionDown", "BeginTime", ""):
            patience_s = TURN_PATIENCE_S
        if self.intake.now_s > mark.at_s + patience_s:
            return self._refuse(mark, reason or "None")
        return PENDING

    def _refuse(self, mark: Mark, reason: str) -> LaunchStatus:
        reason = re.sub("[^A-Za-z0-9]+", "_", reason)[:100]
        refused = replace(mark.cleared(refusal_words(reason)), pin=self.key, refused=reason)
        refused = replace(refused, at_s=int(self.intake.now_s))
        self._give_back(refused)
        return PENDING  # Its nodes are freed after a survey, lest it be placed again at once.

    def _refused(self, mark: Mark) -> LaunchStatus:
        if self.cause:
            return self.gone
        if self.intake.now_s < mark.at_s + SURVEYED_S:
            return PENDING
        if FOR_NODES.match(mark.refused):  # The decider then avoids these nodes for a while.
            return replace(PENDING, misplaced=refusal_words(mark.refused))
        return self.gone

    def _give_back(self, then: Mark) -> LaunchStatus:
        is_in_pool = text(self.job, "partition") == self.intake.pool
        moving.take_back(self.job, self.intake.partition if is_in_pool else text(self.job, "partition"), then)
        return self.gone


def key_of(launch: SteeredLaunch) -> str:
    return f"{launch.ref.job_id}.{launch.ref.attempt}"
