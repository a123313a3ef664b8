"""Clearing a node or a rack for maintenance: whom that affects, and the hold that does it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.utils import timezone

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.control.decider.deciding import as_decider
from apps.control.decider.loading import load
from apps.control.services.previews import nodes_of
from apps.engine.maintenance import end_s
from apps.engine.model import Job
from apps.errors import Conflict
from apps.fleet import holds
from apps.fleet.models import Hold, Node, Rack
from apps.jobs.backend import require_managing
from apps.words import listing


@dataclass(frozen=True, slots=True)
class Affected:
    """The ids of the jobs that would still be there when a drain or a reservation begins."""

    movable: list[int]
    unmovable: list[int]
    staying: list[int] = field(default_factory=list)
    """For a drain: the steered jobs that their owners have not let us move. Nothing stops them."""

    @classmethod
    def of(cls, jobs: Collection[Job]) -> "Affected":
        return cls(
            movable=sorted(job.id for job in jobs if job.yields),
            unmovable=sorted(job.id for job in jobs if not job.yields),
        )


def jobs_there(target: Node | Rack, at: datetime | None) -> set[Job]:
    """Return the jobs of ours that may still be on the target at that time, or now."""
    at_s = (at or timezone.now()).timestamp()
    snapshot = load()
    tenants = {job for node in nodes_of(target, snapshot) for job in (*node.owners, *node.next_owners)}
    return {
        job
        for job in tenants
        if end_s(snapshot.state, job) > at_s and not (job.ends_because or job.is_observed)
    }


def affected_by(target: Node | Rack, actor: Actor, starts_at: datetime | None = None) -> Affected:
    require(actor, Role.OPERATOR)
    jobs = jobs_there(target, starts_at)
    staying = {job for job in jobs if job.is_steered and not job.yields}
    return replace(Affected.of(jobs - staying), staying=sorted(job.id for job in staying))


def check_confirmation(affected: Affected, confirm: Collection[int]) -> None:
    if theirs := [str(job) for job in affected.staying if job in confirm]:
        raise Conflict(f"only their owners can stop steered jobs that are not movable: {listing(theirs)}")
    if confirm and (others := [str(job) for job in affected.unmovable if job not in confirm]):
        raise Conflict(f"this would also stop unmovable jobs that you did not confirm: {listing(others)}")


def drain(
    target: Node | Rack,
    actor: Actor,
    reason: str = "",
    *,
    starts_at: datetime | None = None,
    ends_at: datetime | None = None,
    confirm: Collection[int] = (),
) -> tuple[Hold, Affected]:
    """Put a hold on the target. Movable jobs leave; unmovable ones stay, unless `confirm` names them all."""
    require(actor, Role.OPERATOR)
    require_managing()
    with as_decider() as holder:  # So that no job starts there between the check and the hold.
        affected = affected_by(target, actor, starts_at)
        check_confirmation(affected, confirm)
        with holder.transaction():
            hold = holds.hold(
                target, actor, reason, starts_at=starts_at, ends_at=ends_at, drains=True, evicts=bool(confirm)
            )
    return hold, affected
