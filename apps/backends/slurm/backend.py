"""The Slurm backend.

An attempt is submitted on hold, its id is claimed in the attempt's folder, and only the claimed allocation
is released. So a crash or a race can leave a spare held allocation, which a sweep cancels, but never two
that run.
"""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from apps import clock
from apps.backends.base import (
    STUCK_S,
    AttemptSpec,
    BackendUnavailable,
    Fence,
    JobRequest,
    LaunchRef,
    LaunchStatus,
    LogChunk,
    StopRequest,
    unfenced,
)
from apps.backends.slurm import allocations, commands
from apps.backends.slurm.account import Account, CannotRun, job_account, job_uid
from apps.backends.slurm.allocations import Allocation, Owner
from apps.backends.slurm.nodes import Nodes
from apps.backends.slurm.options import check_job, check_profile
from apps.backends.slurm.record import AttemptRecord, Claim, Plan
from apps.backends.slurm.reservations import reserved_within
from apps.backends.slurm.status import AttemptStatus
from apps.backends.slurm.steerer import SlurmSteerer
from apps.backends.slurm.submitting import submit_held
from apps.clusters.view import ClusterView
from apps.errors import Invalid

UNDRAIN_PATIENCE_S = 30
"""A node can be chosen as soon as its hold is released, a little before our drain of it is lifted."""
WAITS_FOR_NODES = ("ReqNodeNotAvail", "Reserv", "Resources", "Priority")
"""How the reasons begin that other nodes could cure, unlike a limit, a licence or a hold."""


class SlurmBackend:
    charge = None

    def __init__(self, *, manages: bool, pool: str, user: str, folder: Path, intake: str = "") -> None:
        self._manages, self._pool, self._user, self._folder = manages, pool, user, folder.absolute()
        self._intake = intake
        self.steerer = SlurmSteerer(intake, pool) if manages and intake and pool not in ("", intake) else None

    def survey(self) -> ClusterView:
        view = self._nodes.survey()
        return replace(view, warnings=(*view.warnings, *self._warnings()))

    def cordon(self, reasons: Mapping[str, str]) -> None:
        if self._manages:
            self._nodes.drain_exactly(reasons)

    def check_profile(self, options: Mapping[str, Any]) -> None:
        check_profile(options, self._pool)

    def check_job(self, job: JobRequest) -> None:
        check_job(job)
        try:
            self._account()
        except CannotRun as reason:
            raise Invalid("run", str(reason)) from None

    def launch(self, attempt: AttemptSpec, launches: Sequence[LaunchRef]) -> None:
        if not self._manages:
            return
        record = AttemptRecord(self._folder, attempt.job_id, attempt.attempt)
        plan = Plan(attempt.stamp, [spec.node for spec in sorted(attempt.ranks, key=lambda spec: spec.rank)])
        with self._using_folder():
            record.open(plan)
            if record.claim() is None:
                record.write_claim(self._submit(attempt, record, plan))
            allocation = _claimed(record, record.claim(), self._owner.allocations())
            if allocation and allocation.is_held and not record.is_stopping():
                allocations.release(allocation.id)
            if attempt.is_node_check and allocation and allocation.is_pending and not record.is_stopping():
                # Nothing starts on a drained node. The next `cordon` drains it again, under the check.
                allocations.put_first(allocation.id)
                self._nodes.lift_our_drains(plan.nodes)

    def stop(self, requests: Sequence[StopRequest]) -> None:
        """Stop the whole attempt of each launch, since an allocation is all or nothing."""
        if not (self._manages and requests):
            return
        to_signal, to_cancel = [], []
        with self._using_folder():
            # Asked first, so that an outage does not use up a grace of which no trainer has heard.
            ours = self._owner.allocations()
            for request in requests:
                self._record(request.launch).ask_to_stop(request.grace_s)
            for record in self._records([request.launch for request in requests]):
                allocation = _claimed(record, record.claim(), ours)
                if allocation and allocation.is_alive:
                    has_begun = allocation.is_running and record.started_ranks()
                    if has_begun:
                        to_signal.append(allocation.id)
                    if not has_begun or record.grace_is_over():
                        to_cancel.append(allocation.id)
        allocations.ask_ranks_to_stop(to_signal)
        allocations.cancel(to_cancel)

    def observe(self, launches: Collection[LaunchRef]) -> Mapping[int, LaunchStatus]:
        with self._using_folder():
            claims = [(record, claim) for record in self._records(launches) if (claim := record.claim())]
            ours = self._owner.allocations() if claims else {}
            attempts = {
                record.name: AttemptStatus(record, claim, _claimed(record, claim, ours))
                for record, claim in claims
            }
            taken = {name: self._why_it_waits(attempt) for name, attempt in attempts.items()}
            statuses: dict[int, LaunchStatus] = {}
            for launch in launches:
                if (name := self._record(launch).name) in attempts:
                    status = attempts[name].of(launch)
                    misplaced = status.misplaced or taken[name].get(launch.node, "")
                    statuses[launch.id] = replace(status, misplaced=misplaced)
        return statuses

    def sweep(self, launches: Collection[LaunchRef], fence: Fence = unfenced) -> None:
        if not self._manages:
            return
        wanted = {record.name: record for record in self._records(launches)}

        def is_wanted(allocation: Allocation) -> bool:
            if allocation.name not in wanted:
                return False
            claim = wanted[allocation.name].claim()
            return claim is None or claim.slurm_id == allocation.id

        with self._using_folder():
            alive = [allocation for allocation in self._owner.allocations().values() if allocation.is_alive]
            unwanted = [allocation.id for allocation in alive if not is_wanted(allocation)]
        fence()
        allocations.cancel(unwanted)

    def logs(self, launch: LaunchRef, offset: int, limit: int) -> LogChunk:
        with self._using_folder():
            return self._record(launch).log(launch.rank, offset, limit)

    def _submit(self, attempt: AttemptSpec, record: AttemptRecord, plan: Plan) -> Claim:
        comment = self._owner.comment(attempt.stamp)
        for left in self._owner.allocations().values():  # By a caller that died before it could claim it.
            if left.is_held and (left.name, left.comment) == (record.name, comment):
                return Claim(left.id)
        try:
            work = self._folder / "work"
            return Claim(
                submit_held(attempt, record, self._account(), work=work, pool=self._pool, comment=comment)
            )
        except CannotRun as reason:
            return Claim(refused=f"No job can run: {reason}.")
        except commands.CommandFailed as refusal:
            # This also shows that the controller answers, so that the refusal was its own.
            if obstacles := self._nodes.obstacles(plan.nodes, with_own_drains=True):
                return Claim(obstacles=obstacles)
            return Claim(refused=f"Slurm refused it: {refusal}")

    def _why_it_waits(self, attempt: AttemptStatus) -> dict[str, str]:
        """Say, by node, what keeps a pending allocation from starting there."""
        allocation = attempt.allocation
        if allocation is None or not allocation.is_pending or attempt.stopping:
            return {}
        waited_s = clock.waited_s(allocation.submitted_s)
        found = self._nodes.obstacles(attempt.planned, with_own_drains=waited_s > UNDRAIN_PATIENCE_S)
        if found or not allocation.reason.startswith(WAITS_FOR_NODES):
            return found
        found = reserved_within(allocation.time_limit_s, attempt.planned)
        if found or waited_s <= STUCK_S:
            return found
        return {name: f"Slurm does not start it on {name} ({allocation.reason})" for name in attempt.planned}

    def _warnings(self) -> Iterator[str]:
        if not self._manages:
            return
        if self._intake and not self.steerer:
            yield "Nothing is steered: RACKCONSOLE_POOL must name a partition other than the intake."
        if not self._pool:
            yield "Spares are unprotected: other jobs can take any node. Set RACKCONSOLE_POOL to a partition."
        try:
            self._account()
        except CannotRun as reason:
            yield f"{'Only steered jobs' if self.steerer else 'No job'} can run: {reason}."

    def _account(self) -> Account:
        return job_account(self._user, self._folder)

    @cached_property
    def _owner(self) -> Owner:
        # The folder tells two consoles on one cluster apart, and survives a new database.
        mark = f"rackconsole-{hashlib.sha256(bytes(self._folder)).hexdigest()[:8]}"
        return Owner(mark, job_uid(self._user))

    @cached_property
    def _nodes(self) -> Nodes:
        return Nodes(self._owner if self._manages else None, self._pool, self.steerer)

    def _record(self, launch: LaunchRef) -> AttemptRecord:
        return AttemptRecord(self._folder, launch.job_id, launch.attempt)

    def _records(self, launches: Collection[LaunchRef]) -> list[AttemptRecord]:
        attempts = {(launch.job_id, launch.attempt) for launch in launches}
        return [AttemptRecord(self._folder, *attempt) for attempt in sorted(attempts)]

    @contextmanager
    def _using_folder(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BackendUnavailable(f"could not use the shared folder: {error}") from None


def _claimed(record: AttemptRecord, claim: Claim | None, ours: Mapping[int, Allocation]) -> Allocation | None:
    allocation = ours.get(claim.slurm_id) if claim and claim.slurm_id else None
    # Ids start again when a controller loses its state.
    return allocation if allocation and allocation.name == record.name else None
