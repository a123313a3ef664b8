"""What an allocation and its folder say of each rank."""

import signal
from dataclasses import replace

from apps import clock
from apps.backends.base import CANNOT_START, STUCK_S, LaunchRef, LaunchStatus, Phase
from apps.backends.slurm.allocations import Allocation
from apps.backends.slurm.record import AttemptRecord, Claim, Exit
from apps.words import listing

# Slurm accepts such a job, and then leaves it pending for ever.
_HOPELESS = ("BadConstraints", "InvalidAccount", "InvalidQOS", "PartitionTimeLimit", "PartitionNodeLimit")


class AttemptStatus:
    """Each rank's status. Read the claim before the queue, or a new allocation may look like a lost one."""

    def __init__(self, record: AttemptRecord, claim: Claim, allocation: Allocation | None) -> None:
        self.record, self.claim, self.allocation = record, claim, allocation
        plan = record.plan()
        self.planned = plan.nodes if plan else []
        self.started, self.exits = record.started_ranks(), record.exits()
        self.stopping = record.is_stopping()

    def of(self, launch: LaunchRef) -> LaunchStatus:
        if self.claim.refused:
            return LaunchStatus(Phase.GONE, CANNOT_START, message=self.claim.refused)
        if self.claim.slurm_id is None:
            misplaced = self.claim.obstacles.get(launch.node, self.claim.misplaced)
            return LaunchStatus(Phase.GONE, signalled=self.stopping, misplaced=misplaced)
        status = self._submitted(launch)
        if self.allocation and (strays := sorted(self.allocation.nodes - set(self.planned))):
            return replace(status, misplaced=f"Slurm gave it {listing(strays)}, which we had not chosen")
        return status

    def _submitted(self, launch: LaunchRef) -> LaunchStatus:
        allocation, ending = self.allocation, self.exits.get(launch.rank)
        alive = allocation is not None and allocation.is_alive
        if ending:
            # The last ranks wait for their allocation, so that Slurm records its real end and not a sweep.
            is_last = alive and len(self.exits) >= len(self.planned)
            return LaunchStatus(Phase.RUNNING) if is_last else self._ended(ending)
        if allocation and allocation.is_pending:
            waiting = f"Slurm job {allocation.id} is pending: {allocation.reason}."
            if allocation.reason in _HOPELESS:
                return LaunchStatus(Phase.GONE, CANNOT_START, message=waiting)
            return LaunchStatus(Phase.PENDING, message=waiting)
        if allocation and (alive or self._is_being_killed(launch)):
            if launch.rank in self.started:
                return LaunchStatus(Phase.RUNNING)
            state = ", ".join(sorted(allocation.state))
            waiting = f"Slurm job {allocation.id} is {state}, but has started nothing on {launch.node}"
            # Until some rank has started, the delay may be any node's prolog or boot.
            is_stuck = (
                self.started and not self.stopping and clock.waited_s(self.record.quiet_since_s()) > STUCK_S
            )
            return LaunchStatus(Phase.PENDING, message=f"{waiting}.", misplaced=waiting if is_stuck else "")
        return self._left_no_exit(launch)

    def _is_being_killed(self, launch: LaunchRef) -> bool:
        allocation = self.allocation
        return bool(allocation and "COMPLETING" in allocation.state and launch.node != allocation.failed_node)

    def _ended(self, ending: Exit) -> LaunchStatus:
        if ending.cause == "interrupted":  # A trainer that saves and exits 0 has not finished.
            return LaunchStatus(Phase.GONE, message=self._slurms_verdict(), ended=ending.ended)
        return LaunchStatus(Phase.GONE, ending.code, signalled=ending.cause == "stopped", ended=ending.ended)

    def _left_no_exit(self, launch: LaunchRef) -> LaunchStatus:
        state = self.allocation.state if self.allocation else frozenset()
        if self.stopping and "NODE_FAIL" not in state:
            code = 128 + signal.SIGKILL if launch.rank in self.started else None
            return LaunchStatus(Phase.GONE, code, signalled=True)
        if "FAILED" in state and not self.started:
            said = self.record.slurms_last_words() or f"can its nodes and user reach {self.record.out}?"
            return LaunchStatus(Phase.GONE, CANNOT_START, message=f"Slurm could not start it: {said}")
        return LaunchStatus(Phase.GONE, signalled=self.stopping, message=self._slurms_verdict())

    def _slurms_verdict(self) -> str:
        job = f"Slurm job {self.claim.slurm_id}"
        if self.allocation is None:
            return f"{job} is no longer in the queue."
        if self.allocation.failed_node:
            return f"{job} lost node {self.allocation.failed_node}."
        if self.allocation.is_alive:
            return f"{job} was sent TERM from outside the console."
        return f"{job} ended as {', '.join(sorted(self.allocation.state - {'COMPLETING'}))}."
